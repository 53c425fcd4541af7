package encode_test

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	farm "github.com/dgryski/go-farm"
	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/shared/record"
)

const null = record.Null

var (
	put = encode.Head{Tag: 10_000, Op: record.Put, Version: 7}

	int8Type  = encode.PGType{OID: pgtype.Int8OID, Name: "int8"}
	textType  = encode.PGType{OID: pgtype.TextOID, Name: "text"}
	dateType  = encode.PGType{OID: pgtype.DateOID, Name: "date"}
	floatType = encode.PGType{OID: pgtype.Float8OID, Name: "float8"}
	byteaType = encode.PGType{OID: pgtype.ByteaOID, Name: "bytea"}
	textArray = encode.PGType{OID: pgtype.TextArrayOID, Name: "_text", Element: &textType}
)

func column(tb testing.TB, name string, t encode.PGType, override string) encode.Column {
	tb.Helper()
	codec, err := encode.For(t, override)
	if err != nil {
		tb.Fatal(err)
	}
	return encode.Column{Name: name, Codec: codec}
}

func asKey(c encode.Column) encode.Column {
	c.Key = true
	return c
}

// landed is the one column, v, of a record.
type landed struct {
	Form  string // unescaped; null for NULL
	Exact string // empty if the value fits; null for a NULL array
}

// land reads a record as the loader does, and checks its fingerprint.
func land(tb testing.TB, line []byte, result encode.Result) landed {
	tb.Helper()
	fields, err := csv.NewReader(strings.NewReader(string(line))).Read()
	if err != nil || len(fields) != 5 || strings.Contains(string(line), record.Separator) {
		tb.Fatalf("record %q: %v", line, err)
	}
	want := farm.Fingerprint64([]byte(strings.Join(fields[1:], record.Separator)))
	if result.Fingerprint != want {
		tb.Fatalf("record %q: fingerprint %d, want %d", line, result.Fingerprint, want)
	}
	got := landed{Form: fields[3]}
	if escaped, found := strings.CutPrefix(got.Form, null); found && escaped != "" {
		text, err := base64.StdEncoding.DecodeString(escaped)
		if err != nil {
			tb.Fatal(err)
		}
		got.Form = string(text)
	}
	var exact map[string]*string
	if fields[4] != null {
		if err := json.Unmarshal([]byte(fields[4]), &exact); err != nil {
			tb.Fatalf("record %q: %v", line, err)
		}
		got.Exact = null
		if exact["v"] != nil {
			got.Exact = *exact["v"]
		}
	}
	if result.Unfit != len(exact) {
		tb.Fatalf("record %q: %d unfit values counted", line, result.Unfit)
	}
	return got
}

func landText(tb testing.TB, t encode.PGType, override, text string) (landed, error) {
	tb.Helper()
	encoder := encode.NewEncoder([]encode.Column{column(tb, "v", t, override)}, encode.KeepExact)
	line, result, err := encoder.AppendText(nil, put, [][]byte{[]byte(text)})
	if err != nil {
		return landed{}, err
	}
	return land(tb, line, result), nil
}

func bigEndian(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
