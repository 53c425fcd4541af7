package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/time/rate"

	"waybill.invalid/pusher/internal/source/postgres/witness"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/sketch"
	"waybill.invalid/shared/store"
)

// Throttles limit bytes a second, over all tables together. Either may be nil.
type Throttles struct{ Read, Upload *rate.Limiter }

// NewThrottle returns the limiter for a rate, or nil for a rate of 0.
func NewThrottle(bytesPerSecond int64) *rate.Limiter {
	if bytesPerSecond == 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(bytesPerSecond), int(min(max(1, bytesPerSecond/10), flushBytes)))
}

func throttle(ctx context.Context, limiter *rate.Limiter, bytes int) error {
	for ; limiter != nil && bytes > 0; bytes -= limiter.Burst() {
		if err := limiter.WaitN(ctx, min(bytes, limiter.Burst())); err != nil {
			return err
		}
	}
	return nil
}

// Parts are the parts of one batch. It is safe for concurrent use.
type Parts struct {
	// Bucket may be nil: records are then counted and checksummed, but not kept.
	Bucket     *store.Bucket
	Ref        batch.Ref
	ManifestID string
	Throttles
	// Sketch receives the keys of the pieces that sketch.
	Sketch *sketch.Sketch
	// Witness, if set, receives the rows.
	Witness *witness.Collector
	// Progress, if set, is told of rows as they are written.
	Progress func(rows int64)

	mu      sync.Mutex
	started int
	stored  []batch.Part
}

// next names a new part, and returns the size at which it should end. BigQuery
// reads each part on one worker, so they are small, but grow so that any batch fits one load.
func (p *Parts) next() (batch.Part, int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	index := p.started
	if index >= record.MaxParts {
		return batch.Part{}, 0, fmt.Errorf("the batch needs more than %d parts: give the table a `cursor:`", record.MaxParts)
	}
	p.started++
	const partBytes = 32 << 20
	return batch.Part{Name: p.Ref.Part(p.ManifestID, index), Tag: record.Tag(p.Ref.Batch, index)}, partBytes * int64(1+index/100), nil
}

func (p *Parts) add(part batch.Part) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stored = append(p.stored, part)
}

func (p *Parts) merge(sums *sketch.Sketch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Sketch.Merge(sums)
}

// Stored returns the parts that are in the bucket.
func (p *Parts) Stored() []batch.Part {
	p.mu.Lock()
	defer p.mu.Unlock()
	parts := append([]batch.Part{}, p.stored...)
	slices.SortFunc(parts, func(a, b batch.Part) int { return cmp.Compare(a.Tag, b.Tag) })
	return parts
}

// Discard deletes the parts. It must be certain that no manifest names them.
func (p *Parts) Discard(ctx context.Context) error {
	var err error
	for _, part := range p.Stored() {
		err = errors.Join(err, p.Bucket.Delete(ctx, part.Name))
	}
	return err
}
