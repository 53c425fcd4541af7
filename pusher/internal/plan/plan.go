// Package plan decides what a table's next batch holds. It only asks its table questions: it reads no row and writes nothing.
//
// No window is ever final: one whose stamp has changed is shipped again,
// whatever its place, so a row cannot be passed over by committing late.
//
// Where a row can move between windows, two rules keep it single and unmarked.
// A batch names every window in which BigQuery may still have one of its keys
// (its extra scan spans). And a window that may have lost keys is held back until the
// windows that they may have moved to can go in the same batch.
package plan

import (
	"context"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sketch"
)

// Request is what one batch is planned from.
type Request struct {
	// Windows are those of the previous batch. If there are none, the table is cut afresh, into windows that are Pending.
	Windows batch.Windows
	Pending batch.Pending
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
	// Captured says that a change stream keeps the shipped windows up to date, and has written to the pending ones too.
	Captured bool
	// RecheckAtEnd has the batch that takes the last pending window take every other's changed rows too.
	RecheckAtEnd bool
	// MaySketch lets the batch sketch keys rather than list them.
	MaySketch bool
	// Unbounded plans all that is pending as one batch, and stamps every window of it.
	Unbounded bool
}

// Plan is one batch, or none if it has no shipments.
type Plan struct {
	Shipments []source.Shipment
	// Sketch is empty and of the right size, if any shipment is sketched.
	Sketch *sketch.Sketch
	// Later estimates the rows that are pending after the batch.
	Later int64
	// More says that another batch should follow at once, with Held.
	More bool
	Held []batch.Span

	planner *planner
}

const (
	// stampsPerExport is about how many rows can be stamped in the time that one is exported.
	stampsPerExport = 8
	// keysPerRow is about how many keys can be listed in that time.
	keysPerRow = 10
)

type planner struct {
	request Request
	differ  source.Differ
	table   source.Description
	// windows cover the table, in order.
	windows []*candidate
	// windowRows is the number of rows that a window should have.
	windowRows int64
	// budget is how many more rows the batch can take.
	budget int64
	// large says that a run rechecks only some of the windows.
	large bool
}

// Make plans the next batch of a table.
func Make(ctx context.Context, table source.Differ, request Request) (Plan, error) {
	p := &planner{request: request, differ: table, table: table.Describe()}
	if err := p.layOut(ctx); err != nil {
		return Plan{}, err
	}
	if request.Only != nil && request.First {
		if err := p.isolate(ctx, *request.Only); err != nil {
			return Plan{}, err
		}
	}
	more, err := p.fill(ctx, p.queue())
	if err != nil {
		return Plan{}, err
	}
	switch {
	case more:
		err = p.makeRoomForPending(ctx)
	case request.RecheckAtEnd:
		err = p.recheckTheRest(ctx)
	default:
		err = p.releaseHeld(ctx)
	}
	if err != nil {
		return Plan{}, err
	}
	return p.result(more), nil
}

// recheckTheRest forces into the batch the windows that it does not have yet.
func (p *planner) recheckTheRest(ctx context.Context) error {
	rest := where(p.windows, func(c *candidate) bool { return !c.chosen })
	for _, c := range rest {
		c.forced = true
	}
	_, err := p.fill(ctx, rest)
	return err
}

// makeRoomForPending adds pending windows to a batch that changes alone have filled.
// A load would never end on a table that is always that busy.
func (p *planner) makeRoomForPending(ctx context.Context) error {
	if slices.ContainsFunc(p.windows, func(c *candidate) bool { return c.chosen && c.pending() }) {
		return nil
	}
	p.budget = p.windowRows * windowsPerBatch / 2
	_, err := p.fill(ctx, where(p.queue(), func(c *candidate) bool { return c.pending() && !c.chosen }))
	return err
}

