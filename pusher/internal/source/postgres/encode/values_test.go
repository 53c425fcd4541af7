package encode_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/shared/schema"
)

var update = flag.Bool("update", false, "rewrite testdata/literals.tsv")

const (
	maxNumeric    = "99999999999999999999999999999.999999999"
	maxBigNumeric = "578960446186580977117854925043439539266.34992332820282019728792003956564819967"
	firstMoment   = "0001-01-01 00:00:00"
	lastMoment    = "9999-12-31 23:59:59.999999"
)

type edge struct{ sql, form, exact string }

// edges holds values by their BigQuery type and override.
var edges = []struct {
	want     schema.Type
	override string
	values   []edge
}{
	{schema.Bool, "", []edge{{"true", "t", ""}, {"false", "f", ""}, {"NULL::bool", null, ""}}},
	{schema.Int64, "", []edge{
		{"'-32768'::int2", "-32768", ""}, {"0", "0", ""}, {"4294967295::oid", "4294967295", ""},
		{"'-9223372036854775808'::int8", "-9223372036854775808", ""}, {"9223372036854775807::account", "9223372036854775807", ""},
	}},
	{schema.Float64, "", []edge{
		{"0.1::real", "0.1", ""}, {"33554448::real", "3.3554448e+07", ""}, {"0.1::float8 + 0.2", "0.30000000000000004", ""},
		{"'NaN'::float8", "nan", ""}, {"'Infinity'::real", "inf", ""}, {"'Infinity'::float8", "inf", ""}, {"'-Infinity'::float8", "-inf", ""},
		{"'-0'::float8", "-0", "-0"}, {"0::float8", "0", ""}, {"5e-324::float8", "5e-324", ""}, {"1e15::float8", "1e+15", ""},
		{"0.0001::float8", "0.0001", ""}, {"1.7976931348623157e308::float8", "1.7976931348623157e+308", ""},
	}},
	{schema.Numeric, "", []edge{
		{"'-0.05'::numeric(10,2)", "-0.05", ""}, {"'NaN'::numeric(10,2)", null, "NaN"}, {"12345::numeric(5,-2)", "12300", ""},
		{maxNumeric + "::numeric(38,9)", maxNumeric, ""}, {"'-92233720368547758.08'::money", "-92233720368547758.08", ""},
	}},
	{schema.Numeric, "NUMERIC", []edge{
		{"7", "7", ""}, {"1.50000000000", "1.500000000", ""}, {"-0.0000000004", "0.000000000", "-0.0000000004"},
		{"-9.9999999995", "-10.000000000", "-9.9999999995"}, {maxNumeric + "5", maxNumeric, maxNumeric + "5"},
		{"-1e29", "-" + maxNumeric, "-1" + strings.Repeat("0", 29)},
	}},
	{schema.BigNumeric, "", []edge{
		{"1e37::numeric(38,0)", "1" + strings.Repeat("0", 37), ""}, {"1::numeric(12,10)", "1.0000000000", ""}, {"0::numeric", "0", ""},
		{maxBigNumeric, maxBigNumeric, ""}, {maxBigNumeric + "9", maxBigNumeric, maxBigNumeric + "9"},
		{"1e60", maxBigNumeric, "1" + strings.Repeat("0", 60)}, {"'-Infinity'::numeric", "-" + maxBigNumeric, "-Infinity"},
		{"'Infinity'::numeric", maxBigNumeric, "Infinity"}, {"1e-45", "0." + strings.Repeat("0", 38), "0." + strings.Repeat("0", 44) + "1"},
	}},
	{schema.Date, "", []edge{
		{"date '0001-01-01'", "0001-01-01", ""}, {"date '9999-12-31'", "9999-12-31", ""}, {"date '2024-02-29'", "2024-02-29", ""},
		{"date 'infinity'", "9999-12-31", "infinity"}, {"date '-infinity'", "0001-01-01", "-infinity"},
		{"date '0001-12-31 BC'", "0001-01-01", "0001-12-31 BC"}, {"date '5874897-12-31'", "9999-12-31", "5874897-12-31"},
	}},
	{schema.Time, "", []edge{
		{"time '00:00'", "00:00:00", ""}, {"time '10:00:05.094'", "10:00:05.094", ""}, {"time '24:00'", "23:59:59.999999", "24:00:00"},
	}},
	{schema.DateTime, "", []edge{
		{"timestamp '1999-12-31 23:59:59.000001'", "1999-12-31 23:59:59.000001", ""}, {"timestamp 'infinity'", lastMoment, "infinity"},
		{"timestamp '0044-03-15 BC'", firstMoment, "0044-03-15 00:00:00 BC"},
	}},
	{schema.Timestamp, "", []edge{
		{"timestamptz '2024-01-01 10:00:05.1+01'", "2024-01-01 09:00:05.1", ""}, {"timestamptz '-infinity'", firstMoment, "-infinity"},
		{"timestamptz '9999-12-31 23:00-05'", lastMoment, "10000-01-01 04:00:00+00"},
		{"timestamptz '0001-01-01 00:00+01'", firstMoment, "0001-12-31 23:00:00+00 BC"},
	}},
	{schema.Bytes, "", []edge{
		{`'\xdeadbeef'::bytea`, "3q2+7w==", ""},
		{"''::bytea", "", ""},
		{"repeat('x', 60)::bytea", strings.Repeat("eHh4", 20), ""},
	}},
	{schema.String, "", []edge{
		{"''::text", "", ""}, {`E'a\r\nb\x01"é😀'::text`, "a\r\nb\x01\"é😀", ""}, {"'~x'::varchar", "~x", ""}, {"'a'::char(3)", "a  ", ""},
		{"'n'::name", "n", ""}, {`'c'::"char"`, "c", ""}, {"'so so'::mood", "so so", ""}, {"'10.0.0.1'::inet", "10.0.0.1", ""},
		{"ROW(NULL, NULL)::pair", "(,)", ""}, {"NULL::pair", null, ""}, {"interval '1 mon -2 days'", "P1M-2D", ""}, {"B'0011'", "0011", ""},
		{"daterange('2024-03-04', NULL)", "[2024-03-04,)", ""}, {"timetz '10:00+02'", "10:00:00+02", ""}, {"point(1, 2)", "(1,2)", ""},
		{"'1 2'::int2vector", "1 2", ""}, {"'pg_class'::regclass", "pg_class", ""}, {"'<a/>'::xml", "<a/>", ""},
		{"1.5::numeric(50,1)", "1.5", ""}, {"'NaN'::numeric(50,1)", "NaN", ""},
		{`'{"k":1, "k":2}'::json`, `{"k":1, "k":2}`, ""}, {`'{"id":18446744073709551617}'::jsonb`, `{"id": 18446744073709551617}`, ""},
		{"'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", ""},
		{"NULL::int[]", null, ""}, {"'{}'::int[]", "[]", ""},
		{"'{1.5,NULL,NaN,-Infinity,1e30}'::float8[]", `[1.5,null,"NaN","-Infinity",1e+30]`, ""},
		{"'{{t,f},{f,t}}'::bool[]", "[[true,false],[false,true]]", ""}, {"'[0:1]={7,8}'::int[]", "[7,8]", "[0:1]={7,8}"},
		{`'{NULL,"NULL",""}'::text[]`, `[null,"NULL",""]`, ""}, {"'{(1,1),(0,0);(2,2),(0,0)}'::box[]", `["(1,1),(0,0)","(2,2),(0,0)"]`, ""},
		{"ARRAY[ROW(1, 'a b')::pair]", `["(1,\"a b\")"]`, ""}, {"ARRAY['{1,2}'::ints]", `["{1,2}"]`, ""}, {"ARRAY[1::account]", "[1]", ""},
	}},
	{schema.String, "STRING", []edge{
		{"true", "t", ""}, {"date 'infinity'", "infinity", ""},
		{"'[0:1]={7,8}'::int[]", "[0:1]={7,8}", ""}, {`'\x41ff'::bytea`, `\x41ff`, ""},
		{"0.1::float8 + 0.2", "0.30000000000000004", ""},
	}},
	{schema.JSON, "JSON", []edge{
		{`'{"a":[1.5]}'::jsonb`, `{"a": [1.5]}`, ""}, {"'null'::jsonb", "null", ""}, {"ARRAY['a', NULL]", `["a",null]`, ""},
		{"ARRAY[1e20]", "[100000000000000000000]", "{100000000000000000000}"},
	}},
	{"ARRAY<INT64>", "ARRAY", []edge{
		{"'{1,2}'::int[]", `["1","2"]`, ""}, {"'{}'::int[]", "[]", ""},
		{"NULL::int[]", "[]", null}, {"'{1,NULL}'::int[]", `["1"]`, "{1,NULL}"},
		{"'{{1},{2}}'::int[]", `["1","2"]`, "{{1},{2}}"}, {"'[0:0]={7}'::int[]", `["7"]`, "[0:0]={7}"},
	}},
	{"ARRAY<NUMERIC>", "ARRAY", []edge{
		{"'{1.5,NaN}'::numeric(4,2)[]", `["1.50"]`, "{1.50,NaN}"},
		{"'{1234.5}'::money[]", `["1234.50"]`, ""},
	}},
	{"ARRAY<STRING>", "ARRAY", []edge{{`ARRAY['~', E'\r', '']`, `["~","\r",""]`, ""}}},
	{"ARRAY<BYTES>", "ARRAY", []edge{{`ARRAY['abc', '']::bytea[]`, `["YWJj",""]`, ""}}},
	{"ARRAY<TIMESTAMP>", "ARRAY", []edge{
		{"'{2024-01-01Z,infinity}'::timestamptz[]", `["2024-01-01 00:00:00","` + lastMoment + `"]`, `{"2024-01-01 00:00:00+00",infinity}`},
	}},
}

