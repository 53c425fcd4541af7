package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Retry has the function try a table's first waiting batch again, and says in a few words what came of it.
// Unless wait is zero, it waits that long for the receipt.
func Retry(ctx context.Context, bucket *store.Bucket, target string, wait time.Duration) (string, error) {
	s, err := Load(ctx, bucket, target)
	if err != nil {
		return "", err
	}
	failure := s.Progress.Blocked()
	switch {
	case s.Last == s.Progress.Applied && failure != nil:
		return "", BlockedError{*failure}
	case s.Last == s.Progress.Applied:
		return "nothing to retry", nil
	case s.waitsForMerge():
		return "waits for merge_every; `waybill push --wait` merges it now", nil
	}
	first := s.ref(s.Progress.Applied + 1)
	if err := Reupload(ctx, bucket, first); err != nil {
		return "", err
	}
	if wait == 0 {
		return fmt.Sprintf("batch %d uploaded again", first.Batch), nil
	}

	awaited := s.ref(s.Last)
	if s.Previous != nil && s.Previous.MergeEvery > 0 {
		// The later batches may be waiting for their merge on purpose.
		awaited = first
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err = Await(ctx, bucket, awaited, failure)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "", problem.New(fmt.Sprintf("no receipt came within %s", wait), "run `waybill status`, and check that the function is deployed")
	}
	return "verified", err
}

// waitsForMerge reports whether only `merge_every` holds the waiting batches back.
func (s State) waitsForMerge() bool {
	if s.Previous == nil || s.Progress.Failure != nil || s.Progress.Step != nil {
		return false
	}
	return time.Since(s.Progress.AppliedAt) < s.Previous.MergeEvery.Duration()
}

// Reupload writes a manifest again as it is, which gives its batch a new set of attempts.
func Reupload(ctx context.Context, bucket *store.Bucket, ref batch.Ref) error {
	data, generation, err := bucket.Read(ctx, ref.Manifest(), batch.MaxDocumentBytes)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrTooLarge) {
		return problem.Wrap(err, batch.Replace.Advice())
	}
	if err != nil {
		return err
	}
	_, err = bucket.Swap(ctx, ref.Manifest(), generation, data)
	return err
}

// Acknowledge records that a person has accepted a table's lost rows, and says in a few words what came of it.
func Acknowledge(ctx context.Context, bucket *store.Bucket, target string, standing store.Standing) (string, error) {
	if len(standing.Progress.Unacknowledged(standing.Heartbeat)) == 0 {
		return "nothing to acknowledge", nil
	}
	standing.Heartbeat.Acknowledge(standing.Progress)
	return "acknowledged", SaveHeartbeat(ctx, bucket, target, standing.Heartbeat)
}
