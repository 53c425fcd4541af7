package cdc

import (
	"context"
	"strconv"
	"time"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Changelog writes one record for each change. It holds only what the stream has said.
type Changelog struct {
	// Defect is LostValue once a change has come without its old row, unless partialColumn is there to say so.
	Defect Defect

	writer *export.Writer
	width  int
	// partial is the index of partialColumn, or -1.
	partial int
	fields  [][]byte
	touched touched

	current transaction
	// sequence counts the changes of the current transaction.
	sequence int64
}

// NewChangelog returns the sink of a projection that ChangelogOf has made.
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
		c.current = e.transaction
		c.sequence = 0
		c.fields[1] = []byte(c.touched.axis.Text(e.committed.UnixMicro()))
		c.fields[2] = strconv.AppendUint(nil, e.lsn, 10)
		c.touched.add(c.fields)
	}
	c.sequence++
	c.fields[0] = append(c.fields[0][:0], e.operation...)
	c.fields[3] = strconv.AppendInt(c.fields[3][:0], c.sequence, 10)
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
		if partial {
			c.Defect = LostValue
		}
	case partial:
		c.fields[c.partial] = append(c.fields[c.partial][:0], 't')
	default:
		c.fields[c.partial] = append(c.fields[c.partial][:0], 'f')
	}
}

func (c *Changelog) flush(context.Context) error { return nil }

// Result describes the records written. It is nil if there are none.
func (c *Changelog) Result() *batch.Changes {
	if c.sequence == 0 {
		return nil
	}
	return &batch.Changes{Spans: c.touched.spans(), OnlyAdds: true}
}
