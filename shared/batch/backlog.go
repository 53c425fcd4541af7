package batch

import "slices"

// Backlog sums up a run of batches that are not applied yet.
type Backlog struct {
	// Batches counts them.
	Batches int `json:"batches"`
	// Shipped is where they hold rows, and MayHaveDeletes where they say that rows may have gone.
	Shipped        []Span `json:"shipped,omitempty"`
	MayHaveDeletes []Span `json:"lost,omitempty"`
	// DeletesBetween says that rows may have gone after the first of them was taken.
	DeletesBetween bool `json:"lost_between,omitempty"`
	// Unreadable says that a manifest is missing or cannot be used, and that no replacement covers it.
	Unreadable bool `json:"unreadable,omitempty"`
	// Replacement is the newest of them that replaces others, or 0.
	Replacement int64 `json:"replacement,omitempty"`
	// LayoutChanged, AcceptTable and DropMarked say that one of them has that flag.
	LayoutChanged bool `json:"relaid,omitempty"`
	AcceptTable   bool `json:"rebase,omitempty"`
	DropMarked    bool `json:"drop_marked,omitempty"`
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
		Batches:        1,
		Shipped:        m.Written(),
		MayHaveDeletes: Union(m.Windows.Shipped().Where(func(w Window) bool { return w.MayHaveDeletes }).Spans()),
		LayoutChanged:  m.LayoutChanged,
		AcceptTable:    m.AcceptTable,
		DropMarked:     m.DropMarked,
		Sketched:       m.Sketch != nil,
	}
	if m.Changes != nil && m.Changes.Deletes {
		b.MayHaveDeletes = Everything(m.Table)
		b.DeletesBetween = true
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
		Batches:        b.Batches + next.Batches,
		Shipped:        Union(slices.Concat(b.Shipped, next.Shipped)),
		MayHaveDeletes: Union(slices.Concat(b.MayHaveDeletes, next.MayHaveDeletes)),
		DeletesBetween: b.DeletesBetween || next.DeletesBetween || (b.Batches > 0 && len(next.MayHaveDeletes) > 0),
		Unreadable:     next.Unreadable || (b.Unreadable && next.Replacement == 0),
		Replacement:    max(b.Replacement, next.Replacement),
		LayoutChanged:  b.LayoutChanged || next.LayoutChanged,
		AcceptTable:    b.AcceptTable || next.AcceptTable,
		DropMarked:     b.DropMarked || next.DropMarked,
		Sketched:       b.Sketched || next.Sketched,
		Truncated:      slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Truncated, next.Truncated)))),
	}
}
