package plan

import (
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// Outcome is what a batch makes of its table.
type Outcome struct {
	// Windows are all of the table's, as they stand after the batch.
	Windows batch.Windows
	Reach   []batch.Span
	// Mend says that the batch repairs a window.
	Mend bool
	// ForcedIntact says that no forced window has lost a row since its last stamp.
	ForcedIntact bool
}

// Outcome completes the plan with the stamps that its unstamped shipments got as they were read.
func (plan Plan) Outcome(stamps scan.Stamps) Outcome {
	p := plan.planner
	for _, it := range where(p.items, (*item).unstamped) {
		it.now = new(stamps[it.old.Span])
	}
	outcome := Outcome{ForcedIntact: true, Reach: p.reach()}
	for _, it := range p.items {
		w := it.after(p.table)
		w.CountStale = w.CountStale || (w.Pending == "" && w.OverlapsAny(outcome.Reach))
		outcome.Windows = append(outcome.Windows, w)
		outcome.ForcedIntact = outcome.ForcedIntact && (!it.forced || (it.chosen && !it.lostSince))
		outcome.Mend = outcome.Mend || (it.chosen && it.old.Pending == batch.PendingRepair)
	}
	if len(plan.Shipments) > 0 {
		outcome.Windows = join(p.closeTail(outcome.Windows), p.size)
	}
	return outcome
}
