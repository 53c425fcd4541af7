package sourcetest

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/sketch"
	"waybill.invalid/shared/store"
)

// Replica is a final table in memory. Like the function, it looks for a key only where a manifest says to,
// and holds each shipped window to its stamp, so a batch that says too little doubles a row or fails.
type Replica struct {
	// Stored holds the unmarked rows.
	Stored []Record
	// Marked holds the rows that have left, in order.
	Marked []Row
}

// Rows returns the unmarked rows, in order.
func (r *Replica) Rows() []Row {
	var rows []Row
	for _, stored := range r.Stored {
		rows = append(rows, stored.Row)
	}
	slices.SortStableFunc(rows, byID)
	return rows
}

// Apply merges a batch, and verifies it.
func (r *Replica) Apply(m batch.Manifest, records []Record) error {
	identity := func(row Row) Row {
		if len(m.Table.Key) > 0 {
			return Row{ID: row.ID}
		}
		return row
	}
	scanned := slices.Concat(m.Written(), m.ExtraScanSpans)
	named := map[Row]bool{}
	for _, rec := range records {
		named[identity(rec.Row)] = true
		if rec.Op == record.Keep {
			continue
		}
		matches := func(stored Record) bool {
			return identity(stored.Row) == identity(rec.Row) && stored.In(m.Table, scanned...)
		}
		switch {
		case m.OnlyAdds():
		case rec.Op == record.Delete || rec.Op == record.Refill:
			r.mark(matches)
		default:
			r.Stored = slices.DeleteFunc(r.Stored, matches)
		}
		if rec.Op != record.Delete {
			r.Stored = append(r.Stored, rec)
		}
	}

	listed := m.Windows.Where(func(w batch.Window) bool { return w.Content.Lists() }).Spans()
	r.mark(func(stored Record) bool { return stored.In(m.Table, listed...) && !named[identity(stored.Row)] })
	if m.Sketch != nil {
		sketched := m.Windows.Where(func(w batch.Window) bool { return w.Content == batch.SketchedKeys }).Spans()
		inDoubt := func(stored Record) bool { return stored.In(m.Table, sketched...) && !named[identity(stored.Row)] }
		if err := r.markUnsketched(m.Sketch, inDoubt); err != nil {
			return err
		}
	}
	return r.verify(m)
}

func (r *Replica) mark(left func(Record) bool) {
	r.Stored = slices.DeleteFunc(r.Stored, func(stored Record) bool {
		if left(stored) {
			r.Marked = append(r.Marked, stored.Row)
		}
		return left(stored)
	})
}

func (r *Replica) markUnsketched(remaining *sketch.Sketch, inDoubt func(Record) bool) error {
	all := sketch.New(remaining.Capacity)
	for _, stored := range r.Stored {
		if inDoubt(stored) {
			all.Add(keyHash(stored.ID))
		}
	}
	left, decoded := all.Without(remaining)
	if !decoded {
		return errors.New("the sketch does not tell which keys have left")
	}
	r.mark(func(stored Record) bool { return inDoubt(stored) && slices.Contains(left, keyHash(stored.ID)) })
	return nil
}

func (r *Replica) verify(m batch.Manifest) error {
	for _, w := range m.Windows.Shipped() {
		var rows, versions int64
		for _, stored := range r.Stored {
			if stored.In(m.Table, w.Span) {
				rows++
				versions += stored.Version
			}
		}
		if rows != w.Rows || versions != w.Versions {
			return fmt.Errorf("batch %d, window %s (%s): %d rows with versions %d, want %d with %d",
				m.Batch, w.Describe(m.Table.Axis()), w.Content, rows, versions, w.Rows, w.Versions)
		}
	}
	return nil
}

// CatchUp applies a target's waiting batches, but for those that a later one replaces.
// It stores their receipts and the progress, and returns their manifests.
func (r *Replica) CatchUp(t testing.TB, bucket *Bucket, target string) []batch.Manifest {
	t.Helper()
	ctx := t.Context()
	progress, generation, err := store.Get[batch.Progress](ctx, bucket.Bucket, batch.ProgressName(target))
	Must(t, err)
	var waiting []batch.Manifest
	first := 0
	for {
		m, found, err := bucket.Manifest(ctx, batch.Ref{Target: target, Batch: progress.Applied + int64(len(waiting)) + 1})
		if found == store.Absent {
			Must(t, err)
			break
		}
		if m.Replaces > 0 {
			first = len(waiting)
		}
		waiting = append(waiting, m)
	}
	for _, m := range waiting[first:] {
		Must(t, r.Apply(m, bucket.Records(t, m.Table, m.Parts)))
		receipt := batch.Receipt{Version: batch.Version, Target: target, Batch: m.Batch, State: batch.Success}
		_, err := store.Save(ctx, bucket.Bucket, batch.Ref{Target: target, Batch: m.Batch}.Receipt(), store.Absent, receipt)
		Must(t, err)
		progress = batch.Progress{
			Version:  batch.Version,
			Lineage:  m.Lineage,
			Applied:  m.Batch,
			Ledgered: m.Batch,
			Rows:     int64(len(r.Stored) + len(r.Marked)),
			Marked:   int64(len(r.Marked)),
		}
	}
	if len(waiting) > 0 {
		_, err = store.Save(ctx, bucket.Bucket, batch.ProgressName(target), generation, progress)
		Must(t, err)
	}
	return waiting
}
