package encode_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"waybill.invalid/pusher/internal/source/postgres/encode"
)

func wantLanded(t *testing.T, pg encode.PGType, override, text string, want landed) {
	t.Helper()
	got, err := landText(t, pg, override, text)
	if err != nil || got != want {
		t.Errorf("%.80s: got %.80q, %v; want %.80q", text, got, err, want)
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestJSON(t *testing.T) {
	for _, text := range []string{
		`null`, `"a:b"`, "{\r\n}", `{"a":{"a":1},"b":{"a":[true,false]}}`, `{"a":"\"","b":"\ud83d\ude00\\"}`, nested(500),
		`[67.174118,1.10,100.0,1e2,0.0,-0.5E-3,18446744073709551615,-9223372036854775808]`,
	} {
		wantLanded(t, textType, "JSON", text, landed{Form: text})
	}
	for _, text := range []string{
		`{"k":1,"k":2}`, `[{"k":{"x":1},"\u006b":2}]`, `18446744073709551616`, `[-9223372036854775809]`,
		`0.12345678901234567890`, `9007199254740993.0`, `1e-999`,
	} {
		wantLanded(t, textType, "JSON", text, landed{text, text})
	}
	for _, text := range []string{`{`, `~`, `NaN`, `1e999`, `"\ud800"`, `"\udc00\ud800"`, nested(501), nested(20_000)} {
		wantLanded(t, textType, "JSON", text, landed{null, text})
	}
}

func TestGeography(t *testing.T) {
	const (
		one   = "000000000000f03f"
		two   = "0000000000000040"
		far   = "0000000000006940"
		xy    = one + two
		yx    = two + one
		point = "0101000000" + xy
		ring  = "04000000" + xy + yx + two + two
	)
	geometry := encode.PGType{OID: 20_000, Name: "geometry"}
	for text, want := range map[string]string{
		point:                     point,
		"0101000020E6100000" + xy: point,
		"0020000001000010E63FF00000000000004000000000000000": "00000000013ff00000000000004000000000000000",
		"0104000020E610000002000000" + point + point:         "010400000002000000" + point + point,
		"0103000020E610000001000000" + ring + xy:             "010300000001000000" + ring + xy,
		"SRID=4326;POINT(1 2)":                               "POINT(1 2)",
	} {
		wantLanded(t, geometry, "GEOGRAPHY", text, landed{Form: want})
	}
	for _, text := range []string{
		"point (-1.5 2e1)", "POINT EMPTY", "MULTIPOINT(1 2,(3 4))", "MULTIPOLYGON(((0 0,1 0,1 1,0 0)))",
		"GEOMETRYCOLLECTION(POINT(1 2), LINESTRING(0 0,\r\n1 1))",
	} {
		wantLanded(t, textType, "GEOGRAPHY", text, landed{Form: text})
	}
	for _, text := range []string{
		"0101000020110F0000" + xy, "01010000A0E6100000" + xy + one, "01E9030000" + xy + one, "0101000000" + far + one,
		"010300000001000000" + ring + yx, "010500000001000000" + point, "0102000000ffffffff", point + "00", point[:20], "0z",
		strings.Repeat("010700000001000000", 40) + point,
		"SRID=3857;POINT(1 2)", "POINT Z (1 2 3)", "POINT(1 2 3)", "POINT(1 91)", "POINT(1 2", "LINESTRING(1 2)",
		"POLYGON((0 0,1 0,1 1,0 1))", "London",
	} {
		wantLanded(t, textType, "GEOGRAPHY", text, landed{null, text})
	}
}

// FuzzTextParsers checks that any text is refused, kept exactly, or well formed.
func FuzzTextParsers(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{a,NULL,"b\"",""}`, `[0:1]={{1},{2}}`, `{a,}`, `{"a"b}`, `{a}{b}`, `{{{{{{{a}}}}}}}`, `{"a":"\ud83d\ude00","b":[1.5e3]}`,
		"POLYGON((0 0,1 0,1 1,0 0))", "0101000020E6100000000000000000f03f0000000000000040",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, override := range []string{"", "ARRAY", "JSON"} {
			got, err := landText(t, textArray, override, text)
			if err == nil && !json.Valid([]byte(got.Form)) {
				t.Errorf("array as %q: %q is not JSON", override, got.Form)
			}
		}
		for _, override := range []string{"JSON", "GEOGRAPHY"} {
			got, err := landText(t, textType, override, text)
			if (err == nil) != utf8.ValidString(text) || (got.Form == null && got.Exact != text) {
				t.Errorf("text as %s: %q, %v", override, got, err)
			}
		}
	})
}
