package push

import (
	"context"
	"errors"
	"fmt"

	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// shipper is the committer of a real run.
type shipper struct{ pusher *Pusher }

func (s shipper) partsBucket() *store.Bucket { return s.pusher.Bucket }

// export also checks that the server has sent as many rows as the stamps count.
func (s shipper) export(ctx context.Context, t *table, p plan.Plan) (source.Totals, error) {
	expected, _ := source.Count(p.Shipments, nil)
	s.pusher.Meter.Expect(t.entry.Target, expected+p.Later)
	var err error
	t.keyProof, err = t.work.source.CheckShippedKeys(ctx, p.Shipments, t.keyProof)
	if err != nil {
		return source.Totals{}, err
	}
	export := source.Export{Shipments: p.Shipments, Sketch: p.Sketch, Truncated: t.work.intent.origin.Truncated}
	totals, err := t.work.source.Read(ctx, export, t.parts())
	if err != nil {
		return source.Totals{}, err
	}
	rows, keys := source.Count(p.Shipments, totals.Deltas)
	if totals.Rows != rows || totals.Keys != keys {
		return source.Totals{}, fmt.Errorf("%w: %d rows were counted but %d read: a partition was attached meanwhile, or `where:` gives different answers",
			source.ErrInterrupted, rows+keys, totals.Rows+totals.Keys)
	}
	return totals, nil
}

func (s shipper) exportWhole(ctx context.Context, t *table, probed *source.Totals) (source.Totals, error) {
	if probed != nil {
		s.pusher.Meter.Expect(t.entry.Target, probed.Rows)
	}
	if err := t.work.source.CheckKey(ctx); err != nil {
		return source.Totals{}, err
	}
	return t.work.source.ReadAll(ctx, t.parts())
}

// prepare keeps a commit that a crash could undo out of BigQuery.
func (shipper) prepare(ctx context.Context, t *table, _ batch.Manifest, _ reading) error {
	return t.work.source.AwaitDurable(ctx)
}

// commit stores the manifest, which starts the load, so every part must already be stored.
func (s shipper) commit(ctx context.Context, t *table, m *batch.Manifest) error {
	bucket := s.pusher.Bucket
	if err := t.state.FillGaps(ctx, bucket); err != nil {
		return err
	}
	generation, err := store.Save(ctx, bucket, t.nextRef().Manifest(), store.Absent, m)
	if err != nil {
		refused := errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrTooLarge)
		if !refused {
			// The manifest may yet be there, and need its parts, so they are not discarded.
			t.work.parts = nil
		}
		return err
	}
	t.state.Last = m.Batch
	t.state.Previous = m
	t.state.Missing = nil
	failure := t.backlog.Failure
	if failure != nil && failure.AnsweredBy(m.Batch, generation, m) {
		t.backlog.Failure = nil
		t.backlog.Answered = failure
	}

	rows := t.work.reading.rows
	r := &t.result
	r.Outcome = Shipped
	r.Batches++
	r.Windows += len(m.Windows.Shipped())
	r.Rows += rows
	r.Bytes += m.Bytes()
	r.Unfit += m.Unfit
	s.pusher.Log.InfoContext(ctx, "batch shipped", "table", t.entry.Name, "batch", m.Batch, "rows", rows, "bytes", m.Bytes(),
		"windows_left", len(m.Windows.Pending()))
	return nil
}

func (s shipper) saveHeartbeat(ctx context.Context, target string, beat batch.Heartbeat) error {
	return state.SaveHeartbeat(ctx, s.pusher.Bucket, target, beat)
}

func (s shipper) openStream(ctx context.Context) (source.Stream, error) {
	return s.pusher.Engine.OpenStream(ctx, s.pusher.Bucket.Name())
}

func (s shipper) await(ctx context.Context, t *table) error {
	if t.backlog.Failure != nil {
		return state.BlockedError{Failure: *t.backlog.Failure}
	}
	// A later turn may have loaded a state in which this run's batches are already applied.
	outstanding := t.result.Outcome == Shipped || t.state.Last > t.state.Progress.Applied
	if t.visit.asked.Wait == 0 || !outstanding {
		return nil
	}
	t.result.Outcome = Verified
	err := state.Await(ctx, s.pusher.Bucket, batch.Ref{Target: t.state.Target, Batch: t.state.Last}, t.backlog.Answered)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
