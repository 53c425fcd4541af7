package loader

import (
	"context"
	"fmt"
	"time"

	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
)

func applyJob(step batch.Step) string { return step.ID + "_apply" }

// finish runs the step's script, or joins the job that runs it, and records the outcome.
func (t *table) finish(ctx context.Context, waiting queue) error {
	step := *t.progress.Step
	job, err := t.Warehouse.Run(ctx, applyJob(step), step.Script)
	if err != nil {
		return failure.FromBigQuery(err)
	}
	if t.progress.Phase() == batch.PhaseMerging {
		// A job can fail after it has committed, so only the ledger says what happened.
		row, billed, err := t.findInLedger(ctx, step)
		if err != nil {
			return err
		}
		if row != nil {
			return t.recordMerge(ctx, *row, job, billed)
		}
	} else if job.Failure == nil {
		return t.commit(ctx, altered{})
	}
	return t.recordFailure(ctx, waiting, whyNotApplied(step, job), jobEnded)
}

func whyNotApplied(step batch.Step, job warehouse.Job) *failure.Error {
	if job.Failure != nil {
		return failure.FromJob(applyJob(step), job.Failure)
	}
	cause := fmt.Sprintf("job %s ended well, but the ledger does not record batch %d", applyJob(step), step.Receipts[0].Batch)
	return &failure.Error{Cause: cause, Remedy: batch.Reload}
}

// findInLedger returns the newest of the step's batches that the ledger records, or nil, and the bytes billed.
func (t *table) findInLedger(ctx context.Context, step batch.Step) (*ledgerRow, int64, error) {
	first := step.Receipts[0].Batch
	last := step.Receipts[len(step.Receipts)-1].Batch
	row, billed, err := t.newestInLedger(ctx, t.progress.Lineage, first, last)
	// A bucket that was restored uses batch numbers again.
	if row == nil || row.ManifestID != step.Receipts[row.Batch-first].ManifestID {
		return nil, billed, err
	}
	return row, billed, nil
}

func (t *table) recordMerge(ctx context.Context, row ledgerRow, job warehouse.Job, ledgerBilled int64) error {
	step := *t.progress.Step
	historyBilled, err := t.recordHistory(ctx, step.Dated)
	if err != nil {
		return failure.FromBigQuery(err)
	}
	t.judgeShortfalls(step, row.TableRows)
	err = t.commit(ctx, merged{
		target:      t.target,
		row:         row,
		bytesBilled: job.BytesBilled + ledgerBilled + historyBilled,
		committedAt: job.Ended,
		at:          time.Now().UTC(),
	})
	if err != nil {
		return err
	}
	t.backoff = nil
	t.alertLoss(ctx, step.Loss)
	for _, r := range t.progress.Receipts {
		if r.Gap {
			t.Log.WarnContext(ctx, "changes were skipped, and the table is copied afresh", logs.Event, logs.CaptureGap,
				"table", t.target, "batch", r.Batch)
		}
		if r.State == batch.Success {
			t.Log.InfoContext(ctx, "batch applied", logs.Event, logs.BatchApplied, "table", t.target, "batch", r.Batch,
				"rows", r.ShippedRows, "bytes_billed", r.BytesBilled, "lag_seconds", int64(time.Since(r.TakenAt).Seconds()))
		}
	}
	return nil
}
