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
	if loss.Rows == 0 || replaced.recovered || e.Deletes == batch.Apply {
		return nil
	}
	return &loss
}

func (t *table) addLoss(loss *batch.Loss) {
	if loss == nil {
		return
	}
	total := *loss
	if t.progress.Loss != nil {
		total.Rows += t.progress.Loss.Rows
	}
	t.progress.Loss = &total
}

func (t *table) logLoss(ctx context.Context, loss *batch.Loss) {
	if loss != nil {
		t.LogLoss(ctx, t.target, loss.Alert())
	}
}

// logRemovals raises the alert for the removals that this invocation has found and stored.
func (t *table) logRemovals(ctx context.Context) {
	for _, r := range t.progress.Removals {
		if r.FoundAt.After(t.lastRemoval) {
			t.LogLoss(ctx, t.target, r.Alert())
		}
	}
	t.lastRemoval = t.progress.LastRemoval()
}

// LogLoss raises the alert for rows that may be lost.
func (l *Loader) LogLoss(ctx context.Context, target string, loss batch.Alert) {
	l.Log.ErrorContext(ctx, "rows may be lost", logs.Event, logs.RowsLost,
		"table", target, "batch", loss.Batch, "rows", loss.Rows, "cause", loss.Cause, "next", loss.Next)
}