// fill chooses changed windows, in order, until the batch is full. It reports whether any are left.
func (p *planner) fill(ctx context.Context, queue []*candidate) (bool, error) {
	for len(queue) > 0 {
		c := queue[0]
		if p.budget <= 0 && !c.forced && c.mayDiffer() {
			return true, nil
		}
		if p.needsNoStamp(c) {
			p.chooseUnstamped(c)
			queue = queue[1:]
			continue
		}
		if !c.stamped() {
			next := slices.Clone(p.worthStamping(queue))
			if err := p.stamp(ctx, slices.DeleteFunc(next, p.needsNoStamp)); err != nil {
				return false, err
			}
		}
		queue = queue[1:]
		switch {
		case !c.mayDiffer():
			p.chargeRecheck(c)
		case c.mayHaveDeletes && p.table.Shape.Movable():
			c.held = true
		default:
			pieces, err := p.choose(ctx, c)
			if err != nil {
				return false, err
			}
			slices.Reverse(pieces)
			queue = append(pieces, queue...)
		}
	}
	return false, nil
}

// chargeRecheck spreads a long recheck over several snapshots. A lagging standby's would never count as done.
func (p *planner) chargeRecheck(c *candidate) {
	if p.large && p.table.Clustered && p.table.Moment.Behind == nil {
		p.budget -= c.old.Rows / stampsPerExport
	}
}

// worthStamping returns the next windows that this batch is likely to reach.
func (p *planner) worthStamping(queue []*candidate) []*candidate {
	var rows int64
	for i, c := range queue {
		if i > 0 && rows >= p.budget && !c.forced {
			return queue[:i]
		}
		switch {
		case c.pending():
			rows += c.old.Rows + c.old.Expected
		case p.table.Clustered:
			// Most windows turn out unchanged.
			rows += c.old.Rows / stampsPerExport
		}
	}
	return queue
}

// needsNoStamp reports whether a window ships whole whatever it holds, has no rows to lose, and was cut to size.
func (p *planner) needsNoStamp(c *candidate) bool {
	nothingToLose := c.old.Rows == 0 && !c.old.MayHaveDeletes
	return !c.stamped() && c.pending() && nothingToLose && c.old.Expected > 0 && !p.request.Unbounded
}

// chooseUnstamped puts a window in the batch that will be stamped as it is read.
func (p *planner) chooseUnstamped(c *candidate) {
	c.verdict = p.judge(c.old, source.Delta{})
	c.chosen = true
	p.budget -= c.old.Expected
}

// choose puts a window in the batch, cut up if it has grown too large. If it was
// empty, its pieces are returned instead, as pending windows for any batch to take.
func (p *planner) choose(ctx context.Context, c *candidate) ([]*candidate, error) {
	pieces, err := p.cutUp(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(pieces) > 1 && c.content == batch.AddedRows && c.old.Rows == 0 {
		for _, piece := range pieces {
			piece.old.Pending = batch.PendingFirstLoad
			piece.old.Expected = piece.now.Rows
		}
		return pieces, nil
	}
	for _, piece := range pieces {
		piece.chosen = true
		shipment := piece.shipment(p.table.Shape)
		p.budget -= shipment.Rows + shipment.Keys/keysPerRow
	}
	return nil, nil
}

// sketch turns the batch's listings into a sketch, where few rows have changed among many.
func (p *planner) sketch() *sketch.Sketch {
	listed := where(p.windows, func(c *candidate) bool { return c.chosen && c.content == batch.ListedKeys })
	// outdated counts the stored rows that have changed or left.
	var keys, outdated int64
	for _, c := range listed {
		keys += c.now.Rows
		outdated += c.old.Rows - (c.now.Rows - c.now.Changed)
	}
	// A sketch has a few hundred cells at the least, and a listed key is smaller than a cell.
	worthwhile := keys > 10*(outdated+200)
	if !p.request.MaySketch || !worthwhile || outdated < 0 || outdated > sketch.MaxKeys {
		return nil
	}
	for _, c := range listed {
		c.content = batch.SketchedKeys
	}
	return sketch.New(outdated)
}

func (p *planner) result(more bool) Plan {
	plan := Plan{More: more, Sketch: p.sketch(), planner: p}
	for _, c := range p.windows {
		if c.chosen {
			plan.Shipments = append(plan.Shipments, c.shipment(p.table.Shape))
			continue
		}
		if c.pending() {
			plan.Later += c.old.Rows + c.old.Expected
		}
		if c.held {
			plan.Held = append(plan.Held, c.old.Span)
		}
	}
	return plan
}
