// Package scan builds and runs the queries over a table's windows.
//
// Windows that an index finds on neighbouring pages are read one by one. Any
// others are read together in one pass, so that the work never grows with the
// number of windows times the size of the table.
package scan

import (
	"math"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/schema"
)

// Table is a projection within the snapshot that it was made in.
type Table struct {
	*projection.Projection
	Snapshot *pg.Snapshot
	samples  map[string]source.Sample
}

// New returns the scanner of a projection.
func New(p *projection.Projection, snapshot *pg.Snapshot) *Table {
	return &Table{Projection: p, Snapshot: snapshot, samples: map[string]source.Sample{}}
}

// smallHeap is the size, in pages, below which a table is not worth reading in pieces.
const smallHeap = 1000

// Clustered reports whether one window can be read without reading much else.
func (t *Table) Clustered() bool {
	if t.Shape.Cursor == "" {
		return false
	}
	c := t.Field(t.Shape.Cursor).Source
	if c.Correlation == nil {
		return c.Indexed && t.Shape.Axis().Type != schema.String
	}
	return c.Indexed && math.Abs(*c.Correlation) >= 0.8
}

// Readers returns how many connections may read the table at once. An unsteady filter or value gets one: it could
// call now(), which differs between connections, or read relations that only the first connection checks.
func (t *Table) Readers() int {
	mayBeForeign := t.Relation.Partitions != "" && t.Mode == config.Snapshot
	takesAllLocks := len(t.Slices) == 1
	if !t.Steady() || mayBeForeign || takesAllLocks || t.Relation.Pages < smallHeap {
		return 1
	}
	return t.Snapshot.Readers()
}
