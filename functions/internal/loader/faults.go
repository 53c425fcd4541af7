package loader

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
)

// retries is how often a failed batch is tried again before it is ERROR.
const retries = 3

// The retries of a batch that has failed for this cause share its rows out among statements.
const tooManyPartitions = "the rows lie in more partitions than BigQuery allows: give the table a new `target:`, with a longer unit in `partition_by`"

// fault is a failure that counts against a batch. Any other error ends the invocation and leaves no trace.
type fault struct {
	cause  string
	remedy batch.Remedy
	// busy marks a rate limit, which is waited out and not counted.
	busy bool
	// refused marks a statement that BigQuery will not run.
	refused bool
	// jobDone says that the step's script has run and changed nothing.
	jobDone bool
}

func (f *fault) Error() string { return f.cause }

// explain turns an error from BigQuery into a fault.
func explain(err error) error {
	if err == nil {
		return nil
	}
	trouble, message := warehouse.Explain(err)
	if check, cause, failed := bqsql.FailedCheck(message); failed {
		if check == bqsql.CheckLedger || check == bqsql.CheckTable {
			return &fault{cause: cause, remedy: batch.Reload}
		}
		return &fault{cause: cause, remedy: batch.Replace}
	}
	if strings.Contains(message, "Too many partitions") {
		return &fault{cause: tooManyPartitions, remedy: batch.Retry, refused: true}
	}
	switch trouble {
	case warehouse.Busy, warehouse.Down:
		return &fault{cause: "BigQuery: " + message, remedy: batch.Wait, busy: trouble == warehouse.Busy}
	case warehouse.Invalid:
		return &fault{cause: "BigQuery: " + withoutValues(message), remedy: batch.Retry, refused: true}
	default:
		return &fault{cause: "BigQuery: " + message, remedy: batch.Retry}
	}
}

// withoutValues keeps the start of a message, as BigQuery puts the value that it refuses after a colon or in quotes.
func withoutValues(message string) string {
	message = strings.TrimPrefix(message, "Query error: ")
	if end := strings.IndexAny(message, `:"'`); end >= 0 {
		return strings.TrimSpace(message[:end])
	}
	return message
}

// pause waits out the delay that earlier failures have earned.
func (t *table) pause(ctx context.Context) error {
	var wait time.Duration
	if f := t.progress.Failure; f != nil {
		delay := t.RetryDelay << min(f.Attempts-1, retries)
		wait = min(delay, time.Until(f.At.Add(delay)))
	}
	if t.busy > 0 {
		// Jitter spreads out the tables that met the same limit together.
		wait = max(wait, rand.N(t.RetryDelay<<min(t.busy, 5)+1))
	}
	return gax.Sleep(ctx, max(wait, 0))
}

// fail records a fault against the first waiting batch.
func (t *table) fail(ctx context.Context, waiting queue, f *fault) error {
	step := t.progress.Step
	conclude := t.release
	if step != nil && step.Script != "" && !f.jobDone {
		// The script may be running, so the claim must stand.
		conclude = t.save
	}
	if f.busy {
		t.busy++
		t.Log.WarnContext(ctx, "waiting out a rate limit", "table", t.target, "cause", f.cause)
		return conclude(ctx)
	}
	replaced := waiting.replacement()
	var receipt batch.Receipt
	if step != nil {
		receipt = step.Receipts[0]
		if f.remedy != batch.Wait {
			t.progress.OneByOneThrough = max(t.progress.OneByOneThrough, step.Receipts[len(step.Receipts)-1].Batch)
		}
	} else {
		receipt = t.drafts(waiting[:1], replaced)[0]
	}
	if len(waiting) > 0 {
		// A claim can outlive its manifest's upload. The new upload has now had its turn, and must not answer the failure again.
		receipt.Generation = waiting[0].generation
	}
	failure := &batch.Failure{
		Batch: receipt.Batch, Generation: receipt.Generation, Tried: max(receipt.Batch, replaced.batch),
		Attempts: t.attempt(), Cause: f.cause, Remedy: f.remedy, At: time.Now().UTC(),
	}
	failure.Final = failure.Attempts > retries
	t.progress.Failure = failure
	receipt.Attempts, receipt.Cause = failure.Attempts, f.cause
	unloadable := f.remedy == batch.Replace || (f.refused && replaced.forced)
	switch {
	case !failure.Final:
	case replaced.batch > 0 && unloadable && (f.jobDone || step == nil || step.Script == ""):
		t.progress.Abandoned, t.progress.Failure = receipt.Batch, nil
	default:
		receipt.State, receipt.Remedy, receipt.Next, receipt.FinishedAt = batch.Error, f.remedy, f.remedy.Advice(), failure.At
	}
	if err := conclude(ctx, receipt); err != nil {
		return err
	}
	if receipt.State == batch.Error {
		t.LogFailure(ctx, t.target, *failure)
	} else {
		t.Log.WarnContext(ctx, "attempt failed", "table", t.target, "batch", failure.Batch, "attempt", failure.Attempts, "cause", f.cause)
	}
	return nil
}

// attempt returns the number of the try that is under way.
func (t *table) attempt() int {
	if t.progress.Failure == nil {
		return 1
	}
	return t.progress.Failure.Attempts + 1
}

// LogFailure raises the alert for a table that waits behind an ERROR.
func (l *Loader) LogFailure(ctx context.Context, target string, f batch.Failure) {
	l.Log.ErrorContext(ctx, "batch failed", logs.Event, logs.BatchError,
		"table", target, "batch", f.Batch, "cause", f.Cause, "next", f.Remedy.Advice())
}
