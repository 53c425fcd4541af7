// Package state reads where a table stands from the bucket, which holds all that the pusher knows.
package state

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// State is a table's place in the bucket.
type State struct {
	store.Standing
	Target string
	// Last is the number of the newest batch.
	Last int64
	// Previous is the newest manifest that can be used, or nil.
	Previous *batch.Manifest
	// Damaged says that it is not the manifest of Last, so BigQuery may hold anything.
	Damaged bool
	// Missing holds the waiting batches whose manifests someone has deleted.
	Missing []int64
	// generations are those of the waiting batches' manifests, in order.
	generations []int64
}

// searchDepth bounds the walk back past unusable manifests.
const searchDepth = 20

// Load reads a table's state, without listing its history.
func Load(ctx context.Context, bucket *store.Bucket, target string) (State, error) {
	standing, err := bucket.Standing(ctx, target)
	if err != nil {
		return State{}, err
	}
	s := State{Standing: standing, Target: target}
	if err := s.findLast(ctx, bucket); err != nil {
		return s, err
	}
	for number := s.Last; number > max(0, s.Last-searchDepth) && s.Previous == nil; number-- {
		s.Previous, err = s.Manifest(ctx, bucket, number)
		if err != nil {
			return s, err
		}
	}
	s.Damaged = s.Last > 0 && (s.Previous == nil || s.Previous.Batch != s.Last)
	return s, nil
}

// Newest returns the number of a table's newest batch, for a command that only reads.
// A listing is billed at over ten times a lookup, so it lists only if some batch is waiting.
func Newest(ctx context.Context, bucket *store.Bucket, target string, standing store.Standing) (int64, error) {
	s := State{Standing: standing, Target: target}
	applied := standing.Progress.Applied
	if standing.Heartbeat.Batch <= applied {
		// A pusher may have died between its manifest and its heartbeat.
		_, err := bucket.Stat(ctx, s.ref(applied+1).Manifest())
		if errors.Is(err, store.ErrNotFound) {
			return applied, nil
		}
		if err != nil {
			return applied, err
		}
	}
	err := s.findLast(ctx, bucket)
	return s.Last, err
}

// findLast walks the waiting batches. A gap is a deleted manifest if the
// heartbeat or a usable manifest lies beyond it: its number is never used again.
func (s *State) findLast(ctx context.Context, bucket *store.Bucket) error {
	s.Last = s.Progress.Applied
	objects, err := bucket.List(ctx, batch.BatchesPrefix(s.Target), s.ref(s.Last+1).Manifest())
	if err != nil {
		return err
	}
	stored := map[string]int64{}
	for _, object := range objects {
		stored[object.Name] = object.Generation
	}
	farthest := s.Last + int64(len(stored)) + searchDepth
	for number := s.Last + 1; number <= farthest; number++ {
		present := stored[s.ref(number).Manifest()] != store.Absent
		belongs := number <= s.Heartbeat.Batch || (present && number == s.Last+1)
		if present && !belongs {
			m, err := s.Manifest(ctx, bucket, number)
			if err != nil {
				return err
			}
			belongs = m != nil
		}
		for belongs && s.Last < number {
			s.Last++
			generation := stored[s.ref(s.Last).Manifest()]
			s.generations = append(s.generations, generation)
			if generation == store.Absent {
				s.Missing = append(s.Missing, s.Last)
			}
		}
	}
	return nil
}

func (s State) ref(number int64) batch.Ref { return batch.Ref{Target: s.Target, Batch: number} }

// Manifest returns that of a batch, or nil for one that is missing or cannot be used.
func (s State) Manifest(ctx context.Context, bucket *store.Bucket, number int64) (*batch.Manifest, error) {
	m, generation, err := bucket.Manifest(ctx, s.ref(number))
	switch {
	case err == nil && generation != store.Absent:
		return &m, nil
	case errors.Is(err, store.ErrInvalid) && !errors.Is(err, batch.ErrTooNew):
		return nil, nil
	default:
		return nil, err
	}
}

// Windows returns the previous batch's windows, with the times at which later runs found them unchanged.
func (s State) Windows() batch.Windows {
	if s.Previous == nil {
		return nil
	}
	windows := slices.Clone(s.Previous.Windows)
	if s.Last == s.Progress.Applied && !s.Damaged {
		// BigQuery has followed the rows that left, so a reload must not report them as leaving again.
		for i, w := range windows {
			windows[i].MayHaveDeletes = w.MayHaveDeletes && w.Content == ""
		}
	}
	if s.Heartbeat.Batch == s.Previous.Batch && len(s.Heartbeat.Checked) == len(windows) {
		for i, checked := range s.Heartbeat.Checked {
			windows[i].Checked = checked
		}
	}
	return windows
}

// FillGaps stores a stand-in for each missing manifest, since the function stops at a gap.
func (s State) FillGaps(ctx context.Context, bucket *store.Bucket) error {
	for _, number := range s.Missing {
		standIn := fmt.Appendf(nil, `{"version":%d,"note":"the manifest of this batch was deleted"}`, batch.Version)
		if _, err := bucket.Swap(ctx, s.ref(number).Manifest(), store.Absent, standIn); err != nil {
			return err
		}
	}
	return nil
}
