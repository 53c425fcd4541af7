package source

import (
	"context"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/shared/batch"
)

// Comparability says how much of a table still reads as it did for a batch.
type Comparability int

// The comparabilities.
const (
	NothingComparable Comparability = iota
	SomeColumnsComparable
	AllComparable
)

// Auditable is a table as an audit reads it.
type Auditable interface {
	Differ
	Reader
	// ReadVersioned writes every row of the windows with its version, whatever the table's mode.
	ReadVersioned(ctx context.Context, windows batch.Windows, parts *part.Set) error
	// VersionsSince returns the versions that a row can have if it is newer than a window's stamp.
	VersionsSince(shipped batch.Window, now Delta) Versions
	// VersionsAfter is VersionsSince for a table that has followed the change stream up to an offset, which may be nil.
	VersionsAfter(shipped batch.Window, offset *batch.Offset) Versions
	// FiltersOut reports whether `where:` keeps any row in spans from being copied.
	FiltersOut(ctx context.Context, spans []batch.Span) (bool, error)
	// Horizon returns the transaction below which the snapshot sees every commit.
	Horizon() uint64
}

// Versions are Count row versions from First on, modulo batch.AllVersions.
type Versions struct {
	First uint32
	Count int64
}
