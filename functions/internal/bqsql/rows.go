package bqsql

import (
	"fmt"
	"slices"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// Shape is a final table together with the records that are written to it.
type Shape struct {
	Final Table
	schema.Table
	// Names holds each column's name in the final table.
	Names []string
}

// row formats the parts of a staged or a stored row, so that an expression over rows is written once.
type row struct {
	values             []string
	exact, id, version string
	// added is true of a row that can match no other.
	added string
}

func (s Shape) staged(alias string) row {
	r := row{exact: alias + ".exact", id: alias + ".id", version: alias + ".version", added: alias + ".op = " + op(record.Add)}
	for i := range s.Columns {
		r.values = append(r.values, alias+"."+field(i))
	}
	return r
}

// stored formats a row of the final table. Its alias cannot be the name of a column.
func (s Shape) stored() row {
	r := row{exact: own(schema.ExactColumn), id: own(schema.RowColumn), version: own(schema.VersionColumn)}
	for _, name := range s.Names {
		r.values = append(r.values, target+"."+Ident(name))
	}
	return r
}

const (
	target = schema.Reserved + "t"
	live   = target + "." + schema.DeletedAtColumn + " IS NULL"
)

func own(column string) string { return target + "." + column }

func op(o record.Op) string { return String(string(rune(o))) }

// from names the final table, under its alias.
func (s Shape) from() string { return s.Final.String() + " AS " + target }

// body stands for all of a row's values.
func (r row) body() string { return fingerprint(append(slices.Clone(r.values), r.exact)) }

func (s Shape) key(r row) string {
	if s.IntegerKey() {
		return r.values[s.Index(s.Key[0])]
	}
	values := make([]string, len(s.Key))
	for i, name := range s.Key {
		values[i] = r.values[s.Index(name)]
		if s.TypeOf(name) == schema.Float64 {
			// Both zeros are one key, but their texts differ.
			values[i] = fmt.Sprintf("IF(%s = 0, 0, %[1]s)", values[i])
		}
	}
	return fingerprint(values)
}

func (s Shape) cursor(r row) string {
	if s.Cursor == "" {
		return ""
	}
	return r.values[s.Index(s.Cursor)]
}

func (s Shape) within(spans []batch.Span) string {
	return covering(s.cursor(s.stored()), s.Axis(), spans)
}

// identity is what a staged and a stored row share if they are the same row:
// the key or, without one, the values and a number that tells equal rows apart.
func (a Apply) identity(r row) string {
	if !a.ByContent {
		return a.key(r)
	}
	if len(a.Comparable) == 0 {
		return "CAST(" + r.id + " AS STRING)"
	}
	values := []string{r.exact}
	for _, i := range a.Comparable {
		values = append(values, r.values[i])
	}
	content := fingerprint(values)
	numbered := func(group string) string {
		return fmt.Sprintf("CONCAT(%s, CAST(ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s, %s) AS STRING))", content, group, r.version, r.id)
	}
	if r.added == "" {
		return numbered(content)
	}
	return fmt.Sprintf("IF(%s, CAST(%s AS STRING), %s)", r.added, r.id, numbered(r.added+", "+content))
}
