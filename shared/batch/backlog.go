package batch

import "slices"

// Backlog sums up a run of batches that are not applied yet.
type Backlog struct {
	// Batches counts them.
	Batches int `json:"batches"`
	// Shipped is where they hold rows, and Lost where they say that rows may have gone.
	Shipped []Span `json:"shipped,omitempty"`
	Lost    []Span `json:"lost,omitempty"`
	// LostBetween says that rows may have gone after the first of them was taken.
	LostBetween bool `json:"lost_between,omitempty"`
	// Unreadable says that a manifest is missing or cannot be used, and that no replacement covers it.
	Unreadable bool `json:"unreadable,omitempty"`
	// Replacement is the newest of them that replaces others, or 0.
	Replacement int64 `json:"replacement,omitempty"`
	// Relaid, Rebase and DropMarked say that one of them has that flag.
	Relaid     bool `json:"relaid,omitempty"`
	Rebase     bool `json:"rebase,omitempty"`
	DropMarked bool `json:"drop_marked,omitempty"`
	// Sketched says that one of them has a sketch.
	Sketched bool `json:"sketched,omitempty"`
	// Truncated holds the table or partitions whose rows they ship as refills.
	Truncated []uint32 `json:"truncated,omitempty"`
}

// BacklogNote is a backlog as a heartbeat keeps it. It holds for as long as its manifests are the same uploads.
type BacklogNote struct {
	Backlog
	// Uploads is a digest of each manifest's number and generation.
	Uploads string `json:"uploads"`
}

// BacklogOf sums up one batch. m is nil if its manifest is missing or cannot be used.
func BacklogOf(m *Manifest) Backlog {
	if m == nil {
		return Backlog{Batches: 1, Unreadable: true}
	}
	b := Backlog{
		Batches:    1,
		Shipped:    m.Written(),
		Lost:       Union(m.Windows.Shipped().Where(func(w Window) bool { return w.Lost }).Spans()),
		Relaid:     m.Relaid,
		Rebase:     m.Rebase,
		DropMarked: m.DropMarked,
		Sketched:   m.Sketch != nil,
	}
	if m.Changes != nil && m.Changes.Deletes {
		b.Lost = Everything(m.Table)
		b.LostBetween = true
	}
	if m.Refills {
		b.Truncated = m.Origin.Truncated
	}
	if m.Replaces > 0 {
		b.Replacement = m.Batch
	}
	return b
}

// Then returns the sum of b and the batches that follow it.
func (b Backlog) Then(next Backlog) Backlog {
	return Backlog{
		Batches:     b.Batches + next.Batches,
		Shipped:     Union(slices.Concat(b.Shipped, next.Shipped)),
		Lost:        Union(slices.Concat(b.Lost, next.Lost)),
		LostBetween: b.LostBetween || next.LostBetween || (b.Batches > 0 && len(next.Lost) > 0),
		Unreadable:  next.Unreadable || (b.Unreadable && next.Replacement == 0),
		Replacement: max(b.Replacement, next.Replacement),
		Relaid:      b.Relaid || next.Relaid,
		Rebase:      b.Rebase || next.Rebase,
		DropMarked:  b.DropMarked || next.DropMarked,
		Sketched:    b.Sketched || next.Sketched,
		Truncated:   slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Truncated, next.Truncated)))),
	}
}
