// Package plan decides what a table's next batch holds.
//
// No window is ever final: one whose stamp has changed is shipped again,
// whatever its place, so a row cannot be passed over by committing late.
//
// Where a row can move between windows, two rules keep it single and unmarked.
// A batch names every window in which BigQuery may still have one of its keys
// (its reach). And a window that may have lost keys is held back until the
// windows that they may have moved to can go in the same batch.
package plan

import (
	"context"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sketch"
)

// Request is what one batch is planned from.
type Request struct {
	// Windows are those of the previous batch. If there are none, the table is cut afresh and each owes Owe.
	Windows batch.Windows
	Owe     batch.Pending
	// Forced windows go in this batch, however large it gets.
	Forced []batch.Span
	// Only, if set, is the one range to ship, whole.
	Only *batch.Span
	// Held are the windows that earlier batches of this run have held back.
	Held []batch.Span

	// RunStart is when this run began, and LastRun when the one before it ended well.
	RunStart, LastRun time.Time
	// First says that this is the run's first batch for the table.
	First bool
	Policy
}

// Policy holds the settings that size batches and rechecks.
type Policy struct {
	BatchRows    int64
	RecheckEvery time.Duration
	// RecheckAllBelow is the number of rows up to which every run restamps the whole table.
	RecheckAllBelow int64
	// Streamed says that a stream keeps the shipped windows up to date, and has written to the pending ones too.
	Streamed bool
	// MaySketch lets the batch sketch keys rather than list them.
	MaySketch bool
	// DryRun plans all that is owed as one batch, and stamps every window of it.
	DryRun bool
}

// Plan is one batch, or none if it has no shipments.
type Plan struct {
	Shipments []scan.Shipment
	// Sketch is empty and of the right size, if any shipment is sketched.
	Sketch *sketch.Sketch
	// Later estimates the rows that are owed after the batch.
	Later int64
	// More says that another batch should follow at once, with Held.
	More bool
	Held []batch.Span

	planner *planner
}

// stampsPerExport is about how many rows can be stamped in the time that one is exported.
const stampsPerExport = 8

type planner struct {
	Request
	table *scan.Table
	// items cover the table, in order.
	items []*item
	// size is the number of rows that a window should have, and budget what the batch can still take.
	size, budget int64
	// large says that the table is rechecked in slices.
	large bool
}

// Make plans the next batch of a table.
func Make(ctx context.Context, table *scan.Table, request Request) (Plan, error) {
	p := &planner{Request: request, table: table}
	if err := p.layOut(ctx); err != nil {
		return Plan{}, err
	}
	if p.Only != nil && p.First {
		if err := p.isolate(ctx, *p.Only); err != nil {
			return Plan{}, err
		}
	}
	left, err := p.fill(ctx, p.candidates())
	if err == nil && left {
		err = p.makeRoomForOwed(ctx)
	}
	if err == nil && !left {
		err = p.releaseHeld(ctx)
	}
	if err != nil {
		return Plan{}, err
	}
	return p.result(left), nil
}

// makeRoomForOwed adds owed windows to a batch that changes alone have filled. A load would never end on a table that is always that busy.
func (p *planner) makeRoomForOwed(ctx context.Context) error {
	if slices.ContainsFunc(p.items, func(it *item) bool { return it.chosen && it.old.Pending != "" }) {
		return nil
	}
	p.budget = p.size * windowsPerBatch / 2
	_, err := p.fill(ctx, where(p.candidates(), func(it *item) bool { return it.old.Pending != "" && !it.chosen }))
	return err
}

