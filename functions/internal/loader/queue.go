package loader

import (
	"slices"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Limits on what one step takes, which bound its memory, its jobs and the length of its SQL.
const (
	maxStepBatches = 500
	maxStepWindows = 250_000
	maxStepShipped = batch.MaxWindows
	maxStepBytes   = 4 << 30
)

// entry is a batch that waits.
type entry struct {
	batch.Manifest
	generation int64
	// invalid is why the manifest cannot be used. It then holds only its target and number.
	invalid error
	// distant marks a replacement that lies beyond the batches read ahead. It takes no part in this step.
	distant bool
}

// queue holds the next batches after the applied one, without a gap, and then any distant replacements.
type queue []entry

// size counts the things of which a manifest has many.
func (e entry) size() int {
	return len(e.Windows) + len(e.ExtraScanSpans) + len(e.Parts) + len(e.Table.Columns)
}

// full reports whether the queue holds all that one step could take.
func (q queue) full() bool {
	held := 0
	for _, e := range q {
		held += e.size()
	}
	return len(q) >= maxStepBatches || held > maxStepWindows
}

// firstStep drops the batches that were read after the queue was full. Whoever
// carries out a step must see the same batches as the invocation that claimed it.
func (q queue) firstStep() queue {
	held := 0
	for i, e := range q {
		if i == maxStepBatches || held > maxStepWindows {
			return q[:i]
		}
		held += e.size()
	}
	return q
}

// due reports whether there is a batch that may not wait any longer.
// A full queue gains nothing by waiting, and may hide such a batch behind it.
func (q queue) due(progress batch.Progress, now time.Time) bool {
	return q.full() || slices.ContainsFunc(q, func(e entry) bool {
		return progress.Failure != nil || !now.Before(progress.AppliedAt.Add(e.MergeEvery.Duration()))
	})
}

// replacement sums up the batches that stand in for the first one.
type replacement struct {
	batch                     int64
	rebase, forced, recovered bool
}

func (q queue) replacement() replacement {
	r := replacement{recovered: true}
	for _, e := range q {
		if e.Replaces > 0 && e.Replaces <= q[0].Batch && q[0].Batch < e.Batch {
			r = replacement{e.Batch, r.rebase || e.AcceptTable, r.forced || e.ByOperator, r.recovered && e.NoRowsLost}
		}
	}
	return r
}

// rebases reports whether the first batch may take the final table as it stands.
func (q queue) rebases() bool { return q[0].AcceptTable || q.replacement().rebase }

// together returns the batches, from the first, that one load and one merge can take.
// matchesByKey says whether stored rows can be found by their key.
func (q queue) together(matchesByKey bool) queue {
	first, replaced := q[0], q.replacement().batch
	parts, shipped, bytes := len(first.Parts), len(first.Windows.Shipped()), first.Bytes()
	n := 1
	for ; n < len(q); n++ {
		e := q[n]
		parts, shipped, bytes = parts+len(e.Parts), shipped+len(e.Windows.Shipped()), bytes+e.Bytes()
		startsAfresh := e.Replaces > 0 || e.AcceptTable || e.LayoutChanged || e.Repair || e.DropMarked || e.Sketch != nil || e.History != nil || first.History != nil
		alike := e.Lineage == first.Lineage && e.Deletes == first.Deletes && e.Table.SameRecords(first.Table)
		if e.invalid != nil || e.distant || e.CheckCounts() != nil || startsAfresh || !alike || (!matchesByKey && !e.OnlyAdds()) ||
			parts > record.MaxParts || shipped > maxStepShipped || bytes > maxStepBytes {
			break
		}
	}
	if replaced > 0 {
		return q[:n]
	}
	return q[:n].provable()
}

// provable drops batches from the end until the last one's stamps can vouch for every window written.
func (q queue) provable() queue {
	for len(q) > 1 && slices.ContainsFunc(q.proof(), func(w batch.Window) bool {
		return w.CountStale || w.Pending == batch.PendingFirstLoad || w.Pending == batch.PendingRepair
	}) {
		q = q[:len(q)-1]
	}
	return q
}

// written returns the spans that the batches hold something of.
func (q queue) written() []batch.Span {
	var spans []batch.Span
	for _, e := range q {
		spans = append(spans, e.Written()...)
	}
	return batch.Union(spans)
}

// unsent sums up what the batches' records leave to be filled in.
func (q queue) unsent() batch.Unsent {
	var all batch.Unsent
	for _, e := range q {
		if e.Changes != nil && e.Changes.Unsent != nil {
			all.Columns = append(all.Columns, e.Changes.Unsent.Columns...)
			all.Moves += e.Changes.Unsent.Moves
		}
	}
	slices.Sort(all.Columns)
	all.Columns = slices.Compact(all.Columns)
	return all
}

// proof returns the windows to verify, as the last batch stamps them.
func (q queue) proof() batch.Windows {
	var shipped []batch.Span
	for _, e := range q {
		shipped = batch.Union(append(shipped, e.Windows.Shipped().Spans()...))
	}
	return q[len(q)-1].Windows.Where(func(w batch.Window) bool { return w.OverlapsAny(shipped) })
}

// unmarked returns how many unmarked rows the batch leaves in the table, or nil if some window's stamp may not hold.
func (e entry) unmarked() *int64 {
	if slices.ContainsFunc(e.Windows, func(w batch.Window) bool { return w.Pending != "" || w.CountStale || w.Truncated }) {
		return nil
	}
	return new(e.Windows.Rows())
}
