package canary

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// columns are the canary's, after its id.
var columns = []struct{ name, pgType string }{
	{"words", "text"}, {"bytes", "bytea"}, {"float", "float8"}, {"narrow", "numeric(38,9)"}, {"wide", "numeric"},
	{"moment", "timestamptz"}, {"day", "date"}, {"clock", "time"}, {"document", "json"}, {"list", "int8[]"},
}

var types = map[string]string{"document": "JSON", "list": "ARRAY"}

// value is the one column that a row fills, and its text for PostgreSQL.
type value struct{ column, text string }

func in(column string, texts ...string) []value {
	values := make([]value, len(texts))
	for i, text := range texts {
		values[i] = value{column, text}
	}
	return values
}

// valueGroup is one kind of value, so that a failure names the kind.
type valueGroup struct {
	name, meaning string
	values        []value
}

const reportIt = " Do not push tables that hold such values, and report this output."

func valueGroups() []valueGroup {
	var controls strings.Builder
	for c := byte(1); c < ' '; c++ {
		if c != '\r' {
			controls.WriteByte(c)
		}
	}
	nines := func(whole, decimals int) string {
		return strings.Repeat("9", whole) + "." + strings.Repeat("9", decimals)
	}
	return []valueGroup{
		{
			"load and verify plain rows", "The loader cannot load or merge. Read its log, and see that `terraform apply` has nothing to change.",
			// The time makes the batch differ from one that an earlier run has left waiting.
			in("words", "plain", "to be updated", "to be deleted", time.Now().UTC().Format(time.RFC3339Nano)),
		},
		{
			"quoted text, control characters, edge spaces, U+FEFF, empty BYTES",
			"BigQuery reads CSV differently from what Waybill expects." + reportIt,
			slices.Concat(
				in("words", "", "~", "~x", "NULL", `\N`, `a "quoted", text`, `"`, "one\ntwo", "one\r\ntwo", "\r", controls.String()+"\x7f",
					"  edges  ", " ", "\t", "\ufeffmark", "é 漢 😀 \u2028"),
				in("bytes", `\x`, `\x00ff0d0a`)),
		},
		{
			"NaN, infinities, decimals and times at their limits", "BigQuery refuses or alters a number or a time." + reportIt,
			slices.Concat(
				in("float", "NaN", "Infinity", "-Infinity", "-0", "0.1", "5e-324", "1.7976931348623157e308"),
				in("narrow", nines(29, 9), "-"+nines(29, 9), "0.000000001"),
				in("wide", nines(38, 38), "-"+nines(38, 38), nines(1, 45), "1e60", "NaN"),
				in("moment", "0001-01-01 00:00:00+00", "9999-12-31 23:59:59.999999+00", "infinity"),
				in("day", "0001-01-01", "9999-12-31", "-infinity"), in("clock", "23:59:59.999999", "24:00:00")),
		},
		{
			"JSON with wide numbers, and arrays",
			"BigQuery refuses or alters a value under `types: JSON` or `ARRAY`. Keep such columns as STRING, the default.",
			slices.Concat(
				in("document", `{"a": [1, 2.5, "x\n", null]}`, `{"wide": 123456789012345678901234567890.123456789}`, `{"twice": 1, "twice": 2}`, `null`),
				in("list", "{}", "{-9223372036854775808,9223372036854775807}", "{1,NULL}")),
		},
	}
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f })
}

// query writes rows as a VALUES list, so that the source needs no table.
func query(rows []string) string {
	selected := []string{"id::int8 AS id"}
	for _, c := range columns {
		selected = append(selected, fmt.Sprintf(`(CASE WHEN filled = '%s' THEN literal END)::%s AS "%[1]s"`, c.name, c.pgType))
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM (VALUES " + strings.Join(rows, ", ") + ") AS canary(id, filled, literal)"
}
