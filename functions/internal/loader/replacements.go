package loader

import (
	"context"
	"errors"
	"slices"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

const (
	// maxReplacements bounds those that the progress names. The newest stands in for all batches before it.
	maxReplacements = 8
	// eventSearch is how many manifests a blocked table's event reads in search of a replacement.
	eventSearch = 8
)

// noteReplacement names a replacing batch in the progress, and reports whether that has changed it.
func noteReplacement(p *batch.Progress, number int64) bool {
	waiting := slices.DeleteFunc(append([]int64{number}, p.Replacements...), func(n int64) bool { return n <= p.Applied })
	slices.Sort(waiting)
	waiting = slices.Compact(waiting)
	waiting = waiting[max(0, len(waiting)-maxReplacements):]
	if slices.Equal(waiting, p.Replacements) {
		return false
	}
	p.Replacements = waiting
	return true
}

// recordReplacement stores the number of a replacement whose event has come, so that no one need search for it.
func (t *table) recordReplacement(ctx context.Context, number int64) error {
	for {
		if err := t.refresh(ctx); err != nil {
			return err
		}
		if !noteReplacement(&t.progress, number) {
			return nil
		}
		if err := t.commit(ctx, noted{}); !errors.Is(err, store.ErrChanged) {
			return err
		}
	}
}

// readReplacements reads the recorded replacements that come after a batch.
func (t *table) readReplacements(ctx context.Context, after int64) (queue, error) {
	var found queue
	for _, number := range t.progress.Replacements {
		if number <= max(after, t.progress.Applied) {
			continue
		}
		e, err := t.readEntry(ctx, number)
		if err != nil {
			return nil, err
		}
		if e.Replaces > 0 {
			e.distant = true
			found = append(found, e)
		}
	}
	return found, nil
}

// isAnswered reports whether the failed manifest was uploaded again, or a replacement has come.
func (t *table) isAnswered(ctx context.Context, f batch.Failure) (bool, error) {
	failed, err := t.readEntry(ctx, f.Batch)
	if err != nil || failed.generation == store.Absent {
		return false, err
	}
	if f.AnsweredBy(f.Batch, failed.generation, &failed.Manifest) {
		return true, nil
	}
	untried, err := t.readReplacements(ctx, f.Tried)
	if err != nil || len(untried) > 0 {
		return len(untried) > 0, err
	}
	return t.searchReplacement(ctx, f)
}

// searchReplacement looks for a replacement whose event was lost, from where the last search has ended.
// An event reads a few manifests, and a sweep goes on to the end of the queue.
func (t *table) searchReplacement(ctx context.Context, f batch.Failure) (bool, error) {
	limit := eventSearch
	if t.sweeping {
		limit = maxStepBatches
	}
	for {
		read, err := t.readFrom(ctx, max(t.progress.Searched, f.Tried)+1, limit)
		if err != nil {
			return false, err
		}
		found := false
		for _, e := range read {
			if e.Replaces > 0 && noteReplacement(&t.progress, e.Batch) {
				found = true
			}
		}
		if !found && len(read) < eventSearch {
			// So few are cheaper to read again than to record.
			return false, nil
		}
		t.progress.Searched = read.last().Batch
		if err := t.commit(ctx, noted{}); err != nil {
			return false, err
		}
		if found || !t.sweeping {
			return found, nil
		}
	}
}
