package push

import (
	"context"

	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/pusher/internal/source/postgres/witness"
)

// mostWitnesses bounds the batches whose rows are read again after a restart. `batch_rows` bounds those rows.
const mostWitnesses = 20

// restored reports whether the server has lost transactions that were shipped.
// If it has restarted and shows no other sign, the newest batches' witnesses tell.
func (j *job) restored(ctx context.Context, table *scan.Table) (bool, error) {
	if j.forked(table.Snapshot.Moment) {
		return true, nil
	}
	previous := j.state.Previous
	if previous == nil || j.state.Heartbeat.Booted == table.Snapshot.Booted {
		return false, nil
	}
	var rows int64
	for number := previous.Batch; number > max(0, previous.Batch-mostWitnesses) && rows < j.Config.BatchRows; number-- {
		m, err := j.state.Manifest(ctx, j.Bucket, number)
		if err != nil || m == nil || m.Witness == nil || !table.CanTest(*m.Witness) {
			return false, err
		}
		contradicted, err := table.Contradicts(ctx, *m)
		if contradicted {
			j.Log.WarnContext(ctx, "the server was restored to an earlier time: shipping the table again", "table", j.entry.Name)
		}
		if contradicted || err != nil || m.Witness.AfterRestore {
			return contradicted, err
		}
		rows += witness.Rows(*m.Witness)
	}
	return false, nil
}
