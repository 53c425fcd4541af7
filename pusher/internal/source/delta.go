package source

import (
	"context"

	"waybill.invalid/shared/batch"
)

// Differ says what differs in a table's windows. It is all that the planner needs.
type Differ interface {
	Describe() Description
	// Sample estimates how a column's values are spread over the table. The column may be empty.
	Sample(ctx context.Context, column string) (Sample, error)
	// SampleWindow samples the cursor within a window that has so many rows.
	SampleWindow(ctx context.Context, w batch.Window, rows int64) (Sample, error)
	// Diff sets each window, as it was last stamped, against the snapshot.
	// A piece of a window may be given with the checkpoint of the whole: its delta then has the piece's stamp and counts.
	Diff(ctx context.Context, windows batch.Windows) (Deltas, error)
	// Holding returns those of the windows that have a row whose first key column is within a range.
	Holding(ctx context.Context, windows batch.Windows, keys batch.KeyRange) (batch.Windows, error)
}

// Change is the most that an engine can prove of a window since its last stamp.
type Change int

const (
	// Unknown says that only all of the rows can bring BigQuery up to date.
	Unknown Change = iota
	// Same says that nothing has changed.
	Same
	// Added says that every old row is still there, as it was.
	Added
	// Updated says that the keys are the same, and that only the changed rows may differ.
	Updated
	// KeysGone says that only the changed rows may differ or be new, and that others may have left.
	KeysGone
)

// Delta is a window as the snapshot sees it.
type Delta struct {
	batch.Stamp
	Change Change
	// KeysLeft says that keys may have left since the last stamp.
	KeysLeft bool
	// Added counts the rows that a change of Added has brought.
	Added int64
	// Changed counts the rows that may have been written since the checkpoint.
	Changed int64
	// CheckpointUsable is false after a swap or a very long time, when a row that looks old may not have been shipped.
	CheckpointUsable bool
	// KeyRange and ChangedKeys bound the first key column of all rows and of the changed ones, if the shape tracks keys.
	KeyRange, ChangedKeys *batch.KeyRange
	// Last is the highest position in a window that is open at its end, if new rows gather there.
	Last *int64
	// RowIDs, if set, tell the engine where all the changed rows are, which spares reading the window again.
	RowIDs []string
}

// Deltas holds the deltas of windows.
type Deltas map[batch.Span]Delta
