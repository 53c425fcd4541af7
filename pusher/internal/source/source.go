// Package source is the seam between the pusher and a database. It imports no driver.
//
// An Engine takes a Snapshot, in which a Table is opened. The table says what differs in
// its windows, and writes the rows that are asked for into parts. Each engine has a package
// below this one, and passes the suite in sourcetest.
//
// Each shipped row has a version, a 32-bit number that changes whenever the row does. The engine
// chooses it, and adds the versions up in each window's stamp, to which the function holds BigQuery.
// What else an engine must remember goes in batch.Checkpoint, batch.Origin and batch.Offset.
package source

import (
	"context"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/batch"
)

// Engine is one database. It is safe for concurrent use, and never writes to a table.
type Engine interface {
	Database
	// WithSnapshot runs read on a new snapshot in which the entry can be opened.
	// If read meets a lock, it may be run again on another snapshot.
	WithSnapshot(ctx context.Context, e selection.Entry, read func(context.Context, Snapshot) error) error
	// OpenStream returns the stream that is kept for a bucket. No other pusher can open it until it is closed.
	// An engine that has no `mode: cdc` returns errors.ErrUnsupported.
	OpenStream(ctx context.Context, bucket string) (Stream, error)
	// Close ends every connection.
	Close()
}

// Database is what can be asked of an engine without reading a table.
type Database interface {
	// Address names the server and the database as `source:` does, without the role or its password.
	Address() (server, database string)
	// List returns every relation outside the system's schemas, in order.
	List(ctx context.Context) ([]catalog.Listed, error)
	// Now returns the present moment.
	Now(ctx context.Context) (Moment, error)
}

// Snapshot is one unchanging view of the database. Neither it nor its tables are safe for concurrent use.
type Snapshot interface {
	// Open describes an entry. Previous is the table's last batch, or nil.
	Open(ctx context.Context, e selection.Entry, previous *batch.Manifest) (Table, error)
}
