// Package loader applies a table's waiting batches, in order.
//
// Two merges that only insert do not conflict in BigQuery, so exclusion is
// kept in the bucket. A step is claimed by swapping the table's progress, and
// its script is stored there before it is submitted, under an ID that the claim
// fixes. Anyone may carry out a claimed step, and the next is claimed only when
// that job is done. So events may come twice, together or late, and the
// function may die at any line.
package loader

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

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
	// busy counts the rate limits met in a row.
	busy int
}

// apply applies every batch that waits. It returns nil when none is left, or
// when the table waits behind an ERROR. Any error is worth a redelivery.
func (t *table) apply(ctx context.Context) error {
	for stale := true; ; {
		if stale {
			if err := t.refresh(ctx); err != nil {
				return err
			}
		}
		more, err := t.advance(ctx)
		if stale = errors.Is(err, store.ErrChanged); !stale && (err != nil || !more) {
			return err
		}
	}
}

// advance makes one move, and reports whether there may be another.
func (t *table) advance(ctx context.Context) (bool, error) {
	if failure := t.progress.Blocked(); failure != nil {
		answered, err := t.answered(ctx, *failure)
		if err != nil || !answered {
			return false, err
		}
		t.read = nil
		t.progress.Failure = nil
		t.progress.ReplacedCause = fmt.Sprintf("batch %d failed: %s", failure.Batch, failure.Cause)
	}
	waiting, err := t.readQueue(ctx)
	if err != nil {
		return false, err
	}
	if t.progress.Step == nil && !waiting.due(t.progress, time.Now()) {
		return false, nil
	}
	if err := t.pause(ctx); err != nil {
		return false, err
	}
	err = t.step(ctx, waiting)
	var f *fault
	if errors.As(err, &f) && ctx.Err() == nil {
		err = t.fail(ctx, waiting, f)
	}
	return true, err
}

func (t *table) step(ctx context.Context, waiting queue) error {
	if t.progress.Step == nil {
		if err := t.claim(ctx, waiting); err != nil || t.progress.Step == nil {
			return err
		}
	}
	if t.progress.Step.Script == "" {
		if err := t.prepare(ctx, waiting); err != nil || t.progress.Step == nil {
			return err
		}
	}
	return t.finish(ctx)
}

func (t *table) refresh(ctx context.Context) error {
	progress, generation, err := store.Get[batch.Progress](ctx, t.Bucket, batch.ProgressName(t.target))
	if err != nil {
		return err
	}
	t.progress, t.generation, t.read = progress, generation, nil
	t.lastRemoval = progress.LastRemoval()
	return t.publish(ctx)
}

// save stores the progress, unless someone else has changed it, and then the receipts.
// The progress goes first so that whoever has seen a receipt finds the progress agreeing.
func (t *table) save(ctx context.Context, receipts ...batch.Receipt) error {
	t.progress.Version = batch.Version
	// Revisions follow the clock, so that new receipts still win if the progress was lost.
	t.progress.Revision = max(t.progress.Revision+1, time.Now().UnixMicro())
	t.progress.Receipts = nil
	for _, r := range receipts {
		r.Revision = t.progress.Revision
		t.progress.Receipts = append(t.progress.Receipts, r)
	}
	generation, err := store.Save(ctx, t.Bucket, batch.ProgressName(t.target), t.generation, t.progress)
	if err != nil {
		return err
	}
	t.generation = generation
	t.logRemovals(ctx)
	return t.publish(ctx)
}
