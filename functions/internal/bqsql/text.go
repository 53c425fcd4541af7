// Package bqsql builds the GoogleSQL that the functions send. It does no I/O.
//
// A manifest is untrusted, so nothing from it reaches SQL except through
// Ident, String, a number, or a type that schema has validated.
package bqsql

import (
	"fmt"
	"strconv"
	"strings"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// MaxLength is the longest query that BigQuery takes.
const MaxLength = 1_024_000

// Table names a BigQuery table.
type Table struct{ Project, Dataset, Name string }

// String returns the table's quoted path.
func (t Table) String() string { return Ident(t.Project + "." + t.Dataset + "." + t.Name) }

// Ident quotes an identifier.
func Ident(name string) string { return quote(name, '`') }

// String quotes a string literal.
func String(text string) string { return quote(text, '\'') }

func quote(text string, mark rune) string {
	var b strings.Builder
	b.WriteRune(mark)
	for _, r := range text {
		switch {
		case r == mark || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteRune(mark)
	return b.String()
}

func list[T any](items []T, separator string, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, separator)
}

func number[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// inline formats rows as a table. Only the first row needs to name its fields.
func inline(names []string, rows [][]string) string {
	first := make([]string, len(names))
	for i, name := range names {
		first[i] = rows[0][i] + " AS " + name
	}
	return "UNNEST([" + list(append([][]string{first}, rows[1:]...), ", ", func(row []string) string {
		return "STRUCT(" + strings.Join(row, ", ") + ")"
	}) + "])"
}

func bound(axis schema.Axis, position int64) string {
	switch axis.Type {
	case schema.Int64:
		return axis.Text(position)
	case schema.String:
		return String(axis.Text(position))
	default:
		return string(axis.Type) + " " + String(axis.Text(position))
	}
}

// position formats where a date or a timestamp lies on its axis.
func position(value string, t schema.Type) string {
	switch t {
	case schema.Date:
		return "UNIX_DATE(" + value + ")"
	case schema.DateTime:
		return position(scalar(text(value), schema.Timestamp), schema.Timestamp)
	default:
		return "UNIX_MICROS(" + value + ")"
	}
}

// maxRanges keeps a filter short. Past it, one range around them all is used.
const maxRanges = 200

// covering returns a filter of constants, which BigQuery can prune by, that
// holds for every row in spans. It may hold for others too.
func covering(cursor string, axis schema.Axis, spans []batch.Span) string {
	spans = batch.Union(spans)
	if len(spans) == 0 {
		return "FALSE"
	}
	if len(spans) > maxRanges {
		spans = []batch.Span{spans[0], {From: spans[1].From, To: spans[len(spans)-1].To}}
	}
	return "(" + list(spans, " OR ", func(s batch.Span) string {
		switch {
		case s.Null:
			return cursor + " IS NULL"
		case s.From == batch.Lowest && s.To == batch.Highest:
			return "TRUE"
		case s.From == batch.Lowest:
			return cursor + " < " + bound(axis, s.To)
		case s.To == batch.Highest:
			return cursor + " >= " + bound(axis, s.From)
		default:
			return fmt.Sprintf("(%s >= %s AND %[1]s < %[3]s)", cursor, bound(axis, s.From), bound(axis, s.To))
		}
	}) + ")"
}

// bin computes what batch.Span.Bins describes.
func bin(cursor string, axis schema.Axis, bounds []int64) string {
	switch {
	case axis.Type == "":
		return "0"
	case len(bounds) == 0:
		return fmt.Sprintf("IF(%s IS NULL, %d, 0)", cursor, batch.NullBin)
	default:
		format := func(position int64) string { return bound(axis, position) }
		return fmt.Sprintf("IFNULL(RANGE_BUCKET(%s, [%s]), %d)", cursor, list(bounds, ", ", format), batch.NullBin)
	}
}

// fingerprint formats values as one short string that differs if any of them does.
// It also compares the types that have no = operator, and NULL and NaN with themselves.
func fingerprint(values []string) string {
	fields := make([]string, len(values))
	for i, value := range values {
		fields[i] = fmt.Sprintf("%s AS f%d", value, i)
	}
	return "TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(" + strings.Join(fields, ", ") + "))))"
}
