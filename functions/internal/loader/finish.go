package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
)

func applyJob(step *batch.Step) string { return step.ID + "_apply" }

// finish runs the step's script, or joins the job that runs it, and records the outcome.
func (t *table) finish(ctx context.Context) error {
	step := t.progress.Step
	job, err := t.Warehouse.Run(ctx, applyJob(step), step.Script)
	if err != nil {
		return explain(err)
	}
	if step.Alters != "" {
		if job.Failure != nil {
			return ended(job.Failure, applyJob(step))
		}
		t.setLayout(step.Alters, *step.ColumnMap)
		return t.release(ctx)
	}
	// A job can fail after it has committed, so only the ledger says what happened.
	first, last := step.Receipts[0], step.Receipts[len(step.Receipts)-1]
	newest, billed, err := t.newestInLedger(ctx, t.progress.Lineage, first.Batch, last.Batch)
	switch {
	case err != nil:
		return err
	case newest != nil && newest.ManifestID == step.Receipts[newest.Batch-first.Batch].ManifestID:
		return t.succeed(ctx, *newest, job.Ended, job.BytesBilled+billed)
	case job.Failure != nil:
		return ended(job.Failure, applyJob(step))
	default:
		return &fault{cause: fmt.Sprintf("job %s ended well, but the ledger does not record batch %d", applyJob(step), first.Batch),
			remedy: batch.Reload, jobDone: true}
	}
}

func (t *table) succeed(ctx context.Context, newest ledgerRow, committed time.Time, billed int64) error {
	step := t.progress.Step
	counting, err := t.recordHistory(ctx, step.Dated)
	if err != nil {
		return explain(err)
	}
	receipts := slices.Clone(step.Receipts[:newest.Batch-step.Receipts[0].Batch+1])
	last := &receipts[len(receipts)-1]
	last.BytesBilled += billed + counting
	t.advanceTo(newest)
	t.progress.IntactAt = committed
	t.afterReloadStep(*step)
	t.addLoss(step.Loss)
	t.progress.BytesBilled += last.BytesBilled
	for i, r := range receipts {
		r.TableRows = newest.TableRows
		receipts[i] = concluded(r)
		t.progress.Unfit += r.Unfit
	}
	if last.State == batch.Success {
		if !last.Through.IsZero() {
			t.progress.Through = last.Through
		}
		t.noteFilled(step.Columns)
	}
	if err := t.release(ctx, receipts...); err != nil {
		return err
	}
	t.busy = 0
	t.logLoss(ctx, step.Loss)
	for _, r := range receipts {
		if r.Gap {
			t.Log.WarnContext(ctx, "changes were skipped, and the table is copied afresh", logs.Event, logs.CaptureGap, "table", t.target, "batch", r.Batch)
		}
		if r.State == batch.Success {
			t.Log.InfoContext(ctx, "batch applied", logs.Event, logs.BatchApplied, "table", t.target, "batch", r.Batch,
				"rows", r.ShippedRows, "bytes_billed", r.BytesBilled, "lag_seconds", int64(time.Since(r.TakenAt).Seconds()))
		}
	}
	return nil
}

// noteFilled records that the final table's first columns, those of the batch, have been written.
func (t *table) noteFilled(columns int) {
	placed := t.progress.ColumnMaps[t.target].Columns
	for i := range placed[:columns] {
		placed[i].Filled, placed[i].CopyFrom = true, ""
	}
}

// ended explains the failure of a job that is done.
func ended(failure error, id string) error {
	var f *fault
	if errors.As(explain(failure), &f) {
		f.jobDone = true
		f.cause += " (job " + id + ")"
	}
	return f
}
