package scan

import (
	"testing"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/batch"
)

var anyVersion = source.Versions{Count: batch.AllVersions}

func tableAt(xmax uint64) *Table { return New(&projection.Projection{}, &pg.Snapshot{Xmax: xmax}) }

func TestVersionsSinceAStamp(t *testing.T) {
	fromXmin := source.Versions{First: 90, Count: 110}
	fromXmax := source.Versions{First: 100, Count: 100}
	noRows := batch.Window{Checkpoint: tenRows.Checkpoint}
	for name, c := range map[string]struct {
		shipped batch.Window
		change  source.Change
		usable  bool
		where   string
		want    source.Versions
	}{
		"same":                        {tenRows, source.Same, true, "", source.Versions{}},
		"added":                       {tenRows, source.Added, true, "", fromXmax},
		"added to no rows":            {noRows, source.Added, true, "", fromXmin},
		"added to no rows, filtered":  {noRows, source.Added, true, "a > 0", anyVersion},
		"updated":                     {tenRows, source.Updated, true, "a > 0", fromXmin},
		"keys gone":                   {tenRows, source.KeysGone, true, "a > 0", fromXmin},
		"unknown":                     {tenRows, source.Unknown, true, "", fromXmin},
		"unknown, filtered":           {tenRows, source.Unknown, true, "a > 0", anyVersion},
		"unknown, xmin is not usable": {tenRows, source.Unknown, false, "", anyVersion},
	} {
		table := tableAt(200)
		table.Where = c.where
		got := table.VersionsSince(c.shipped, source.Delta{Change: c.change, CheckpointUsable: c.usable})
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestVersionsAfterAnOffset(t *testing.T) {
	const wrap = 1 << 32
	for name, c := range map[string]struct {
		offset     *batch.Offset
		xmax       uint64
		partitions string
		want       source.Versions
	}{
		"no offset":           {nil, 200, "", anyVersion},
		"other partitions":    {&batch.Offset{Xmax: 150}, 200, "one more", anyVersion},
		"none was running":    {&batch.Offset{Xmax: 150}, 200, "", source.Versions{First: 150, Count: 50}},
		"some were running":   {&batch.Offset{Xmax: 150, Running: []uint64{140, 120}}, 200, "", source.Versions{First: 120, Count: 80}},
		"past the snapshot":   {&batch.Offset{Xmax: 250}, 200, "", source.Versions{First: 200}},
		"across a wraparound": {&batch.Offset{Xmax: 2*wrap - 5}, 2*wrap + 5, "", source.Versions{First: wrap - 5, Count: 10}},
		"over 2^32 ago":       {&batch.Offset{Xmax: 150}, 2 * wrap, "", source.Versions{First: 150, Count: batch.AllVersions}},
	} {
		table := tableAt(c.xmax)
		table.Relation.Partitions = c.partitions
		got := table.VersionsAfter(tenRows, c.offset)
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