func TestEdgeValues(t *testing.T) {
	s := newServer(t)
	for _, group := range edges {
		for _, e := range group.values {
			v, got, _ := s.export("SELECT "+e.sql+" AS v", group.override)
			want := (landed{e.form, e.exact})
			if v.Codec.Type != group.want || got[0] != want {
				t.Errorf("%s: got %s %q, want %s %q", e.sql, v.Codec.Type, got[0], group.want, want)
			}
		}
	}
}

// TestLiteralsAreCurrent lists the forms that Google's analyzer is asked to
// CAST. BOOL, BYTES, JSON, GEOGRAPHY and arrays are not read by a CAST.
func TestLiteralsAreCurrent(t *testing.T) {
	const path = "testdata/literals.tsv"
	cast := []schema.Type{
		schema.Int64, schema.Float64, schema.Numeric, schema.BigNumeric,
		schema.Date, schema.Time, schema.DateTime, schema.Timestamp,
	}
	var lines []string
	for _, group := range edges {
		for _, e := range group.values {
			if e.form == null || !slices.Contains(cast, group.want) {
				continue
			}
			if group.want == schema.Timestamp {
				e.form += "+00"
			}
			lines = append(lines, string(group.want)+"\t"+e.form+"\n")
		}
	}
	slices.Sort(lines)
	got := strings.Join(slices.Compact(lines), "")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	diff := cmp.Diff(string(want), got)
	if diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}
