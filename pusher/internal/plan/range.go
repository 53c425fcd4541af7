package plan

import (
	"context"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// isolate makes whole windows of a range that a person has asked for, and has them pending.
func (p *planner) isolate(ctx context.Context, only batch.Span) error {
	cuts := []int64{only.From, only.To}
	for _, c := range where(p.windows, func(c *candidate) bool { return c.old.Overlaps(only) }) {
		if len(divide(c.old.Span, cuts)) == 1 {
			c.needRepair()
			continue
		}
		if err := p.stamp(ctx, []*candidate{c}); err != nil {
			return err
		}
		pieces, err := p.split(ctx, c, cuts)
		if err != nil {
			return err
		}
		for _, piece := range pieces {
			piece.standAlone(only)
		}
	}
	return nil
}

// standAlone gives a piece a past of its own, since it may be shipped without the others.
func (c *candidate) standAlone(only batch.Span) {
	if c.mayDiffer() {
		// There is no telling which of the old stamp's rows lay in this piece.
		c.old.Stamp = batch.Stamp{}
		c.old.Expected = c.now.Rows
		c.old.MayHaveDeletes = c.mayHaveDeletes
	} else {
		c.old.Stamp = c.now.Stamp
		c.old.KeyRange = c.now.KeyRange
	}
	if c.mayDiffer() || c.old.Overlaps(only) {
		c.needRepair()
	}
	c.piece = false
	c.verdict = judge(c.old, source.Delta{Change: source.Same, CheckpointUsable: c.now.CheckpointUsable})
}

// needRepair has the window shipped whole. A first load does that too.
func (c *candidate) needRepair() {
	if c.old.Pending != batch.PendingFirstLoad {
		c.old.Pending = batch.PendingRepair
	}
}
