package plan

import (
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// Outcome is what a batch makes of its table.
type Outcome struct {
	// Windows are all of the table's, as they stand after the batch.
	Windows        batch.Windows
	ExtraScanSpans []batch.Span
	// Repair says that the batch repairs a window.
	Repair bool
	// ForcedIntact says that no forced window has lost a row since its last stamp.
	ForcedIntact bool
}

// Outcome completes the plan with the deltas that its unstamped shipments got as they were read.
func (plan Plan) Outcome(deltas source.Deltas) Outcome {
	p := plan.planner
	for _, c := range p.windows {
		if c.chosen && !c.stamped() {
			c.now = new(deltas[c.old.Span])
			c.verdict = p.judge(c.old, *c.now)
		}
	}
	outcome := Outcome{ForcedIntact: true, ExtraScanSpans: p.extraScanSpans()}
	for _, c := range p.windows {
		w := c.after(p.table)
		if w.Pending == "" && w.OverlapsAny(outcome.ExtraScanSpans) {
			w.CountStale = true
		}
		outcome.Windows = append(outcome.Windows, w)
		if c.forced && (!c.chosen || c.keysLeft) {
			outcome.ForcedIntact = false
		}
		if c.chosen && c.old.Pending == batch.PendingRepair {
			outcome.Repair = true
		}
	}
	if len(plan.Shipments) > 0 {
		outcome.Windows = joinSmall(p.closeTail(outcome.Windows), p.windowRows)
	}
	return outcome
}
