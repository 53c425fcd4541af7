package encode_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	// spread is a signed number of any size up to ten to the given power.
	spread        = "((random() - 0.5) * 10 ^ (random() * %d))"
	randomDecimal = "round((floor(random() * 1e15) - 5e14)::numeric * ('1e' || (random() * 100 - 60)::int)::numeric, (random() * 50)::int)"
	randomText    = `(SELECT coalesce(string_agg(substr(E'~"\\,{} \r\n\t\x01aé😀N', 1 + (random() * 15)::int, 1), ''), 'NULL') ` +
		`FROM generate_series(1, i % 7))`
)

// sample stores seeded values of an expression, and returns their query.
func (s server) sample(expr string) string {
	s.Helper()
	s.texts("DROP TABLE IF EXISTS sample; SELECT setseed(0.25); " +
		"CREATE TABLE sample AS SELECT i, " + expr + " AS v FROM generate_series(1, 2000) i")
	return "SELECT v FROM sample ORDER BY i"
}

// readBack has the server compute an expression of each landed form, f, and its value, v.
func (s server) readBack(values []landed, expr string) [][]byte {
	s.Helper()
	forms := make([]string, len(values))
	for i, value := range values {
		forms[i] = value.Form
	}
	s.texts("DROP TABLE IF EXISTS forms; CREATE TABLE forms (f text, i bigint)")
	if _, err := s.conn.Exec(s.Context(), "INSERT INTO forms SELECT * FROM unnest($1::text[]) WITH ORDINALITY", forms); err != nil {
		s.Fatal(err)
	}
	return s.texts("SELECT " + expr + " FROM sample JOIN forms USING (i) ORDER BY i")
}

func TestEachValueLandsAsTheNearestAndIsNeverLost(t *testing.T) {
	s := newServer(t)
	seconds := fmt.Sprintf("greatest("+spread+", -2e11) * interval '1 s'", 13)
	clamp := func(v, low, high string) string { return fmt.Sprintf("least(greatest(%s, '%s'), '%s')", v, low, high) }
	for _, c := range []struct{ expr, override, read, nearest string }{
		{fmt.Sprintf(spread+"::int8", 19), "", "f::int8", "v"},
		{fmt.Sprintf(spread+"::real", 38), "", "f::real", "v"},
		{randomDecimal, "", "f::numeric", clamp("round(v, 38)", "-"+maxBigNumeric, maxBigNumeric)},
		{randomDecimal, "NUMERIC", "f::numeric", clamp("round(v, 9)", "-"+maxNumeric, maxNumeric)},
		{fmt.Sprintf(spread+"::numeric::money", 16), "", "f::numeric::money", "v"},
		{fmt.Sprintf("date '2000-01-01' + greatest("+spread+", -2e6)::int", 9), "", "f::date", clamp("v", "0001-01-01", "9999-12-31")},
		{"time '00:00' + " + seconds, "", "f::time", "v"},
		{"timestamp '2000-01-01' + " + seconds, "", "f::timestamp", clamp("v", firstMoment, lastMoment)},
		{"timestamptz '2000-01-01' + " + seconds, "", "f::timestamptz", clamp("v", firstMoment, lastMoment)},
		{"md5(i::text)::uuid", "", "f::uuid", "v"},
		{"substr(sha256(i::text::bytea), 1, i % 33)", "", "decode(f, 'base64')", "v"},
		{randomText, "", "f", "v"},
	} {
		_, values, texts := s.export(s.sample(c.expr), c.override)
		verdict := fmt.Sprintf("CASE WHEN %s <> %s THEN 'wrong' WHEN %[1]s = v THEN 'same' ELSE 'near' END", c.read, c.nearest)
		verdicts := s.readBack(values, verdict)
		for i, value := range values {
			exact := map[string]string{"same": "", "near": string(texts[i])}
			if want, right := exact[string(verdicts[i])]; !right || value.Exact != want {
				t.Fatalf("%q landed as %q, which is %s", texts[i], value, verdicts[i])
			}
		}
	}
}

func TestArraysAgreeWithTheServersJSON(t *testing.T) {
	s := newServer(t)
	row := "ARRAY[" + randomText + ", nullif(" + randomText + ", 'NULL')]"
	_, values, _ := s.export(s.sample("ARRAY["+row+", "+row+"]"), "")
	for i, text := range s.texts("SELECT to_json(v) FROM sample ORDER BY i") {
		var got, want [][]*string
		if err := json.Unmarshal([]byte(values[i].Form), &got); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(text, &want); err != nil {
			t.Fatal(err)
		}
		diff := cmp.Diff(want, got)
		if diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	}
}

// The server's digits are no oracle here: Go's are at times shorter, for the same bits.
func TestDoublesKeepEveryBit(t *testing.T) {
	s := newServer(t)
	random := rand.New(rand.NewPCG(1, 2))
	doubles := make([]float64, 2000)
	for i := range doubles {
		doubles[i] = math.Ldexp(random.Float64()-0.5, (random.IntN(2000)-1000)>>(i%8))
	}
	s.texts("CREATE TABLE doubles (v float8, i bigint)")
	if _, err := s.conn.Exec(t.Context(), "INSERT INTO doubles SELECT * FROM unnest($1::float8[]) WITH ORDINALITY", doubles); err != nil {
		t.Fatal(err)
	}
	encoder, rows := s.encoder("SELECT v FROM doubles ORDER BY i")
	for i, fields := range rows {
		line, result, err := encoder.Append(nil, put, fields)
		if err != nil {
			t.Fatal(err)
		}
		got, err := strconv.ParseFloat(land(t, line, result).Form, 64)
		if err != nil || got != doubles[i] {
			t.Fatalf("%v landed as %s", doubles[i], line)
		}
	}
}
