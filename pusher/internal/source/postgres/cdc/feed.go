package cdc

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Feed passes one table's changes to a sink. A failure stops this feed, and no other.
type Feed struct {
	// Err is why the feed stopped.
	Err error
	// Defect is the worst that has been met in changes that were written before the table's columns were altered.
	Defect Defect
	// Diverged says that the stream is not the one in which the offset was taken, so what was written must not be shipped.
	Diverged bool

	table    *scan.Table
	facts    Facts
	previous batch.Origin
	since    batch.Offset
	sink     Sink

	shape
	// picks holds each shipped field's index among the relation's columns. It is nil if PostgreSQL must work the fields out.
	picks []int
	// needed marks the columns that the fields could depend on.
	needed []bool
	// inputs holds, for each field, the columns that it may depend on. It is nil unless the sink takes incomplete rows.
	inputs [][]int
	// outsideIdentity holds the columns by which a whole old row is told from a partition's bare key. See wholeOldRow.
	outsideIdentity []int

	rows    [2][][]byte
	fields  [2][][]byte
	event   event
	pending evaluation
}

// NewFeed returns the feed of the changes after an offset. Previous is the origin of the batch that reached it.
func NewFeed(table *scan.Table, facts Facts, previous batch.Origin, since batch.Offset, sink Sink) *Feed {
	f := &Feed{
		table:    table,
		facts:    facts,
		previous: previous,
		since:    since,
		sink:     sink,
	}
	columns := table.Relation.Columns
	f.needed = make([]bool, len(columns))
	evaluated := table.Where != "" || table.Shape.Cursor == schema.HashColumn
	for _, field := range table.Fields {
		place := slices.IndexFunc(columns, func(c pg.Column) bool { return c.Number == field.Source.Number })
		f.picks = append(f.picks, place)
		if place >= 0 {
			f.needed[place] = true
		} else {
			evaluated = true
		}
	}
	if evaluated {
		f.picks = nil
	}
	if table.Where != "" || len(table.Computed) > 0 {
		// An expression may name any column that replication sends.
		for i, c := range columns {
			f.needed[i] = f.needed[i] || !c.Generated
		}
	}
	if table.Listed.Kind == catalog.Partitioned && facts.mayHaveLackedFull(since) {
		f.outsideIdentity = facts.outsideIdentity(columns)
	}
	if sink.takesUnsent() {
		f.inputs = fieldInputs(table)
	}
	for i := range f.rows {
		f.rows[i] = make([][]byte, len(columns))
		f.fields[i] = make([][]byte, len(table.Fields))
	}
	return f
}

func (f *Feed) wants(t transaction) bool { return f.Err == nil && !f.since.Sees(t.id) }

func (f *Feed) truncate(ctx context.Context, t transaction) {
	if !f.wants(t) {
		return
	}
	f.flush(ctx)
	if f.Err == nil {
		f.Err = f.sink.write(ctx, &event{transaction: t, operation: Truncate})
	}
}

// finish writes all that the feed and its sink still hold.
func (f *Feed) finish(ctx context.Context) {
	f.flush(ctx)
	if f.Err == nil {
		f.Err = f.sink.flush(ctx)
	}
}

func (f *Feed) change(ctx context.Context, t transaction, c *rowChange) {
	if !f.wants(t) {
		return
	}
	f.Defect = max(f.Defect, f.defect)
	f.event = event{transaction: t, operation: c.operation}
	e := &f.event
	for side, values := range [2]*tuple{&c.before, &c.after} {
		if !values.present {
			continue
		}
		if len(values.values) != f.width || f.sent == nil {
			f.Err = errMalformed
			return
		}
		*e.rows()[side] = f.arrange(values, f.rows[side])
	}
	e.before.whole = c.before.present && !c.keyOnly && wholeOldRow(e.before.fields, f.outsideIdentity)
	var lacking []int
	if c.after.present {
		lacking = f.complete(e, c.after.unchanged)
	}
	if len(lacking) > 0 {
		// A whole old row would have had the values.
		e.before.whole = false
		e.after.whole = false
		e.after.unsent = unsentFields(f.inputs, lacking)
	}
	if f.picks == nil {
		if f.pending.add(*e, f.needed) {
			f.flush(ctx)
		}
		return
	}
	e.before.fields = f.pick(0, e.before.fields)
	e.after.fields = f.pick(1, e.after.fields)
	f.Err = f.sink.write(ctx, e)
}

// arrange puts a message's values in the order of the table's present columns.
func (f *Feed) arrange(values *tuple, into [][]byte) row {
	arranged := row{fields: into, whole: true}
	for column, place := range f.sent {
		into[column] = nil
		if place >= 0 {
			into[column] = values.values[place]
		}
	}
	for _, r := range f.retyped {
		text := values.values[r.place]
		if text != nil {
			arranged.earlier = append(arranged.earlier, encode.Earlier{Column: r.field, Text: slices.Clone(text)})
		}
	}
	return arranged
}

func (f *Feed) pick(side int, row [][]byte) [][]byte {
	if row == nil {
		return nil
	}
	for i, place := range f.picks {
		f.fields[side][i] = row[place]
	}
	return f.fields[side]
}

// complete takes the long values that an update did not send from the old row, and returns the columns that it lacks too.
func (f *Feed) complete(e *event, unchanged []int) []int {
	if len(unchanged) == 0 {
		return nil
	}
	var lacking []int
	for column, place := range f.sent {
		if !f.needed[column] || !slices.Contains(unchanged, place) {
			continue
		}
		if e.before.fields == nil || e.before.fields[column] == nil {
			lacking = append(lacking, column)
			continue
		}
		e.after.fields[column] = e.before.fields[column]
	}
	return lacking
}
