package loader

import (
	"context"
	"errors"
	"slices"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/store"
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
	// distant marks a batch too far back in the queue for this step. Its windows and parts are not kept.
	distant bool
}

// queue holds the batches after the applied one, without a gap.
type queue []entry

func (t *table) readEntry(ctx context.Context, number int64) (entry, error) {
	m, generation, err := t.Bucket.Manifest(ctx, batch.Ref{Target: t.target, Batch: number})
	if errors.Is(err, store.ErrInvalid) {
		return entry{Manifest: batch.Manifest{Target: t.target, Batch: number}, generation: generation, invalid: err}, nil
	}
	return entry{Manifest: m, generation: generation}, err
}

// readQueue reads each manifest once for as long as all goes well, so that a
// backlog that takes a step for each batch does not cost its square in reads.
func (t *table) readQueue(ctx context.Context) (queue, error) {
	known := map[int64]entry{}
	if t.progress.Failure == nil {
		for _, e := range t.read {
			known[e.Batch] = e
		}
	}
	t.read = nil
	for number, held := t.progress.Applied+1, 0; ; number++ {
		near := len(t.read) < maxStepBatches && held <= maxStepWindows
		e, found := known[number]
		if !found || (near && e.distant) {
			var err error
			if e, err = t.readEntry(ctx, number); err != nil || e.generation == store.Absent {
				return t.read, err
			}
		}
		if !near {
			e.Windows, e.Reach, e.Changes, e.Sketch, e.Parts = nil, nil, nil, nil, nil
			e.Table, e.Origin, e.distant = schema.Table{}, batch.Origin{}, true
		}
		held += len(e.Windows) + len(e.Reach) + len(e.Parts) + len(e.Table.Columns)
		t.read = append(t.read, e)
	}
}

// answers reports whether the failed manifest was uploaded again, or a replacement has come.
func (q queue) answers(f batch.Failure) bool {
	return slices.ContainsFunc(q, func(e entry) bool { return f.AnsweredBy(e.Batch, e.generation, &e.Manifest) })
}

// due reports whether there is a batch that may not wait any longer.
func (q queue) due(progress batch.Progress, now time.Time) bool {
	return slices.ContainsFunc(q, func(e entry) bool {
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
			r = replacement{e.Batch, r.rebase || e.Rebase, r.forced || e.Forced, r.recovered && e.Recovered}
		}
	}
	return r
}

// rebases reports whether the first batch may take the final table as it stands.
func (q queue) rebases() bool { return q[0].Rebase || q.replacement().rebase }

// together returns the batches, from the first, that one load and one merge can take.
// matchesByKey says whether stored rows can be found by their key.
func (q queue) together(matchesByKey bool) queue {
	first, replaced := q[0], q.replacement().batch
	parts, shipped, bytes := len(first.Parts), len(first.Windows.Shipped()), first.Bytes()
	n := 1
	for ; n < len(q); n++ {
		e := q[n]
		parts, shipped, bytes = parts+len(e.Parts), shipped+len(e.Windows.Shipped()), bytes+e.Bytes()
		startsAfresh := e.Replaces > 0 || e.Rebase || e.Relaid || e.Mend || e.DropMarked || e.Sketch != nil || e.History != nil || first.History != nil
		alike := e.Lineage == first.Lineage && e.Deletes == first.Deletes && e.Table.SameRecords(first.Table)
		if e.invalid != nil || e.distant || e.CheckCounts() != nil || startsAfresh || !alike || (!matchesByKey && !e.onlyAdds()) ||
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
		return w.Exposed || w.Owed == batch.OwedFirst || w.Owed == batch.OwedRepair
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

// proof returns the windows to verify, as the last batch stamps them.
func (q queue) proof() batch.Windows {
	var shipped []batch.Span
	for _, e := range q {
		shipped = batch.Union(append(shipped, e.Windows.Shipped().Spans()...))
	}
	return q[len(q)-1].Windows.Where(func(w batch.Window) bool { return w.OverlapsAny(shipped) })
}

func (e entry) onlyAdds() bool {
	if len(e.Reach) > 0 || e.Mend || e.Refills {
		return false
	}
	if e.Changes != nil {
		// Beside changes, a window is sent only to be counted.
		return e.Changes.OnlyAdds && len(e.Changes.Truncations) == 0
	}
	return !slices.ContainsFunc(e.Windows.Shipped(), func(w batch.Window) bool { return w.Sent != batch.SentAdded })
}
