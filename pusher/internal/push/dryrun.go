package push

import (
	"context"

	"waybill.invalid/pusher/internal/estimate"
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// dryRun is the committer that stores nothing, and leaves the change stream where it stands.
type dryRun struct{ pusher *Pusher }

func (dryRun) partsBucket() *store.Bucket { return nil }

func (dryRun) export(_ context.Context, _ *table, p plan.Plan) (source.Totals, error) {
	rows, keys := source.Count(p.Shipments, nil)
	return source.Totals{Rows: rows, Keys: keys}, nil
}

func (dryRun) exportWhole(ctx context.Context, t *table, probed *source.Totals) (source.Totals, error) {
	if probed != nil {
		return *probed, nil
	}
	return t.probe(ctx)
}

func (d dryRun) prepare(ctx context.Context, t *table, m batch.Manifest, read reading) error {
	planned := estimate.Batch{
		Manifest:  m,
		Rows:      read.rows,
		Divisions: read.divisions,
		BatchRows: d.pusher.Config.BatchRows,
		Previous:  t.state.Previous,
		HasMarks:  t.situation().hasMarks(),
	}
	cost, err := planned.Cost(ctx, t.work.source)
	if err != nil {
		return err
	}
	r := &t.result
	followsChanges := t.work.reading.more
	if !followsChanges {
		// An earlier attempt may have estimated the same batch.
		*r = Result{Table: r.Table, Target: r.Target, Outcome: r.Outcome}
	}
	r.Batches += cost.Batches
	r.Rows += read.rows
	r.Bytes += cost.Bytes
	r.Unfit += cost.Unfit
	r.Billed += cost.Billed
	return nil
}

func (dryRun) commit(_ context.Context, t *table, m *batch.Manifest) error {
	t.result.Outcome = Planned
	// A retirement has no rows to estimate.
	t.result.Batches = max(1, t.result.Batches)
	t.result.Windows += len(m.Windows.Shipped())
	return nil
}

func (dryRun) saveHeartbeat(context.Context, string, batch.Heartbeat) error { return nil }

func (d dryRun) openStream(ctx context.Context) (source.Stream, error) {
	stream, err := shipper(d).openStream(ctx)
	if err != nil {
		return nil, err
	}
	return readOnlyStream{stream}, nil
}

func (dryRun) await(context.Context, *table) error { return nil }

// readOnlyStream is a change stream that is left where it stands.
type readOnlyStream struct{ source.Stream }

func (readOnlyStream) Renew(context.Context) error {
	return problem.Wrap(source.ErrStreamLost, "a real push makes a new one and reloads its tables, which a dry run cannot estimate")
}

func (readOnlyStream) Confirm(context.Context, []batch.Offset) error { return nil }
