package loader

import (
	"slices"
	"time"

	"waybill.invalid/functions/internal/bqsql"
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

func (q queue) last() entry { return q[len(q)-1] }

// size counts the things of which a manifest has many.
func (e entry) size() int {
	return len(e.Windows) + len(e.ExtraScanSpans) + len(e.Parts) + len(e.Table.Columns)
}

// full reports whether the queue holds all that one step could take.
func (q queue) full() bool {
	size := 0
	for _, e := range q {
		size += e.size()
	}
	return len(q) >= maxStepBatches || size > maxStepWindows
}

// firstStep drops the batches that were read after the queue was full. Whoever
// carries out a step must see the same batches as the invocation that claimed it.
func (q queue) firstStep() queue {
	size := 0
	for i, e := range q {
		if i == maxStepBatches || size > maxStepWindows {
			return q[:i]
		}
		size += e.size()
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
	// by is the newest of them, or 0 if there is none.
	by int64
	// These are as in batch.Manifest. The first two hold if they hold of any, and noRowsLost if it holds of all.
	acceptTable, byOperator, noRowsLost bool
}

func (r replacement) exists() bool { return r.by > 0 }

func (q queue) replacement() replacement {
	r := replacement{noRowsLost: true}
	for _, e := range q {
		if e.Replaces > 0 && e.Replaces <= q[0].Batch && q[0].Batch < e.Batch {
			r.by = e.Batch
			r.acceptTable = r.acceptTable || e.AcceptTable
			r.byOperator = r.byOperator || e.ByOperator
			r.noRowsLost = r.noRowsLost && e.NoRowsLost
		}
	}
	return r
}

// acceptsTable reports whether the first batch may take the final table as it stands.
func (q queue) acceptsTable() bool { return q[0].AcceptTable || q.replacement().acceptTable }

// mergeable returns the batches, from the first, that one load and one merge can take.
// matchesByKey says whether stored rows can be found by their key.
func (q queue) mergeable(matchesByKey bool) queue {
	var (
		parts, shipped int
		bytes          int64
	)
	batches := q
	for i, e := range q {
		parts += len(e.Parts)
		shipped += len(e.Windows.Shipped())
		bytes += e.Bytes()
		fits := parts <= record.MaxParts && shipped <= maxStepShipped && bytes <= maxStepBytes
		joins := fits && e.canFollow(q[0]) && (matchesByKey || e.OnlyAdds())
		if i > 0 && !joins {
			batches = q[:i]
			break
		}
	}
	if q.replacement().exists() {
		// Replaced batches are not verified.
		return batches
	}
	return batches.provable()
}

// canFollow reports whether e may be in a step that starts with first.
func (e entry) canFollow(first entry) bool {
	switch {
	case e.invalid != nil || e.distant || e.CheckCounts() != nil:
		return false
	case e.Replaces > 0 || e.AcceptTable || e.LayoutChanged || e.Repair || e.DropMarked || e.Sketch != nil:
		// These act on the table as the previous batch leaves it.
		return false
	case e.History != nil || first.History != nil:
		// Each snapshot has its own dated copy.
		return false
	default:
		return e.Lineage == first.Lineage && e.Deletes == first.Deletes && e.Table.SameRecords(first.Table)
	}
}

// claimedBy returns a step's batches, and reports whether they are as they were at the claim.
func (q queue) claimedBy(step batch.Step) (queue, bool) {
	batches := q[:min(len(q), len(step.Receipts))]
	replaced := q.replacement()
	unchanged := slices.EqualFunc(batches, step.Receipts, func(e entry, r batch.Receipt) bool {
		return e.generation == r.Generation && r.ReplacedBy == replaced.by
	})
	return batches, unchanged
}

// provable drops batches from the end until the last one's stamps can vouch for every window written.
func (q queue) provable() queue {
	unproven := func(w batch.Window) bool {
		return w.CountStale || w.Pending == batch.PendingFirstLoad || w.Pending == batch.PendingRepair
	}
	for len(q) > 1 && slices.ContainsFunc(q.windowsToVerify(), unproven) {
		q = q[:len(q)-1]
	}
	return q
}

func (q queue) parts() []batch.Part {
	var parts []batch.Part
	for _, e := range q {
		parts = append(parts, e.Parts...)
	}
	return parts
}

// listings returns the spans in which the batches name every key. A truncation names none, anywhere.
func (q queue) listings() []bqsql.Listing {
	var all []bqsql.Listing
	for _, e := range q {
		listed := e.Windows.Where(func(w batch.Window) bool { return w.Content.Lists() })
		for _, span := range batch.Union(listed.Spans()) {
			all = append(all, bqsql.Listing{Span: span, Batch: e.Batch})
		}
		if e.Changes == nil {
			continue
		}
		for _, number := range e.Changes.Truncations {
			for _, span := range batch.Everything(e.Table) {
				all = append(all, bqsql.Listing{Span: span, Batch: e.Batch, Number: number})
			}
		}
	}
	return all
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

// windowsToVerify returns every window that the batches ship, as the last batch stamps them.
func (q queue) windowsToVerify() batch.Windows {
	var shipped []batch.Span
	for _, e := range q {
		shipped = batch.Union(append(shipped, e.Windows.Shipped().Spans()...))
	}
	return q.last().Windows.Where(func(w batch.Window) bool { return w.OverlapsAny(shipped) })
}

// unmarkedRows returns how many unmarked rows the batch leaves in the table, or nil if some window's stamp may not hold.
func (e entry) unmarkedRows() *int64 {
	if slices.ContainsFunc(e.Windows, func(w batch.Window) bool { return w.Pending != "" || w.CountStale || w.Truncated }) {
		return nil
	}
	return new(e.Windows.Rows())
}
