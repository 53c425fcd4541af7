package plan

import (
	"cmp"
	"slices"
	"time"

	"waybill.invalid/shared/batch"
)

const (
	// timerPeriod is how often the timer starts a run.
	timerPeriod = 15 * time.Minute
	// duringLoad is how often a long run looks for new rows between its batches.
	duringLoad = 5 * time.Minute
)

// candidates returns the windows to look at, in the order in which they should ship:
// forced ones, then changes to shipped ones, then what is owed, each newest first.
func (p *planner) candidates() []*item {
	due := p.due()
	rank := func(it *item) int {
		switch {
		case it.forced:
			return 0
		case it.old.Pending == "":
			return 1
		default:
			return 2
		}
	}
	todo := where(p.items, func(it *item) bool {
		if p.Only != nil {
			return it.forced || (!it.held && it.old.Pending != "" && it.old.Overlaps(*p.Only))
		}
		return it.forced || (!it.held && (it.old.Pending != "" || (due[it] && !p.Streamed)))
	})
	slices.Reverse(todo)
	slices.SortStableFunc(todo, func(a, b *item) int { return cmp.Compare(rank(a), rank(b)) })
	return todo
}

// due returns the windows to restamp. In a small table that is all of them. In
// a large one it is the recent ones, and the longest unchecked in proportion to
// the time since the last run, so that each is seen every RecheckEvery.
func (p *planner) due() map[*item]bool {
	now, sinceLastRun := p.table.Snapshot.Taken, max(0, p.RunStart.Sub(p.LastRun))
	share := float64(windowsOf(p.items).Rows()) * min(1, float64(sinceLastRun)/float64(p.RecheckEvery))
	inThisRun := func(it *item) bool { return !p.First && it.old.Checked >= p.RunStart.UnixMicro() }
	share -= float64(windowsOf(where(p.items, inThisRun)).Rows())

	due := map[*item]bool{}
	for _, it := range slices.SortedStableFunc(slices.Values(p.items), func(a, b *item) int { return cmp.Compare(a.old.Checked, b.old.Checked) }) {
		age := now.Sub(time.UnixMicro(it.old.Checked))
		// A time in the future is another host's clock, and proves nothing.
		wanted := !p.large || p.recent(it, now) || age < 0 || age+min(sinceLastRun, timerPeriod) > p.RecheckEvery
		if inThisRun(it) {
			due[it] = wanted && (age < 0 || age > duringLoad)
		} else if due[it] = wanted || share > float64(it.old.Rows)/2; due[it] {
			share -= float64(it.old.Rows)
		}
	}
	return due
}

// recent reports whether new rows are to be expected in a window.
func (p *planner) recent(it *item, now time.Time) bool {
	w, axis := it.old, p.table.Shape.Axis()
	if w.Null && w.Rows <= p.size {
		return true
	}
	if axis.Timed() && w.Overlaps(batch.Span{From: axis.Position(now), To: axis.Position(now) + 1}) {
		return true
	}
	return slices.Contains(p.items[max(0, len(p.items)-2):], it) || now.Sub(time.UnixMicro(w.Grew)) < p.RecheckEvery
}
