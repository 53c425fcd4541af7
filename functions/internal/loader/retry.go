package loader

import (
	"context"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
)

// retries is how often a failed batch is tried again before it is ERROR.
const retries = 3

// pause waits out the delay that earlier failures have earned.
func (t *table) pause(ctx context.Context) error {
	var wait time.Duration
	if f := t.progress.Failure; f != nil {
		// This delay comes from the stored failure, so that every invocation keeps to it.
		delay := t.RetryDelay << min(f.Attempts-1, retries)
		wait = min(delay, time.Until(f.At.Add(delay)))
	}
	if t.backoff != nil {
		wait = max(wait, t.backoff.Pause())
	}
	return gax.Sleep(ctx, max(wait, 0))
}

// recordFailure stores a failure against the first waiting batch.
func (t *table) recordFailure(ctx context.Context, waiting queue, cause *failure.Error, job jobState) error {
	if cause.Code == batch.CauseRateLimit {
		return t.recordRateLimit(ctx, cause, job)
	}
	failed := attemptFailed{cause: cause, job: job, replaced: waiting.replacement(), at: time.Now().UTC()}
	if t.progress.Phase() == batch.PhaseIdle {
		failed.draft = t.draft(waiting[0], failed.replaced)
	} else {
		failed.draft = t.progress.Step.Receipts[0]
	}
	if len(waiting) > 0 {
		// A claim can outlive its manifest's upload. The new upload has now had its turn, and must not answer the failure again.
		failed.draft.Generation = waiting[0].generation
	}
	attempt := attemptNumber(t.progress)
	if err := t.commit(ctx, failed); err != nil {
		return err
	}
	if blocked := t.progress.Blocked(); blocked != nil {
		logs.AlertFailure(ctx, t.Log, t.target, *blocked)
	} else {
		t.Log.WarnContext(ctx, "attempt failed", "table", t.target, "batch", failed.draft.Batch, "attempt", attempt, "cause", cause.Cause)
	}
	return nil
}

func (t *table) recordRateLimit(ctx context.Context, cause *failure.Error, job jobState) error {
	if t.backoff == nil && t.RetryDelay > 0 {
		// Its jitter spreads out the tables that met the same limit together.
		t.backoff = &gax.Backoff{Initial: 2 * t.RetryDelay, Max: 32 * t.RetryDelay}
	}
	t.Log.WarnContext(ctx, "waiting out a rate limit", "table", t.target, "cause", cause.Cause)
	return t.commit(ctx, rateLimited{job})
}

// unblock lets a blocked table go on if its failure has been answered. The next commit stores that.
func (t *table) unblock(ctx context.Context) (bool, error) {
	answered, err := t.isAnswered(ctx, *t.progress.Blocked())
	if err != nil || !answered {
		return false, err
	}
	t.read = nil
	t.progress, err = next(t.progress, failureAnswered{})
	return true, err
}
