package state

import (
	"context"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// BlockedError is the error of a table that waits behind a failed batch.
type BlockedError struct{ batch.Failure }

func (b BlockedError) Error() string {
	return fmt.Sprintf("batch %d is ERROR: %s; %s", b.Batch, b.Cause, b.Remedy.Advice())
}

// Poll calls done, less and less often, until it reports true or fails.
func Poll(ctx context.Context, done func() (bool, error)) error {
	backoff := gax.Backoff{Initial: 40 * time.Millisecond, Max: 5 * time.Second, Multiplier: 1.125}
	for {
		finished, err := done()
		if finished || err != nil {
			return err
		}
		if err := gax.Sleep(ctx, backoff.Pause()); err != nil {
			return err
		}
	}
}

// Await returns once a batch is done with and has its receipt, or with BlockedError.
// It looks past answered, a failure for which a retry or a replacement is on its way.
func Await(ctx context.Context, bucket *store.Bucket, ref batch.Ref, answered *batch.Failure) error {
	hasFinalReceipt := func(number int64) (bool, error) {
		receipt, generation, err := store.Get[batch.Receipt](ctx, bucket, batch.Ref{Target: ref.Target, Batch: number}.Receipt())
		return generation != store.Absent && receipt.State != batch.InProgress, err
	}
	return Poll(ctx, func() (bool, error) {
		progress, _, err := store.Get[batch.Progress](ctx, bucket, batch.ProgressName(ref.Target))
		if err != nil {
			return false, err
		}
		// Receipts follow the progress, which names those that may still be on their way.
		for _, r := range progress.Receipts {
			if r.State == batch.InProgress {
				continue
			}
			stored, err := hasFinalReceipt(r.Batch)
			if !stored || err != nil {
				return false, err
			}
		}
		if progress.Applied >= ref.Batch {
			return true, nil
		}
		failure := progress.Blocked()
		if failure != nil && (answered == nil || !failure.At.Equal(answered.At)) {
			return false, stillBlocked(ctx, bucket, ref.Target, *failure)
		}
		return false, nil
	})
}

// stillBlocked returns a BlockedError unless the bucket holds an answer that the function has not seen yet.
func stillBlocked(ctx context.Context, bucket *store.Bucket, target string, seen batch.Failure) error {
	s, err := Load(ctx, bucket, target)
	if err != nil {
		return err
	}
	backlog, err := new(Backlogs).Read(ctx, bucket, s)
	if err != nil || backlog.Failure == nil || !backlog.Failure.At.Equal(seen.At) {
		return err
	}
	return BlockedError{seen}
}
