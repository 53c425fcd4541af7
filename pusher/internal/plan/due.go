package plan

import (
	"cmp"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
)

// duringLoad is how often a long run looks for new rows between its batches.
const duringLoad = 5 * time.Minute

// queue returns the windows to look at, in the order in which they should ship:
// forced ones, then changes to shipped ones, then pending ones, each newest first.
func (p *planner) queue() []*candidate {
	due := p.due()
	queue := where(p.windows, func(c *candidate) bool {
		switch {
		case c.forced:
			return true
		case c.held:
			return false
		case p.request.Only != nil:
			return c.pending() && c.old.Overlaps(*p.request.Only)
		default:
			return c.pending() || (due[c] && !p.request.Captured)
		}
	})
	slices.Reverse(queue)
	slices.SortStableFunc(queue, func(a, b *candidate) int { return cmp.Compare(a.rank(), b.rank()) })
	return queue
}

func (c *candidate) rank() int {
	switch {
	case c.forced:
		return 0
	case !c.pending():
		return 1
	default:
		return 2
	}
}

// due returns the windows to restamp. In a small table that is all of them. In
// a large one it is the recent ones, and the longest unchecked in proportion to
// the time since the last run, so that each is seen every RecheckEvery.
func (p *planner) due() map[*candidate]bool {
	now := p.table.Moment.Taken
	recheckEvery := p.request.RecheckEvery
	sinceLastRun := max(0, p.request.RunStart.Sub(p.request.LastRun))
	untilNextRun := min(sinceLastRun, config.TimerPeriod)

	// quota is how many more rows this run should recheck.
	quota := float64(windowsOf(p.windows).Rows()) * min(1, float64(sinceLastRun)/float64(recheckEvery))
	quota -= float64(windowsOf(where(p.windows, p.checkedInThisRun)).Rows())

	longestUnchecked := func(a, b *candidate) int { return cmp.Compare(a.old.Checked, b.old.Checked) }
	due := map[*candidate]bool{}
	for _, c := range slices.SortedStableFunc(slices.Values(p.windows), longestUnchecked) {
		age := now.Sub(time.UnixMicro(c.old.Checked))
		// A time in the future is another host's clock, and proves nothing.
		unproven := age < 0
		needed := unproven || !p.large || p.expectsRows(c, now) || age+untilNextRun > recheckEvery
		switch {
		case p.checkedInThisRun(c):
			due[c] = unproven || (needed && age > duringLoad)
		case needed || quota > float64(c.old.Rows)/2:
			due[c] = true
			quota -= float64(c.old.Rows)
		}
	}
	return due
}

func (p *planner) checkedInThisRun(c *candidate) bool {
	return !p.request.First && c.old.Checked >= p.request.RunStart.UnixMicro()
}

// expectsRows reports whether new rows are to be expected in a window.
func (p *planner) expectsRows(c *candidate, now time.Time) bool {
	axis := p.table.Shape.Axis()
	fewNulls := c.old.Null && c.old.Rows <= p.windowRows
	holdsNow := axis.Timed() && c.old.Overlaps(batch.Span{From: axis.Position(now), To: axis.Position(now) + 1})
	atEnd := slices.Contains(p.windows[max(0, len(p.windows)-2):], c)
	grewLately := now.Sub(time.UnixMicro(c.old.Grew)) < p.request.RecheckEvery
	return fewNulls || holdsNow || atEnd || grewLately
}
