package source

import (
	"context"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/batch"
)

// Stream is a database's stream of committed changes, for `mode: cdc`.
//
// A reading ships the transactions that its snapshot sees and the previous one did not. A table in
// BigQuery is therefore always that of one snapshot, in which windows can be copied and counted too.
type Stream interface {
	// Look reads where the stream stands. It returns ErrStreamLost if the stream must be renewed.
	Look(ctx context.Context) error
	// Renew starts the stream again, later than any table's offset.
	Renew(ctx context.Context) error
	// Retained returns how many bytes the server keeps for the stream.
	Retained() int64
	// Subscribe readies tables for the next snapshot, and answers for each.
	Subscribe(ctx context.Context, subscribers []Subscriber) ([]Subscription, error)
	// WithSnapshot runs read once, on one snapshot of all the entries. One that is locked fails to open, with ErrLocked.
	WithSnapshot(ctx context.Context, entries []selection.Entry, read func(context.Context, StreamSnapshot) error) error
	// Confirm lets the server discard the changes that have been read, but for those that follow a needed offset.
	Confirm(ctx context.Context, needed []batch.Offset) error
	Close(ctx context.Context)
}

// Subscriber is a table that is to follow the stream. Offset is how far it has, or nil.
type Subscriber struct {
	Entry  selection.Entry
	Offset *batch.Offset
}

// Subscription is the stream's answer to a subscriber.
type Subscription struct {
	// Resumes says that the stream still has every change after the offset.
	Resumes bool
	// Err is why the table cannot be followed now.
	Err error
}

// StreamSnapshot is a snapshot that several tables share, and up to which the stream can be read.
type StreamSnapshot interface {
	// Capture is Snapshot.Open for a table that has subscribed.
	Capture(ctx context.Context, e selection.Entry, previous *batch.Manifest) (Captured, error)
	// Try runs one table's share of the work, so that its failure leaves the snapshot usable for the others.
	Try(ctx context.Context, work func() error) error
	// Broken reports whether the snapshot is lost all the same.
	Broken() bool
	// ReadChanges gives each feed that has been opened its changes up to the snapshot.
	ReadChanges(ctx context.Context) error
}

// Captured is a table that follows the stream.
type Captured interface {
	Table
	// ChangedSilently reports whether rows may have changed since an offset with no word in the stream.
	ChangedSilently(since batch.Offset) bool
	// Follow opens the feed of the records that keep the final table equal to its source.
	// Repairing says that BigQuery may hold rows that have left the source unnoticed.
	Follow(ctx context.Context, since batch.Offset, repairing bool, parts *part.Set) Feed
	// PassOver opens a feed that writes nothing. It only tells whether a fresh copy will lack a row of the changes.
	PassOver(since batch.Offset) Feed
	// Changelog returns the table's changelog. Previous is the changelog's last batch, or nil.
	Changelog(previous *batch.Manifest) (Changelog, error)
	// Reached returns the table's offset once the changes are read. Since is the one before, or nil.
	Reached(since *batch.Offset) batch.Offset
	// CountRows counts the rows of each window.
	CountRows(ctx context.Context, windows batch.Windows) (map[batch.Span]int64, error)
}

// Changelog is a table without a key, which gets one row for each change to another.
type Changelog interface {
	Describe() Description
	// Follow opens its feed. Since is nil if it starts now. Gap says that earlier changes are missing from it.
	Follow(ctx context.Context, since *batch.Offset, gap bool, parts *part.Set) Feed
}

// Feed takes one table's changes as the stream is read.
type Feed interface {
	// Diverged reports that the stream is not the one in which the offset was taken, as after a restore.
	Diverged() bool
	// Finish stores the last part, and says what the changes came to. It returns ErrStuck for one that cannot be shipped.
	Finish(ctx context.Context) (Changes, error)
	// Abandon drops the part that is being written.
	Abandon()
}

// Changes is what a feed has written.
type Changes struct {
	// Records is nil if there are none.
	Records *batch.Changes
	// ExtraScanSpans is where else BigQuery may have their keys.
	ExtraScanSpans []batch.Span
	Rows, Unfit    int64
	// Stale is where rows lie that no record could name, and WhyStale the error that says how to prevent that, or nil.
	Stale    []batch.Span
	WhyStale error
	// NeedsCopy says that only a fresh copy can bring the table up to date.
	NeedsCopy bool
	// RowsLeft says that a row may have left the source.
	RowsLeft bool
	// Gap says that some rows or values are in no batch, and no longer in the source.
	Gap bool
	// NeedsCount says that the records alone may leave BigQuery with the wrong number of rows.
	NeedsCount bool
}
