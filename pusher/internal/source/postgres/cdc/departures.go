package cdc

import (
	"bytes"
	"context"
	"slices"

	"waybill.invalid/shared/schema"
)

// Departures is the sink of changes that are passed over for a fresh copy. It notes whether that copy may lack a row of theirs.
type Departures struct {
	// Any says that a row has left the table, or its key.
	Any   bool
	shape schema.Table
}

var _ Sink = (*Departures)(nil)

// NewDepartures returns the sink of a table.
func NewDepartures(shape schema.Table) *Departures { return &Departures{shape: shape} }

func (d *Departures) write(_ context.Context, e *event) error {
	changed := func(column string) bool {
		i := d.shape.Index(column)
		return !bytes.Equal(e.before.fields[i], e.after.fields[i])
	}
	switch {
	case e.operation == Insert || e.filteredOut():
	case e.operation != Update || e.after.hidden || len(d.shape.Key) == 0:
		d.Any = true
	case e.before.fields != nil:
		d.Any = d.Any || e.after.fields == nil || slices.ContainsFunc(d.shape.Key, changed)
	}
	return nil
}

func (*Departures) flush(context.Context) error { return nil }

func (*Departures) takesUnsent() bool { return false }
