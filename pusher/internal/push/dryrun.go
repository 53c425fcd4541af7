package push

import (
	"context"

	"waybill.invalid/pusher/internal/estimate"
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// dryRun is the committer that writes nothing, in the bucket or in the source.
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

func (d dryRun) prepare(ctx context.Context, t *table, m batch.Manifest, rows int64) error {
	planned := estimate.Batch{
		Manifest:  m,
		Rows:      rows,
		BatchRows: d.pusher.Config.BatchRows,
		Previous:  t.state.Previous,
		HasMarks:  t.situation().hasMarks(),
	}
	cost, err := planned.Cost(ctx, t.work.source)
	if err != nil {
		return err
	}
	r := &t.result
	r.Batches = cost.Batches
	r.Rows = rows
	r.Bytes = cost.Bytes
	r.Unfit = cost.Unfit
	r.Billed = cost.Billed
	return nil
}

func (dryRun) commit(_ context.Context, t *table, m *batch.Manifest) error {
	t.result.Outcome = Planned
	t.result.Windows = len(m.Windows.Shipped())
	return nil
}

func (dryRun) saveHeartbeat(context.Context, string, batch.Heartbeat) error { return nil }

func (d dryRun) openChangeLog(ctx context.Context) (source.ChangeLog, error) {
	log, err := shipper(d).openChangeLog(ctx)
	if err != nil {
		return nil, err
	}
	return readOnlyLog{log}, nil
}

func (dryRun) await(context.Context, *table) error { return nil }

// readOnlyLog is a change log that is left where it stands.
type readOnlyLog struct{ source.ChangeLog }

func (readOnlyLog) Renew(context.Context) error { return source.ErrLogLost }

func (readOnlyLog) Confirm(context.Context, []batch.Offset) error { return nil }
