package source

import (
	"context"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Table is an entry within one snapshot.
type Table interface {
	Differ
	Reader
	Detective
	Tracer
	// Auditable returns the table cut down to what can be compared with a batch. That is nil for NothingComparable.
	Auditable(shipped batch.Manifest) (Auditable, Comparability)
}

// Description is what a snapshot shows of a table before any row is read.
type Description struct {
	Moment Moment
	// Checkpoint is the one that a window gets if it is stamped in this snapshot.
	Checkpoint batch.Checkpoint
	// Shape has no partitioning yet, since that depends on the rows.
	Shape  schema.Table
	Origin batch.Origin
	// PartitionColumn is the column by which a new final table is partitioned, or "".
	PartitionColumn string

	// Bytes is the table's size in the source.
	Bytes int64
	// Readers is how many connections may read it at once.
	Readers int
	// Clustered says that one window can be read without reading much else.
	Clustered bool
	// SteadyValues says that a row's values change only when it is written.
	SteadyValues bool
	// CanSketch says that keys can be sent as a sketch, and RunsKeys that they can be listed as runs of integers.
	CanSketch, RunsKeys bool

	// ReadsDifferently says that a row that has not changed may ship other values than in the previous batch.
	ReadsDifferently bool
	// PossibleLeaks describes each change to the source that may bring out values that the previous batch kept back.
	PossibleLeaks []string
}

// Reader writes a table's rows into parts.
type Reader interface {
	// Read writes what an export asks for.
	Read(ctx context.Context, export Export, parts *part.Set) (Totals, error)
	// ReadAll writes every row of a table in `mode: snapshot`.
	ReadAll(ctx context.Context, parts *part.Set) (Totals, error)
	// SampleRecords encodes about limit of the rows in spans, of which there are about among, and passes each to add.
	SampleRecords(ctx context.Context, spans []batch.Span, among, limit int64, add func(record []byte, unfit int) error) error

	// CheckKey returns ErrBadKey if the key repeats or is NULL anywhere. A repeated key would merge two rows into one.
	CheckKey(ctx context.Context) error
	// CheckShippedKeys is CheckKey for the rows that are to be shipped. So that a load of many batches
	// does not read the whole table for each, it builds on the last proof, and returns the one to build on next.
	CheckShippedKeys(ctx context.Context, shipments []Shipment, last KeyProof) (KeyProof, error)
	// CheckUnaltered fails if something that was read beside the table has changed since the snapshot.
	CheckUnaltered(ctx context.Context) error
	// AwaitDurable returns once no crash can undo a commit that the snapshot sees.
	AwaitDurable(ctx context.Context) error
}

// KeyProof says in which snapshot, and of what, a whole table's key was proven. Only the engine reads it.
type KeyProof struct {
	At batch.Checkpoint
	Of string
}

// Detective finds what has happened to a table that its rows' versions do not show.
type Detective interface {
	// Truncated names the table, or those of its partitions, none of whose rows continues one of the previous batch.
	// Restarted says that the server has started anew since the table was last read.
	Truncated(ctx context.Context, previous batch.Manifest, restarted bool) ([]uint32, error)
	// TestWitness reads the rows of a batch's witness again.
	TestWitness(ctx context.Context, shipped batch.Manifest) (Verdict, error)
}

// Verdict is what has become of a witness.
type Verdict int

const (
	// Untestable says that there is no witness, or that the table no longer reads as it did.
	Untestable Verdict = iota
	// Upheld says that the witness's transactions have no row that was not shipped.
	Upheld
	// Contradicted says that they have one, so the server was restored and has used their IDs again.
	Contradicted
)

// Tracer follows excluded columns through views, copies and renames.
type Tracer interface {
	// Exclusions returns what the table's heartbeat is to hold: its exclusions now, and those of before that still hold.
	Exclusions(ctx context.Context, before []batch.Exclusion) ([]batch.Exclusion, error)
	// Leaks returns the shipped columns that come from excluded ones, and that no person has confirmed.
	Leaks(ctx context.Context, known selection.Exclusions) ([]selection.Leak, error)
}

// MarksByKey reports whether a new row could overwrite one that should stay, so that a truncation must be noticed.
// Rows without a key are matched by their values.
func MarksByKey(e selection.Entry, shape schema.Table) bool {
	return e.Mode == config.Incremental && e.DeletePolicy() == batch.Mark && len(shape.Key) > 0
}
