package encode_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/source/postgres/encode"
)

func TestMoneyInAnyLocalesForm(t *testing.T) {
	for _, c := range []struct {
		text     string
		decimals int
		want     string
	}{
		{"-$1,234.50", 2, "-1234.50"},
		{"($0.05)", 2, "-0.05"},
		{"1\u202f234,50 €", 2, "1234.50"},
		{"￥-1,234", 0, "-1234"},
		{"$0.00", 0, "0"},
		{"$12.34", 0, "1234"},
		{"د.ك. 0.005-", 3, "-0.005"},
		{"￥7", 3, "0.007"},
	} {
		got, err := landText(t, encode.PGType{OID: encode.MoneyOID, Decimals: c.decimals}, "", c.text)
		if err != nil || got != (landed{Form: c.want}) {
			t.Errorf("%q with %d decimals landed as %+v (%v), want %s", c.text, c.decimals, got, err, c.want)
		}
	}
}

func TestAlike(t *testing.T) {
	numeric := encode.PGType{OID: pgtype.NumericOID, Typmod: -1}
	for _, c := range []struct {
		of    encode.PGType
		a, b  string
		alike bool
	}{
		{numeric, "1", "1.00", true}, {numeric, "10", "1.0", false}, {floatType, "-0", "0", true},
		{floatType, "1.5e+20", "1.5e+200", false}, {textType, "1", "1.0", false},
	} {
		got := column(t, "v", c.of, "").Codec.Alike([]byte(c.a), []byte(c.b))
		if got != c.alike {
			t.Errorf("%s and %s: got %t", c.a, c.b, got)
		}
	}
}
