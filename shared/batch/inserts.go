package batch

import "slices"

// OnlyAdds reports whether all of the batch's rows are new to the source's table, and none has left it.
func (m Manifest) OnlyAdds() bool {
	if len(m.ExtraScanSpans) > 0 || m.Repair || m.Refills {
		return false
	}
	if m.Changes != nil {
		// Beside changes, a window is sent only to be counted.
		return m.Changes.OnlyAdds && len(m.Changes.Truncations) == 0
	}
	return !slices.ContainsFunc(m.Windows.Shipped(), func(w Window) bool { return w.Content != AddedRows })
}

// MayMatchMarked reports whether a new row could be a marked one that has returned to the source.
// hasMarks says that the final table has marked rows when the batch is applied.
func (m Manifest) MayMatchMarked(hasMarks bool) bool {
	// A table that is accepted as it stands may have marks that nothing has counted.
	return m.Deletes == Mark && (hasMarks || m.AcceptTable)
}

// OnlyInserts reports whether the batch can be merged without reading the stored rows, which costs far less.
func (m Manifest) OnlyInserts(hasMarks bool) bool {
	return m.OnlyAdds() && !m.MayMatchMarked(hasMarks)
}
