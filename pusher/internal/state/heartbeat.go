package state

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// parallelHeartbeats is how many heartbeats are read at once.
const parallelHeartbeats = 16

// Heartbeats reads the targets' heartbeats. A damaged one counts as none, so that it stops no other table.
func Heartbeats(ctx context.Context, bucket *store.Bucket, targets []string) ([]batch.Heartbeat, error) {
	beats := make([]batch.Heartbeat, len(targets))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelHeartbeats)
	for i, target := range targets {
		group.Go(func() error {
			beat, _, err := store.Get[batch.Heartbeat](ctx, bucket, batch.HeartbeatName(target))
			if errors.Is(err, store.ErrInvalid) {
				return nil
			}
			beats[i] = beat
			return err
		})
	}
	return beats, group.Wait()
}

// SaveHeartbeat stores a table's heartbeat. If two pushers race, either one's
// will do, except that a position or an acknowledgement is never taken back.
func SaveHeartbeat(ctx context.Context, bucket *store.Bucket, target string, beat batch.Heartbeat) error {
	name := batch.HeartbeatName(target)
	for {
		stored, generation, err := store.Get[batch.Heartbeat](ctx, bucket, name)
		if errors.Is(err, store.ErrInvalid) {
			stored = batch.Heartbeat{}
		} else if err != nil {
			return err
		}
		if belongsToAnother(stored, beat) {
			return nil
		}
		next := beat
		if overtakes(stored, beat) {
			next = stored
		}
		next.Version = batch.Version
		next.KeepAcknowledged(stored)
		next.KeepAcknowledged(beat)
		_, err = store.Save(ctx, bucket, name, generation, next)
		if !errors.Is(err, store.ErrChanged) {
			return err
		}
	}
}

// belongsToAnother reports whether another database has shipped to the target since beat's writer last read it.
func belongsToAnother(stored, beat batch.Heartbeat) bool {
	if stored.Source == nil || beat.Source == nil {
		return false
	}
	return !stored.Source.Same(*beat.Source) && stored.Batch > beat.Batch
}

// overtakes reports whether stored has followed the slot further than beat. The slot may have
// been advanced on its word, and a table that fell back behind the slot would lose the changes between.
func overtakes(stored, beat batch.Heartbeat) bool {
	switch {
	case stored.Offset == nil:
		return false
	case stored.Batch != beat.Batch:
		return stored.Batch > beat.Batch
	default:
		return beat.Offset == nil || stored.Offset.LSN > beat.Offset.LSN
	}
}
