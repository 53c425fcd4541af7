package loader

import (
	"context"

	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
)

// lossOf returns what is lost with the given parts of replaced batches, the last of which is e.
// Nothing is if the source still had their rows, or if its deletes are to be applied anyway.
func lossOf(e entry, replaced replacement, lost []batch.Part) *batch.Loss {
	loss := batch.Loss{Batch: e.Batch}
	for _, p := range lost {
		loss.Rows += p.Records - p.Keys
	}
	if loss.Rows == 0 || replaced.noRowsLost || e.Deletes == batch.Apply {
		return nil
	}
	return &loss
}

func (t *table) alertLoss(ctx context.Context, loss *batch.Loss) {
	if loss != nil {
		logs.AlertLoss(ctx, t.Log, t.target, loss.Alert())
	}
}

// alertRemovals raises the alert for the removals that this invocation has found and stored.
func (t *table) alertRemovals(ctx context.Context) {
	for _, r := range t.progress.Removals {
		if r.FoundAt.After(t.lastRemoval) {
			logs.AlertLoss(ctx, t.Log, t.target, r.Alert())
		}
	}
	t.lastRemoval = t.progress.LastRemoval()
}
