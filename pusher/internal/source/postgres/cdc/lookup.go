package cdc

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/schema"
)

// lookUp gathers keys, and reads their rows from the snapshot in one query.
type lookUp struct {
	table *scan.Table
	facts Facts
	// key holds the indexes of the key's fields.
	key []int

	// indexOf numbers the distinct keys. values holds them field by field, and changedBy the transaction that last changed each.
	indexOf   map[string]int
	values    [][]string
	changedBy []uint32
	bytes     int
}

// No text of PostgreSQL's holds a zero byte.
const keySeparator = "\x00"

// keyText joins the fields of the key.
func keyText(key []int, fields [][]byte) string {
	parts := make([]string, len(key))
	for i, field := range key {
		parts[i] = string(fields[field])
	}
	return strings.Join(parts, keySeparator)
}

// add notes the key of a row, and reports whether enough have gathered.
func (l *lookUp) add(fields [][]byte, transaction uint32) bool {
	if l.indexOf == nil {
		l.indexOf = map[string]int{}
		l.values = make([][]string, len(l.key))
	}
	key := keyText(l.key, fields)
	if i, known := l.indexOf[key]; known {
		l.changedBy[i] = transaction
		return false
	}
	l.indexOf[key] = len(l.changedBy)
	l.changedBy = append(l.changedBy, transaction)
	for i, part := range strings.Split(key, keySeparator) {
		l.values[i] = append(l.values[i], part)
	}
	l.bytes += len(key)
	const (
		mostKeys  = 20_000
		mostBytes = 1 << 20
	)
	return len(l.indexOf) >= mostKeys || l.bytes >= mostBytes
}

// found is a row of the snapshot.
type found struct {
	fields [][]byte
	// older says that it was written before the transaction that last changed its key.
	older bool
}

// read passes on the rows of the keys that have gathered, and forgets those.
func (l *lookUp) read(ctx context.Context, use func(found) error) error {
	if len(l.indexOf) == 0 {
		return nil
	}
	arguments := []any{l.changedBy}
	for _, values := range l.values {
		arguments = append(arguments, values)
	}
	*l = lookUp{table: l.table, facts: l.facts, key: l.key}
	if l.table.Slices == nil {
		return l.readSlice(ctx, "true", arguments, use)
	}
	for _, slice := range l.table.Slices {
		if err := l.readSlice(ctx, slice, arguments, use); err != nil {
			return err
		}
	}
	return nil
}

func (l *lookUp) readSlice(ctx context.Context, slice string, arguments []any, use func(found) error) error {
	snapshot := l.table.Snapshot
	return snapshot.Interject(ctx, func() error {
		rows, err := snapshot.Query(ctx, l.sql(slice), arguments...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			values := rows.RawValues()
			if err := use(found{older: string(values[0]) == "t", fields: values[1:]}); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

func (l *lookUp) sql(slice string) string {
	const changedBy = schema.Reserved + "changed_by"
	inputs := []string{"unnest($1::int8[])"}
	aliases := []string{changedBy}
	conditions := []string{l.table.Filter, slice}
	for i, field := range l.key {
		alias := schema.Reserved + strconv.Itoa(i)
		inputs = append(inputs, fmt.Sprintf("unnest($%d::text[])", i+2))
		aliases = append(aliases, alias)
		conditions = append(conditions, l.matches(field, alias))
	}
	// Transaction IDs wrap around, so both are measured from the change.
	older := fmt.Sprintf("(xmin::text::int8 - %s) & 4294967295 >= (%d - %[1]s) & 4294967295", changedBy, l.table.Snapshot.Xmax)
	outputs := []string{"concat(" + older + ")"}
	for _, field := range l.table.Fields {
		outputs = append(outputs, asText(field.SQL))
	}
	const query = "SELECT found.* FROM ROWS FROM (%s) AS %s(%s), LATERAL (SELECT %s FROM %s WHERE %s) AS found"
	return fmt.Sprintf(query, strings.Join(inputs, ", "), schema.Reserved+"keys", strings.Join(aliases, ", "),
		strings.Join(outputs, ", "), l.table.From, strings.Join(conditions, " AND "))
}

// matches returns the SQL condition that a field has the value with the given text.
func (l *lookUp) matches(index int, text string) string {
	field := l.table.Fields[index]
	column := slices.IndexFunc(l.table.Relation.Columns, func(c pg.Column) bool { return c.Number == field.Source.Number })
	if column < 0 || l.facts.Equals[column] == "" {
		// No index would serve, and the type may have no equality. The filter may be what keeps an expression from failing.
		return fmt.Sprintf(`CASE WHEN %s THEN concat(%s) END COLLATE "C" = %s`, l.table.Filter, field.SQL, text)
	}
	// The field is cast too, since a domain over an enum has no operator.
	return fmt.Sprintf("(%s::%s) %s (%s::%[2]s)", field.SQL, l.facts.Types[column], l.facts.Equals[column], text)
}
