package cdc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// asText returns SQL for a value's own text, as replication would send it.
func asText(value string) string {
	return fmt.Sprintf("CASE WHEN num_nulls(%s) = 0 THEN concat(%[1]s) END", value)
}

// evaluation holds events whose rows wait for PostgreSQL to apply the filter and work out the computed columns.
type evaluation struct {
	events []event
	// columns holds the rows' text, column by column, and whole whether each row has all its values.
	columns [][]*string
	whole   []bool
	// unsent holds each row's record.Mask.
	unsent []string
	bytes  int
}

// add copies an event's rows, and reports whether enough have gathered.
func (v *evaluation) add(e event, needed []bool) bool {
	if v.columns == nil {
		v.columns = make([][]*string, len(needed))
	}
	for _, r := range e.rows() {
		if r.fields == nil {
			continue
		}
		v.whole = append(v.whole, r.whole)
		v.unsent = append(v.unsent, string(r.unsent))
		for i, value := range r.fields {
			var text *string
			if value != nil && needed[i] {
				text = new(string(value))
			}
			v.columns[i] = append(v.columns[i], text)
			v.bytes += len(value) + 32
		}
	}
	v.events = append(v.events, e)
	const (
		mostEvents = 2000
		mostBytes  = 512 << 10
	)
	return len(v.events) >= mostEvents || v.bytes >= mostBytes
}

// flush sends the waiting events on.
func (f *Feed) flush(ctx context.Context) {
	waiting := f.pending
	f.pending = evaluation{}
	if f.Err != nil || len(waiting.events) == 0 {
		return
	}
	var results [][][]byte
	f.Err = f.table.Snapshot.Interject(ctx, func() (err error) {
		results, err = f.evaluate(ctx, waiting)
		return err
	})
	for i := 0; i < len(waiting.events) && f.Err == nil; i++ {
		e := &waiting.events[i]
		for _, r := range e.rows() {
			if r.fields == nil {
				continue
			}
			r.hidden = f.table.Where != "" && string(results[0][0]) != "t"
			r.fields = results[0][1:]
			results = results[1:]
		}
		f.Err = f.sink.write(ctx, e)
	}
}

// evaluate returns, for each row, whether it passes the filter and then its fields' text.
// No expression is tried on a row that lacks values it may need: it could fail, or give what was never so.
func (f *Feed) evaluate(ctx context.Context, waiting evaluation) ([][][]byte, error) {
	const (
		order  = schema.Reserved + "order"
		whole  = schema.Reserved + "whole"
		unsent = schema.Reserved + "unsent"
	)
	inputs := []string{"unnest($1::bool[])", "unnest($2::text[])"}
	aliases := []string{whole, unsent}
	arguments := []any{waiting.whole, waiting.unsent}
	var casts []string
	sent := map[int16]string{}
	for i, c := range f.table.Relation.Columns {
		if !f.needed[i] {
			continue
		}
		alias := fmt.Sprintf("%s%d", schema.Reserved, i)
		sent[c.Number] = alias
		arguments = append(arguments, waiting.columns[i])
		inputs = append(inputs, fmt.Sprintf("unnest($%d::text[])", len(arguments)))
		aliases = append(aliases, alias)
		casts = append(casts, fmt.Sprintf("%s::%s AS %s", alias, f.facts.Types[i], pg.Ident(c.Name)))
	}
	passes := "CASE WHEN " + whole + " THEN " + f.table.Filter + " END"
	outputs := []string{"concat(" + passes + " IS TRUE)"}
	for i, field := range f.table.Fields {
		alias := sent[field.Source.Number]
		switch {
		case alias != "":
			// A column goes through as it came. Only those that an expression names are cast, which an old enum label would fail.
			outputs = append(outputs, alias)
		case field.Source.Name == schema.HashColumn && !hasComputedKey(f.table.Projection):
			outputs = append(outputs, asText(field.SQL))
		default:
			hasInputs := fmt.Sprintf("substr(%s, %d, 1) = '%c'", unsent, i+1, record.Sent)
			// The filter may be what keeps an expression from failing.
			outputs = append(outputs, "CASE WHEN "+passes+" OR "+hasInputs+" THEN "+asText(field.SQL)+" END")
		}
	}
	const query = "SELECT %s FROM ROWS FROM (%s) WITH ORDINALITY AS %[3]s_of(%[4]s, %[3]s), " +
		"LATERAL (SELECT %[5]s) AS %[6]s ORDER BY %[3]s"
	sql := fmt.Sprintf(query,
		strings.Join(outputs, ", "),
		strings.Join(inputs, ", "),
		order,
		strings.Join(aliases, ", "),
		strings.Join(casts, ", "),
		pg.Ident(f.table.Listed.Name))
	rows, err := f.table.Snapshot.Query(ctx, sql, arguments...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, rawRow)
}

func rawRow(row pgx.CollectableRow) ([][]byte, error) {
	values := slices.Clone(row.RawValues())
	for i, value := range values {
		values[i] = slices.Clone(value)
	}
	return values, nil
}
