// Package loader applies a table's waiting batches, in order.
//
// Two merges that only insert do not conflict in BigQuery, so exclusion is
// kept in the bucket. A step is claimed by swapping the table's progress, and
// its script is stored there before it is submitted, under an ID that the claim
// fixes. Anyone may carry out a claimed step, and the next is claimed only when
// that job is done. So events may come twice, together or late, and the
// function may die at any line.
//
// transition.go has every way in which a table's phase changes. The other files do the I/O.
package loader

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// parallelCalls bounds the calls to the bucket that one invocation has under way.
const parallelCalls = 16

// Loader is one deployment's loader.
type Loader struct {
	Bucket    *store.Bucket
	Warehouse *warehouse.Warehouse
	Log       *slog.Logger
	// RetryDelay is the pause before the first retry. It doubles each time.
	RetryDelay time.Duration
}

// table is one invocation's view of a table.
type table struct {
	*Loader
	target     string
	progress   batch.Progress
	generation int64
	// published is the revision whose receipts are known to be stored.
	published int64
	// read holds the batches that have been read since the progress was.
	read queue
	// lastRemoval is when the newest removal in the stored progress was found.
	lastRemoval time.Time
	// sweeping says that the invocation is a sweep's, which makes up for lost events.
	sweeping bool
	// backoff is set by a rate limit, and lasts until a batch is applied.
	backoff *gax.Backoff
}

// applyQueue applies every batch that waits. It returns nil when none is left, or
// when the table waits behind an ERROR. Any error is worth a redelivery.
func (t *table) applyQueue(ctx context.Context) error {
	for {
		if err := t.refresh(ctx); err != nil {
			return err
		}
		// ErrChanged says that another invocation has moved the table on.
		if err := t.runSteps(ctx); !errors.Is(err, store.ErrChanged) {
			return err
		}
	}
}

func (t *table) runSteps(ctx context.Context) error {
	for {
		if t.progress.Phase() == batch.PhaseBlocked {
			answered, err := t.unblock(ctx)
			if err != nil || !answered {
				return err
			}
		}
		waiting, err := t.readQueue(ctx)
		if err != nil {
			return err
		}
		if t.progress.Phase() == batch.PhaseIdle && !waiting.due(t.progress, time.Now()) {
			return nil
		}
		if err := t.pause(ctx); err != nil {
			return err
		}
		if err := t.attempt(ctx, waiting); err != nil {
			return err
		}
	}
}

// attempt takes one step from its present phase to its end, or records why it has failed.
func (t *table) attempt(ctx context.Context, waiting queue) error {
	for {
		var err error
		switch t.progress.Phase() {
		case batch.PhaseIdle:
			err = t.claim(ctx, waiting)
		case batch.PhaseClaimed:
			err = t.prepare(ctx, waiting)
		case batch.PhaseAltering, batch.PhaseMerging:
			err = t.finish(ctx, waiting)
		case batch.PhaseBlocked:
			return nil
		}
		if cause, failed := errors.AsType[*failure.Error](err); failed && ctx.Err() == nil {
			return t.recordFailure(ctx, waiting, cause, jobUnknown)
		}
		if err != nil || t.progress.Phase() == batch.PhaseIdle {
			return err
		}
	}
}

// refresh reads the progress, and stores any of its receipts that its writer did not live to store.
func (t *table) refresh(ctx context.Context) error {
	progress, generation, err := store.Get[batch.Progress](ctx, t.Bucket, batch.ProgressName(t.target))
	if err != nil {
		return err
	}
	t.progress = progress
	t.generation = generation
	t.read = nil
	t.lastRemoval = progress.LastRemoval()
	return t.publish(ctx)
}

// commit makes a transition, and stores the progress unless someone else has changed it.
// The receipts follow, so that whoever has seen a receipt finds the progress agreeing.
func (t *table) commit(ctx context.Context, change transition) error {
	before := t.progress
	var err error
	t.progress, err = next(before, change)
	if err != nil {
		return err
	}
	if err := t.saveProgress(ctx); err != nil {
		return err
	}
	t.alertRemovals(ctx)
	if err := t.publish(ctx); err != nil {
		return err
	}
	staged := before.StepPhase() == batch.PhaseClaimed || before.StepPhase() == batch.PhaseMerging
	if staged && t.progress.StepPhase() == batch.PhaseIdle {
		t.dropStaging(ctx, before.Step.ID)
	}
	return nil
}

func (t *table) saveProgress(ctx context.Context) error {
	t.progress.Version = batch.Version
	// Revisions follow the clock, so that new receipts still win if the progress was lost.
	t.progress.Revision = max(t.progress.Revision+1, time.Now().UnixMicro())
	for i := range t.progress.Receipts {
		t.progress.Receipts[i].Revision = t.progress.Revision
	}
	generation, err := store.Save(ctx, t.Bucket, batch.ProgressName(t.target), t.generation, t.progress)
	if err != nil {
		return err
	}
	t.generation = generation
	return nil
}

func (t *table) dropStaging(ctx context.Context, stepID string) {
	if err := t.Warehouse.Drop(ctx, t.Warehouse.Staging(stepID)); err != nil {
		t.Log.WarnContext(ctx, "a staging table is left to expire", "table", t.target, "cause", err.Error())
	}
}
