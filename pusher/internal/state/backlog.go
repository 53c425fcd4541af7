package state

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// parallelReads bounds the manifests of one table that are read at once.
const parallelReads = 16

// Backlog sums up the batches that are not applied yet.
type Backlog struct {
	batch.Backlog
	// Failure is what the table waits behind. It is nil if a retry or a replacement is on its way.
	Failure *batch.Failure
	// Answered is the failure that such a retry or replacement is for.
	Answered *batch.Failure
	// Note is for the table's heartbeat. It may be nil.
	Note *batch.BacklogNote
}

// Backlogs keeps a backlog from costing its square in reads. While it grows, the heartbeat's
// note stands for the manifests that earlier runs have read. While it shrinks, no note
// holds, so Backlogs remembers each manifest that it has read. It is safe for concurrent use.
type Backlogs struct {
	mu       sync.Mutex
	byTarget map[string]map[upload]batch.Backlog
}

// upload is one generation of one batch's manifest.
type upload struct{ number, generation int64 }

// Read returns a table's backlog.
func (known *Backlogs) Read(ctx context.Context, bucket *store.Bucket, s State) (Backlog, error) {
	uploads := s.uploads()
	sum := noted(s.Heartbeat.Backlog, uploads)
	rest, err := known.readEach(ctx, bucket, s, uploads[sum.Batches:])
	if err != nil {
		return Backlog{}, err
	}
	for _, one := range rest {
		sum = sum.Then(one)
	}
	b := Backlog{Backlog: sum, Note: note(sum, uploads)}
	failure := s.Progress.Blocked()
	if failure != nil && answers(sum, uploads, *failure) {
		b.Answered = failure
	} else {
		b.Failure = failure
	}
	return b, nil
}

// readEach returns the sum of each manifest on its own, and reads those that it does not remember.
func (known *Backlogs) readEach(ctx context.Context, bucket *store.Bucket, s State, uploads []upload) ([]batch.Backlog, error) {
	known.mu.Lock()
	remembered := known.byTarget[s.Target]
	known.mu.Unlock()

	sums := make([]batch.Backlog, len(uploads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, u := range uploads {
		sum, found := remembered[u]
		if found {
			sums[i] = sum
			continue
		}
		group.Go(func() error {
			m, err := s.Manifest(ctx, bucket, u.number)
			sums[i] = batch.BacklogOf(m)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	waiting := map[upload]batch.Backlog{}
	for u, sum := range remembered {
		if u.number > s.Progress.Applied {
			waiting[u] = sum
		}
	}
	for i, u := range uploads {
		waiting[u] = sums[i]
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.byTarget == nil {
		known.byTarget = map[string]map[upload]batch.Backlog{}
	}
	known.byTarget[s.Target] = waiting
	return sums, nil
}

// uploads returns those of the waiting batches, in order.
func (s State) uploads() []upload {
	uploads := make([]upload, len(s.generations))
	for i, generation := range s.generations {
		uploads[i] = upload{s.Progress.Applied + 1 + int64(i), generation}
	}
	return uploads
}

// answers reports whether the failed manifest was uploaded again, or a replacement has come that was not tried.
func answers(sum batch.Backlog, uploads []upload, f batch.Failure) bool {
	if len(uploads) == 0 {
		return false
	}
	first := uploads[0]
	uploadedAgain := first.generation != store.Absent && f.AnsweredBy(first.number, first.generation, nil)
	return uploadedAgain || sum.Replacement > f.Tried
}

// note returns what a heartbeat keeps of a backlog, or nil if that is too small to matter or too large to store.
func note(sum batch.Backlog, uploads []upload) *batch.BacklogNote {
	if sum.Batches < 2 || len(sum.Shipped)+len(sum.MayHaveDeletes) > 2*batch.MaxWindows {
		return nil
	}
	return &batch.BacklogNote{Backlog: sum, Uploads: digest(uploads)}
}

// noted returns the note's backlog if the uploads start with the note's, and else an empty one.
func noted(n *batch.BacklogNote, uploads []upload) batch.Backlog {
	if n == nil || n.Batches < 0 || n.Batches > len(uploads) || n.Uploads != digest(uploads[:n.Batches]) {
		return batch.Backlog{}
	}
	return n.Backlog
}

func digest(uploads []upload) string {
	var text []byte
	for _, u := range uploads {
		text = fmt.Appendf(text, "%d:%d,", u.number, u.generation)
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}
