package cdc

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

const committedAt = "committed_at"

// ownColumn is a column of a changelog that is not the table's.
type ownColumn struct {
	name, description string
	pgType            encode.PGType
}

var changeColumns = []ownColumn{
	{schema.OperationColumn, "insert, update, delete or truncate; gap where changes are missing.", encode.PGType{OID: pgtype.TextOID, Name: "text", Typmod: -1}},
	{committedAt, "When the change's transaction committed.", encode.PGType{OID: pgtype.TimestamptzOID, Name: "timestamptz", Typmod: -1}},
	{"commit_lsn", "The commit's position in the WAL. Order changes by this, then by position.", encode.PGType{OID: pgtype.Int8OID, Name: "int8", Typmod: -1}},
	{"position", "The change's place among this table's in its transaction, from 1.", encode.PGType{OID: pgtype.Int8OID, Name: "int8", Typmod: -1}},
}

// partialColumn ends the changelog of a partitioned table, whose new partitions start without REPLICA IDENTITY FULL.
var partialColumn = ownColumn{
	"partial", "The change came without its old row, so a NULL may stand for a value that is not known.",
	encode.PGType{OID: pgtype.BoolOID, Name: "bool", Typmod: -1},
}

func (c ownColumn) addTo(log *projection.Projection) error {
	codec, err := encode.For(c.pgType, "")
	if err != nil {
		return err
	}
	log.Fields = append(log.Fields, projection.Field{Source: pg.Column{Name: c.name}, Codec: codec})
	log.Shape.Columns = append(log.Shape.Columns, schema.Column{ID: c.name, Name: c.name, Type: codec.Type, Description: c.description})
	return nil
}

// ChangelogOf returns the selection of a table's changelog: a table without a key, to which rows are only added.
func ChangelogOf(sel *projection.Projection) (*projection.Projection, error) {
	log := &projection.Projection{Entry: sel.Entry, Origin: sel.Origin, Shape: schema.Table{
		Description: "Every change to " + sel.Target + ".",
		Cursor:      committedAt, Partition: &schema.Partition{Column: committedAt, Unit: "DAY"},
	}}
	for _, c := range changeColumns {
		if err := c.addTo(log); err != nil {
			return nil, err
		}
	}
	for _, side := range []string{"before_", "after_"} {
		for i, c := range sel.Shape.Columns[:logged(sel)] {
			c.ID, c.Name = side+c.ID, side+c.Name
			log.Fields, log.Shape.Columns = append(log.Fields, sel.Fields[i]), append(log.Shape.Columns, c)
		}
	}
	if sel.Listed.Kind == catalog.Partitioned {
		if err := partialColumn.addTo(log); err != nil {
			return nil, err
		}
	}
	if err := log.Shape.Validate(); err != nil {
		return nil, fmt.Errorf("changelog, which has each column twice: %w", err)
	}
	return log, nil
}

// logged counts the columns that a changelog has. The hash, if there is one, is the last, and is left out.
func logged(sel *projection.Projection) int {
	if sel.Shape.Cursor == schema.HashColumn {
		return len(sel.Fields) - 1
	}
	return len(sel.Fields)
}

// Changelog writes one record for each change. It holds only what the stream has said.
type Changelog struct {
	// Incomplete says that a change came without its old row, and that there is no column to say so.
	Incomplete bool

	writer *export.Writer
	width  int
	// partial is the place of that column, or -1.
	partial int
	fields  [][]byte
	touched touched

	current  transaction
	position int64
}

// NewChangelog returns the sink of a selection that ChangelogOf has made.
func NewChangelog(log *projection.Projection, writer *export.Writer) *Changelog {
	return &Changelog{
		writer:  writer,
		width:   (len(log.Fields) - len(changeColumns)) / 2,
		partial: log.Shape.Index(partialColumn.name),
		fields:  make([][]byte, len(log.Fields)),
		touched: newTouched(log.Shape, nil),
	}
}

// NoteGap records that changes up to a moment are missing.
func (c *Changelog) NoteGap(ctx context.Context, at time.Time, lsn uint64) error {
	return c.write(ctx, &event{transaction: transaction{lsn: lsn, committed: at}, operation: Gap})
}

func (c *Changelog) takesUnsent() bool { return false }

func (c *Changelog) write(_ context.Context, e *event) error {
	if e.filteredOut() {
		return nil
	}
	if e.transaction != c.current {
		c.current, c.position = e.transaction, 0
		c.fields[1] = []byte(c.touched.axis.Text(e.committed.UnixMicro()))
		c.fields[2] = strconv.AppendUint(nil, e.lsn, 10)
		c.touched.add(c.fields)
	}
	c.position++
	c.fields[0] = append(c.fields[0][:0], e.operation...)
	c.fields[3] = strconv.AppendInt(c.fields[3][:0], c.position, 10)
	var earlier []encode.Earlier
	for i, r := range e.rows() {
		first := len(changeColumns) + i*c.width
		side := c.fields[first:][:c.width]
		clear(side)
		if !r.shown() {
			continue
		}
		copy(side, r.fields)
		for _, value := range r.earlier {
			earlier = append(earlier, encode.Earlier{Column: first + value.Column, Text: value.Text})
		}
	}
	c.notePartial(e.partial())
	return c.writer.WriteText(encode.Head{Op: record.Add}, c.fields, earlier)
}

func (c *Changelog) notePartial(partial bool) {
	switch {
	case c.partial < 0:
		c.Incomplete = c.Incomplete || partial
	case partial:
		c.fields[c.partial] = append(c.fields[c.partial][:0], 't')
	default:
		c.fields[c.partial] = append(c.fields[c.partial][:0], 'f')
	}
}

func (c *Changelog) flush(context.Context) error { return nil }

// Result describes the records written. It is nil if there are none.
func (c *Changelog) Result() *batch.Changes {
	if c.position == 0 {
		return nil
	}
	return &batch.Changes{Spans: c.touched.spans(), OnlyAdds: true}
}
