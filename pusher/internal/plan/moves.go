package plan

import (
	"context"
	"slices"

	"waybill.invalid/shared/batch"
)

// releaseHeld ships the windows that may have lost keys, together with every
// changed window that those keys could have moved to.
func (p *planner) releaseHeld(ctx context.Context) error {
	held := where(p.windows, func(c *candidate) bool { return c.held })
	if len(held) == 0 {
		return nil
	}
	destinations, err := p.destinations(ctx, held)
	if err != nil {
		return err
	}
	if err := p.stamp(ctx, slices.Concat(held, destinations)); err != nil {
		return err
	}
	// A destination that has lost keys too widens the search. One more pass, over everything, ends it.
	if slices.ContainsFunc(destinations, func(c *candidate) bool { return c.mayHaveDeletes }) {
		destinations = slices.Clone(p.windows)
		if err := p.stamp(ctx, destinations); err != nil {
			return err
		}
	}
	for _, c := range where(p.windows, func(c *candidate) bool { return c.held || slices.Contains(destinations, c) }) {
		c.held = false
		if !c.mayDiffer() || c.chosen {
			continue
		}
		pieces, err := p.choose(ctx, c)
		if err != nil {
			return err
		}
		for _, piece := range pieces {
			piece.chosen = true
		}
	}
	return nil
}

// destinations returns the windows outside the batch that could now hold a key of the held ones.
func (p *planner) destinations(ctx context.Context, held []*candidate) ([]*candidate, error) {
	others := where(p.windows, func(c *candidate) bool { return !c.held && !c.chosen && c.mayDiffer() })
	if len(others) == 0 {
		return nil, nil
	}
	var keys *batch.KeyRange
	for _, c := range held {
		if c.old.KeyRange == nil || c.old.MayHaveDeletes {
			return others, nil
		}
		keys = keys.Join(c.old.KeyRange)
	}
	holding, err := p.differ.Holding(ctx, windowsOf(others), *keys)
	if err != nil {
		return nil, err
	}
	spans := holding.Spans()
	return where(others, func(c *candidate) bool { return c.old.OverlapsAny(spans) }), nil
}

// extraScanSpans returns the windows outside the batch in which BigQuery may have a key that the batch ships.
func (p *planner) extraScanSpans() []batch.Span {
	if !p.table.Shape.Movable() {
		return nil
	}
	origins := where(p.windows, (*candidate).mayHoldMovedKeys)
	// After a swap or a restore, a row's version says nothing of when it came.
	anyRowMayHaveMoved := slices.ContainsFunc(origins, (*candidate).pending)
	keys, arrived := p.arrivals(anyRowMayHaveMoved)
	if !arrived {
		return nil
	}
	origins = where(origins, func(c *candidate) bool {
		return !p.table.Shape.TracksKeys() || c.old.Pending == batch.PendingRepair || c.old.KeyRange.Overlaps(keys)
	})
	return batch.Union(windowsOf(origins).Spans())
}

// mayHoldMovedKeys reports whether BigQuery may be left with a key in this window that the source has elsewhere.
func (c *candidate) mayHoldMovedKeys() bool {
	switch {
	case c.chosen:
		return false
	case c.old.Pending == batch.PendingRepair:
		return true
	default:
		return c.old.Rows > 0 && (!c.stamped() || c.mayHaveDeletes)
	}
}

// arrivals reports whether a key may have come into a window of the batch, and returns the range of such keys.
func (p *planner) arrivals(anyRowMayHaveMoved bool) (keys *batch.KeyRange, arrived bool) {
	for _, c := range p.windows {
		sameKeys := c.content == batch.ChangedRows && !c.old.CountStale
		switch {
		case !c.chosen || c.now.Rows == 0 || sameKeys:
		case anyRowMayHaveMoved || !c.checkpointUsable:
			arrived = true
			keys = keys.Join(c.now.KeyRange)
		case c.now.Changed > 0:
			arrived = true
			keys = keys.Join(c.now.ChangedKeys)
		}
	}
	return keys, arrived
}
