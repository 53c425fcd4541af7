package push

import (
	"context"
	"sync"
	"time"
)

// recent lets many tables share one reading of something that changes. It is safe for concurrent use.
type recent[T any] struct {
	read func(context.Context) (T, error)

	mu    sync.Mutex
	value T
	// readAt is when the reading of value began.
	readAt time.Time
	// failure ended the last reading, at failedAt.
	failure  error
	failedAt time.Time
}

// since returns a reading that began no earlier than oldest.
func (r *recent[T]) since(ctx context.Context, oldest time.Time) (T, error) {
	asked := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.readAt.IsZero() && !r.readAt.Before(oldest) {
		return r.value, nil
	}
	var none T
	// Those who queued behind a failed reading share its failure, rather than wait out a timeout each.
	if r.failedAt.After(asked) {
		return none, r.failure
	}
	began := time.Now()
	value, err := r.read(ctx)
	if err != nil {
		r.failure = err
		r.failedAt = time.Now()
		return none, err
	}
	r.value = value
	r.readAt = began
	return value, nil
}
