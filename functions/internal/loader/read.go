package loader

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

func (t *table) readEntry(ctx context.Context, number int64) (entry, error) {
	m, generation, err := t.Bucket.Manifest(ctx, batch.Ref{Target: t.target, Batch: number})
	if errors.Is(err, store.ErrInvalid) {
		return entry{Target: t.target, Batch: number, generation: generation, invalid: err}, nil
	}
	return entry{Manifest: m, generation: generation}, err
}

// readFrom reads up to limit batches from first on. It ends early at a number that has no manifest.
// Most queues are short, so the reads start one at a time and double up to parallelCalls.
func (t *table) readFrom(ctx context.Context, first int64, limit int) (queue, error) {
	var read queue
	for len(read) < limit && !read.full() {
		width := min(max(1, len(read)), parallelCalls, limit-len(read))
		entries, err := t.readAtOnce(ctx, first+int64(len(read)), width)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.generation == store.Absent {
				return read, nil
			}
			read = append(read, e)
		}
	}
	return read, nil
}

func (t *table) readAtOnce(ctx context.Context, first int64, count int) ([]entry, error) {
	entries := make([]entry, count)
	group, ctx := errgroup.WithContext(ctx)
	for i := range entries {
		group.Go(func() error {
			var err error
			entries[i], err = t.readEntry(ctx, first+int64(i))
			return err
		})
	}
	return entries, group.Wait()
}

// readQueue reads as far ahead as one step can reach, however many batches wait. It reads each manifest
// once for as long as all goes well, so that a backlog that takes a step for each batch does not cost its square.
func (t *table) readQueue(ctx context.Context) (queue, error) {
	first := t.progress.Applied + 1
	kept := slices.IndexFunc(t.read, func(e entry) bool { return e.Batch == first })
	if kept < 0 || t.progress.Failure != nil {
		t.read = nil
	} else {
		t.read = slices.Clone(t.read[kept:])
	}
	if !t.read.full() {
		more, err := t.readFrom(ctx, first+int64(len(t.read)), maxStepBatches-len(t.read))
		if err != nil {
			return nil, err
		}
		t.read = append(t.read, more...)
	}
	if len(t.read) == 0 {
		return nil, nil
	}
	waiting := t.read.firstStep()
	distant, err := t.readReplacements(ctx, waiting.last().Batch)
	return slices.Concat(waiting, distant), err
}
