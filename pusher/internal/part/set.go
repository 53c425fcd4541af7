// Package part streams records, through gzip, into the parts of a batch.
//
// Nothing is held but one buffer for each writer, so memory does not depend on
// the table. A part exists only if it was written to its end.
package part

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/store"
)

// Set is the parts of one batch. It is safe for concurrent use.
type Set struct {
	// Bucket may be nil: records are then counted and checksummed, but not kept.
	Bucket     *store.Bucket
	Ref        batch.Ref
	ManifestID string
	Throttles
	// Progress, if set, is told of rows as they are written.
	Progress func(rows int64)

	mu      sync.Mutex
	started int
	stored  []batch.Part
}

// next names a new part, and returns the size at which it should end. BigQuery
// reads each part on one worker, so they are small, but grow so that any batch fits one load.
func (s *Set) next() (batch.Part, int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	index := s.started
	if index >= record.MaxParts {
		return batch.Part{}, 0, fmt.Errorf("the batch needs more than %d parts: give the table a `cursor:`", record.MaxParts)
	}
	s.started++
	const partBytes = 32 << 20
	return batch.Part{Name: s.Ref.Part(s.ManifestID, index), Tag: record.Tag(s.Ref.Batch, index)}, partBytes * int64(1+index/100), nil
}

func (s *Set) add(part batch.Part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = append(s.stored, part)
}

// Stored returns the parts that are in the bucket.
func (s *Set) Stored() []batch.Part {
	s.mu.Lock()
	defer s.mu.Unlock()
	parts := append([]batch.Part{}, s.stored...)
	slices.SortFunc(parts, func(a, b batch.Part) int { return cmp.Compare(a.Tag, b.Tag) })
	return parts
}

// Discard deletes the parts. It must be certain that no manifest names them.
func (s *Set) Discard(ctx context.Context) error {
	var err error
	for _, part := range s.Stored() {
		err = errors.Join(err, s.Bucket.Delete(ctx, part.Name))
	}
	return err
}
