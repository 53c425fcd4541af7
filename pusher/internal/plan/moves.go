package plan

import (
	"context"
	"slices"

	"waybill.invalid/shared/batch"
)

// releaseHeld ships the windows that may have lost keys, together with every
// changed window that those keys could have moved to.
func (p *planner) releaseHeld(ctx context.Context) error {
	held := where(p.items, func(it *item) bool { return it.held })
	if len(held) == 0 {
		return nil
	}
	suspects, err := p.destinations(ctx, held)
	if err != nil {
		return err
	}
	if err := p.stamp(ctx, slices.Concat(held, suspects)); err != nil {
		return err
	}
	// A destination that has lost keys too widens the search. One more round, over everything, ends it.
	if slices.ContainsFunc(suspects, func(it *item) bool { return it.lost }) {
		suspects = slices.Clone(p.items)
		if err := p.stamp(ctx, suspects); err != nil {
			return err
		}
	}
	for _, it := range where(p.items, func(it *item) bool { return it.held || slices.Contains(suspects, it) }) {
		if it.held = false; it.sent == "" || it.chosen {
			continue
		}
		pieces, err := p.take(ctx, it)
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
func (p *planner) destinations(ctx context.Context, held []*item) ([]*item, error) {
	others := where(p.items, func(it *item) bool { return !it.held && !it.chosen && (it.now == nil || it.sent != "") })
	var keys *batch.KeyRange
	for _, it := range held {
		if it.old.KeyRange == nil || it.old.MayHaveDeletes {
			return others, nil
		}
		keys = keys.Join(it.old.KeyRange)
	}
	if len(others) == 0 {
		return nil, nil
	}
	holding, err := p.table.Holding(ctx, windowsOf(others), *keys)
	return where(others, func(it *item) bool { return it.old.OverlapsAny(holding.Spans()) }), err
}

// reach returns the windows outside the batch in which BigQuery may have a key that the batch ships.
func (p *planner) reach() []batch.Span {
	if !p.table.Shape.Movable() {
		return nil
	}
	sources := where(p.items, func(it *item) bool {
		if it.old.Pending == batch.PendingRepair {
			return !it.chosen
		}
		return !it.chosen && it.old.Rows > 0 && (it.now == nil || it.lost)
	})
	// After a swap or a restore, a row's version says nothing of when it came.
	undated := slices.ContainsFunc(sources, func(it *item) bool { return it.old.Pending != "" })
	var (
		arrivals bool
		keys     *batch.KeyRange
	)
	for _, it := range p.items {
		switch {
		case !it.chosen || it.now.Rows == 0 || (it.sent == batch.ChangedRows && !it.old.CountStale):
		case undated || !it.dated:
			arrivals, keys = true, keys.Join(it.now.KeyRange)
		case it.now.Fresh > 0:
			arrivals, keys = true, keys.Join(it.now.FreshKeys)
		}
	}
	return batch.Union(windowsOf(where(sources, func(it *item) bool {
		return arrivals && (!p.table.Shape.TracksKeys() || it.old.Pending == batch.PendingRepair || it.old.KeyRange.Overlaps(keys))
	})).Spans())
}
