package plan

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/shared/batch"
)

// fixture ships the table t of a fake database to a replica, one plan at a time.
type fixture struct {
	*testing.T
	db      *sourcetest.Fake
	bucket  *sourcetest.Bucket
	entry   selection.Entry
	replica sourcetest.Replica
	// request is that of the next batch.
	request Request
}

func newFixture(t *testing.T, settings string, rows []sourcetest.Row) *fixture {
	f := &fixture{T: t, db: sourcetest.NewFake("shop"), bucket: sourcetest.NewBucket(t)}
	f.db.Create("t")
	sourcetest.Put(f.db, "t", rows...)
	f.entry = sourcetest.Entry(t, f.db.Engine(), "t", settings)
	f.request = Request{Pending: batch.PendingFirstLoad, BatchRows: 100, RecheckAllBelow: 1_000_000, RecheckEvery: time.Hour}
	f.startRun()
	return f
}

func (f *fixture) startRun() {
	f.request.RunStart = time.Now()
	f.request.LastRun = f.request.RunStart.Add(-config.TimerPeriod)
	f.request.First = true
	f.request.Held = nil
}

// ship plans one batch, and has the replica apply and verify it.
func (f *fixture) ship() (plan Plan, m batch.Manifest) {
	f.Helper()
	sourcetest.Must(f, f.db.Engine().WithSnapshot(f.Context(), f.entry, func(ctx context.Context, s source.Snapshot) error {
		table, err := s.Open(ctx, f.entry, nil)
		sourcetest.Must(f, err)
		plan, err = Make(ctx, table, f.request)
		sourcetest.Must(f, err)
		parts := f.bucket.NewParts()
		totals, err := table.Read(ctx, source.Export{Shipments: plan.Shipments, Sketch: plan.Sketch}, parts)
		sourcetest.Must(f, err)
		if rows, keys := source.Count(plan.Shipments, totals.Deltas); rows != totals.Rows || keys != totals.Keys {
			f.Fatalf("planned %d rows and %d keys, but read %d and %d", rows, keys, totals.Rows, totals.Keys)
		}
		outcome := plan.Outcome(totals.Deltas)
		m = batch.Manifest{
			ID:             "id",
			Lineage:        "lineage",
			Target:         parts.Ref.Target,
			Batch:          parts.Ref.Batch,
			TakenAt:        time.Now(),
			Deletes:        batch.Mark,
			Table:          table.Describe().Shape,
			Parts:          parts.Stored(),
			ShippedRows:    totals.Rows,
			Windows:        outcome.Windows,
			ExtraScanSpans: outcome.ExtraScanSpans,
			Repair:         outcome.Repair,
			NoRowsLost:     outcome.ForcedIntact,
			Sketch:         plan.Sketch,
		}
		return m.Validate()
	}))
	sourcetest.Must(f, f.replica.Apply(m, f.bucket.Records(f, m.Table, m.Parts)))
	f.request.Windows = m.Windows
	f.request.Held = plan.Held
	f.request.First = false
	return plan, m
}

// run ships batches until no more is waiting, and returns them.
func (f *fixture) run() []batch.Manifest {
	f.Helper()
	f.startRun()
	var batches []batch.Manifest
	for len(batches) < 1000 {
		plan, m := f.ship()
		batches = append(batches, m)
		if !plan.More {
			return batches
		}
	}
	f.Fatal("the run does not end")
	return nil
}

func (f *fixture) wantCopied() {
	f.Helper()
	if diff := cmp.Diff(f.db.Rows("t"), f.replica.Rows()); diff != "" {
		f.Fatalf("rows (-source +replica):\n%s", diff)
	}
}
