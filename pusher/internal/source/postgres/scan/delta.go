package scan

import (
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// Checkpoint returns the checkpoint of a window that is stamped in this snapshot.
func (t *Table) Checkpoint() batch.Checkpoint {
	return batch.Checkpoint{Xmin: t.Snapshot.Xmin, Xmax: t.Snapshot.Xmax, Partitions: t.Relation.Partitions}
}

// Deltas sets the windows' new stamps against their old ones.
func (t *Table) Deltas(windows batch.Windows, stamps Stamps) source.Deltas {
	j := judge{now: t.Checkpoint(), keyed: len(t.Shape.Key) > 0, steady: t.Steady()}
	deltas := make(source.Deltas, len(windows))
	for _, w := range windows {
		deltas[w.Span] = j.delta(w, stamps[w.Span])
	}
	return deltas
}

// judge works out what xmin proves of a table's windows.
type judge struct {
	now           batch.Checkpoint
	keyed, steady bool
}

func (j judge) delta(old batch.Window, now Stamped) source.Delta {
	// If the rows written before the old xmax still give the old stamp, none of them has changed or gone.
	intact := now.Unchanged.Rows == old.Rows && now.Unchanged.Hash == old.Hash
	sameKeys := j.keyed && now.Rows == old.Rows && now.Keys == old.Keys
	d := source.Delta{
		Stamp:            now.Stamp,
		KeysLeft:         old.Rows > 0 && !intact && !sameKeys && now.Stamp != old.Stamp,
		Added:            now.Rows - now.Unchanged.Rows,
		Changed:          now.Recent,
		CheckpointUsable: j.xminUsable(old),
		KeyRange:         now.KeyRange,
		ChangedKeys:      now.RecentKeys,
		Last:             now.Last,
	}
	if d.CheckpointUsable && int64(len(now.CTIDs)) == now.Recent {
		d.RowIDs = now.CTIDs
	}
	switch {
	case now.Stamp == old.Stamp:
		d.Change = source.Same
	case old.Rows == 0 || intact:
		d.Change = source.Added
	case !j.keyed || !d.CheckpointUsable:
		d.Change = source.Unknown
	case sameKeys:
		d.Change = source.Updated
	case !j.steady || now.Recent == now.Rows:
		// An old row may have come in, or changed its values, which no xmin would find.
		d.Change = source.Unknown
	default:
		d.Change = source.KeysGone
	}
	return d
}

// xminUsable reports whether every row older than the window's xmin was there at its stamp.
// An attached partition brings old rows.
func (j judge) xminUsable(old batch.Window) bool {
	if old.Xmin == 0 || j.now.Xmax-old.Xmin >= batch.MaxXminAge {
		return false
	}
	return old.Pending == batch.PendingFirstLoad || old.Partitions == j.now.Partitions
}
