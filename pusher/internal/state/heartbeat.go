package state

import (
	"context"
	"errors"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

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
		next := beat
		if overtakes(stored, beat) {
			next = stored
		}
		next.Version = batch.Version
		next.KeepAcknowledged(stored)
		next.KeepAcknowledged(beat)
		if _, err := store.Save(ctx, bucket, name, generation, next); !errors.Is(err, store.ErrChanged) {
			return err
		}
	}
}

// overtakes reports whether stored has followed the slot further than beat. The slot may have
// been advanced on its word, and a table that fell back behind the slot would lose the changes between.
func overtakes(stored, beat batch.Heartbeat) bool {
	switch {
	case stored.Position == nil:
		return false
	case stored.Batch != beat.Batch:
		return stored.Batch > beat.Batch
	default:
		return beat.Position == nil || stored.Position.LSN > beat.Position.LSN
	}
}
