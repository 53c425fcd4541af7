package cdc

import (
	"context"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/shared/record"
)

// event is one change in the terms of the projection.
type event struct {
	transaction
	operation     Operation
	before, after row
}

// row is a changed row on one side of the change.
type row struct {
	// fields holds the shipped fields' text. It is nil if there is no such row, or if none was sent.
	fields [][]byte
	// whole says that every value came. Otherwise an old row has only its
	// replica identity, and a new one lacks the long values that stayed the same.
	whole bool
	// unsent names the fields that a new row lacks for that reason. It is empty unless the sink takes such rows.
	unsent record.Mask
	// hidden says that the filter leaves the row out, or could not be tried on it. None of its values may be shipped.
	hidden bool
	// earlier holds the text of the fields that were of another type then.
	earlier []encode.Earlier
}

func (r *row) shown() bool { return r.fields != nil && !r.hidden }

func (e *event) rows() [2]*row { return [2]*row{&e.before, &e.after} }

// partial reports whether an update or a delete came without its whole old row.
func (e *event) partial() bool {
	return (e.operation == Update || e.operation == Delete) && !e.before.whole
}

// filteredOut reports whether the change is known to concern no row that is copied.
func (e *event) filteredOut() bool {
	hidden := e.before.hidden || e.after.hidden
	shown := e.before.shown() || e.after.shown()
	return hidden && !shown && !e.partial()
}

// Sink turns events into a batch's records.
type Sink interface {
	write(ctx context.Context, e *event) error
	// flush writes the records that were put off.
	flush(ctx context.Context) error
	// takesUnsent reports whether it has a use for the rest of a new row that lacks long values.
	takesUnsent() bool
}