// fill takes changed windows, in order, until the batch is full. It reports whether any are left.
func (p *planner) fill(ctx context.Context, todo []*item) (bool, error) {
	for len(todo) > 0 {
		it := todo[0]
		if p.budget <= 0 && !it.forced && (it.now == nil || it.sent != "") {
			return true, nil
		}
		if p.needsNoStamp(it) {
			p.takeUnstamped(it)
			todo = todo[1:]
			continue
		}
		if it.now == nil {
			if err := p.stamp(ctx, slices.DeleteFunc(slices.Clone(p.worthStamping(todo)), p.needsNoStamp)); err != nil {
				return false, err
			}
		}
		todo = todo[1:]
		switch {
		case it.sent == "":
			// A long recheck is spread over several snapshots too. A lagging standby's would never count as done.
			if p.large && p.table.Clustered() && p.table.Snapshot.Behind == nil {
				p.budget -= it.old.Rows / stampsPerExport
			}
		case it.lost && p.table.Shape.Movable():
			it.held = true
		default:
			pending, err := p.take(ctx, it)
			if err != nil {
				return false, err
			}
			slices.Reverse(pending)
			todo = append(pending, todo...)
		}
	}
	return false, nil
}

// worthStamping returns the next windows that this batch is likely to reach.
func (p *planner) worthStamping(todo []*item) []*item {
	var rows int64
	for i, it := range todo {
		if i > 0 && rows >= p.budget && !it.forced {
			return todo[:i]
		}
		switch {
		case it.old.Pending != "":
			rows += it.old.Rows + it.old.Expected
		case p.table.Clustered():
			// Most windows turn out unchanged.
			rows += it.old.Rows / stampsPerExport
		}
	}
	return todo
}

// needsNoStamp reports whether a window ships whole whatever it holds, has no rows to lose, and was cut to size.
func (p *planner) needsNoStamp(it *item) bool {
	w := it.old
	return it.now == nil && w.Pending != "" && w.Rows == 0 && !w.MayHaveDeletes && w.Expected > 0 && !p.DryRun
}

// takeUnstamped puts a window in the batch that will be stamped as it is read.
func (p *planner) takeUnstamped(it *item) {
	it.now = &scan.Stamped{}
	p.judge(it)
	it.now, it.chosen = nil, true
	p.budget -= it.old.Expected
}

// take puts a window in the batch, cut up if it has grown too large. If it was
// empty, its pieces are returned instead, as pending windows for any batch to take.
func (p *planner) take(ctx context.Context, it *item) ([]*item, error) {
	pieces, err := p.cutUp(ctx, it)
	if err != nil {
		return nil, err
	}
	if len(pieces) > 1 && it.sent == batch.AddedRows && it.old.Rows == 0 {
		for _, piece := range pieces {
			piece.old.Pending, piece.old.Expected = batch.PendingFirstLoad, piece.now.Rows
		}
		return pieces, nil
	}
	for _, piece := range pieces {
		piece.chosen = true
		shipment := piece.shipment(p.table)
		p.budget -= shipment.Rows + shipment.Keys/10
	}
	return nil, nil
}

// sketch turns the batch's listings into a sketch, where few rows have changed among many.
func (p *planner) sketch() *sketch.Sketch {
	listed := where(p.items, func(it *item) bool { return it.chosen && it.sent == batch.ListedKeys })
	var keys, passed int64
	for _, it := range listed {
		keys, passed = keys+it.now.Rows, passed+it.old.Rows-(it.now.Rows-it.now.Fresh)
	}
	// A sketch has a few hundred cells at the least, and a listed key is smaller than a cell.
	if worthwhile := keys > 10*(passed+200); !p.MaySketch || !worthwhile || passed < 0 || passed > sketch.MaxKeys {
		return nil
	}
	for _, it := range listed {
		it.sent = batch.SketchedKeys
	}
	return sketch.New(passed)
}

func (p *planner) result(more bool) Plan {
	plan := Plan{More: more, Sketch: p.sketch(), planner: p}
	for _, it := range p.items {
		switch {
		case it.chosen:
			plan.Shipments = append(plan.Shipments, it.shipment(p.table))
		case it.old.Pending != "":
			plan.Later += it.old.Rows + it.old.Expected
		}
		if it.held && !it.chosen {
			plan.Held = append(plan.Held, it.old.Span)
		}
	}
	return plan
}
