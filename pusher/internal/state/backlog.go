package state

import (
	"context"
	"slices"
	"sync"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Backlog sums up the batches that are not applied yet.
type Backlog struct {
	// Failure is what the table waits behind. It is nil if a retry or a replacement is on its way.
	Failure *batch.Failure
	// Answered is the failure that such a retry or replacement is for.
	Answered *batch.Failure
	// Shipped is where the batches hold rows, and Lost where they say that rows may have gone.
	Shipped, Lost []batch.Span
	// LostBetween says that rows may have gone after the first of them was taken.
	LostBetween bool
	// Unreadable says that a manifest is missing or cannot be used, and that no replacement covers it.
	Unreadable bool
	// Relaid, Rebase and DropMarked say that one of them has that flag.
	Relaid, Rebase, DropMarked bool
	// Sketched says that one of them has a sketch.
	Sketched bool
	// Truncated holds the table or partitions whose rows they ship as record.Refill.
	Truncated []uint32
}

// Backlogs remembers what it has summed up of each table, so that a backlog that
// grows by one batch at a time does not cost its square in reads. It is safe for concurrent use.
type Backlogs struct {
	mu   sync.Mutex
	sums map[string]summed
}

// summed is the backlog of the manifests with these generations, from the one after applied.
type summed struct {
	Backlog
	applied     int64
	generations []int64
}

// Read returns a table's backlog.
func (known *Backlogs) Read(ctx context.Context, bucket *store.Bucket, s State) (Backlog, error) {
	known.mu.Lock()
	sum := known.sums[s.Target]
	known.mu.Unlock()
	read := min(len(sum.generations), len(s.generations))
	if s.Progress.Blocked() != nil || sum.applied != s.Progress.Applied || !slices.Equal(sum.generations, s.generations[:read]) {
		sum, read = summed{}, 0
	}
	b := sum.Backlog
	b.Failure, b.Answered = s.Progress.Blocked(), nil
	for number := s.Progress.Applied + 1 + int64(read); number <= s.Last; number++ {
		m, generation, err := s.manifest(ctx, bucket, number)
		if err != nil {
			return b, err
		}
		if f := b.Failure; f != nil && generation != store.Absent && f.AnsweredBy(number, generation, m) {
			b.Failure, b.Answered = nil, f
		}
		b.add(m, number == s.Progress.Applied+1)
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.sums == nil {
		known.sums = map[string]summed{}
	}
	known.sums[s.Target] = summed{b, s.Progress.Applied, s.generations}
	return b, nil
}

// add takes in the next manifest, which is nil if it cannot be used.
func (b *Backlog) add(m *batch.Manifest, first bool) {
	if m == nil {
		b.Unreadable = true
		return
	}
	lost := m.Windows.Shipped().Where(func(w batch.Window) bool { return w.Lost }).Spans()
	if m.Changes != nil && m.Changes.Deletes {
		lost, b.LostBetween = batch.Everything(m.Table), true
	}
	b.Shipped, b.Lost = batch.Union(slices.Concat(b.Shipped, m.Written())), batch.Union(slices.Concat(b.Lost, lost))
	if m.Refills {
		b.Truncated = slices.Concat(b.Truncated, m.Origin.Truncated)
	}
	b.LostBetween = b.LostBetween || (len(lost) > 0 && !first)
	b.Unreadable, b.Sketched = b.Unreadable && m.Replaces == 0, b.Sketched || m.Sketch != nil
	b.Relaid, b.Rebase, b.DropMarked = b.Relaid || m.Relaid, b.Rebase || m.Rebase, b.DropMarked || m.DropMarked
}
