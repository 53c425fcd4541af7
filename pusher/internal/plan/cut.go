package plan

import (
	"context"
	"math"
	"slices"

	"waybill.invalid/shared/batch"
)

const (
	windowsPerBatch = 10
	// usualWindows bounds a manifest: past it, windows grow with the table.
	usualWindows = 1000
	// batchBytes bounds a batch of wide rows.
	batchBytes = 1 << 30
	// mostPasses bounds how often a first load reads a table whose windows no index finds.
	mostPasses = 16
)

// layOut takes over the previous windows, or cuts the table from a sample.
func (p *planner) layOut(ctx context.Context) error {
	windows := p.Windows
	if windows == nil {
		sample, err := p.table.Sample(ctx, p.table.Shape.Cursor)
		if err != nil {
			return err
		}
		p.sizeFor(sample.Rows)
		// Each reader takes one window at a time, so even a short table has one for each.
		readers := int64(p.table.Readers())
		size := min(p.size, max(1, (sample.Rows+readers-1)/readers))
		for _, span := range batch.Everything(p.table.Shape) {
			spans, rows := []batch.Span{span}, sample.Nulls
			if !span.Null {
				spans, rows = divide(span, sample.Cuts(span, size)), sample.Rows-sample.Nulls
			}
			for _, s := range spans {
				windows = append(windows, batch.Window{Span: s, Pending: p.Owe, Expected: rows / int64(len(spans))})
			}
		}
	}
	var rows int64
	horizon := p.table.Snapshot.Xmin
	for _, w := range windows {
		rows += w.Rows + w.Expected
		if w.Pending != batch.PendingFirstLoad && w.Xmin != 0 {
			horizon = min(horizon, w.Xmin)
		}
	}
	p.sizeFor(rows)
	for _, w := range windows {
		w.Content, w.MayHaveDeletes = "", w.MayHaveDeletes && w.Pending == batch.PendingRepair
		if w.Pending == batch.PendingFirstLoad {
			// A row that has moved here from a shipped window is no older than that window's horizon.
			w.Xmin = horizon
		}
		p.items = append(p.items, &item{old: w, forced: w.OverlapsAny(p.Forced), held: w.OverlapsAny(p.Held)})
	}
	return nil
}

func (p *planner) sizeFor(rows int64) {
	p.large = rows > p.RecheckAllBelow
	p.budget = min(p.BatchRows, batchBytes/max(1, p.table.Relation.Bytes/max(1, rows)))
	p.size = max(1, p.budget/windowsPerBatch, rows/usualWindows)
	p.budget = max(p.budget, p.size*int64(p.table.Readers()))
	if p.table.Relation.Bytes > batchBytes && !p.table.Clustered() {
		p.budget = max(p.budget, rows/mostPasses)
	}
	if p.DryRun {
		p.budget = math.MaxInt64
	}
}

func divide(span batch.Span, cuts []int64) []batch.Span {
	var spans []batch.Span
	for _, cut := range cuts {
		if span.From < cut && cut < span.To {
			spans, span.From = append(spans, batch.Span{From: span.From, To: cut}), cut
		}
	}
	return append(spans, span)
}

// split puts pieces in the place of a window. Each has the window's verdict, and its own stamp.
func (p *planner) split(ctx context.Context, it *item, cuts []int64) ([]*item, error) {
	spans := divide(it.old.Span, cuts)
	if len(spans) == 1 {
		return []*item{it}, nil
	}
	pieces := make([]*item, len(spans))
	for i, span := range spans {
		pieces[i] = new(*it)
		pieces[i].old.Span, pieces[i].old.Expected, pieces[i].cut = span, it.old.Expected/int64(len(spans)), true
	}
	at := slices.Index(p.items, it)
	p.items = slices.Replace(p.items, at, at+1, pieces...)
	return pieces, p.measure(ctx, pieces)
}

// cutUp splits a window that has grown to more than twice the size.
func (p *planner) cutUp(ctx context.Context, it *item) ([]*item, error) {
	const crowded = batch.MaxWindows - 1000
	if it.cut || it.now.Rows <= 2*p.size || it.old.Null || p.table.Shape.Cursor == "" || len(p.items) >= crowded {
		return []*item{it}, nil
	}
	sample, err := p.table.SampleWindow(ctx, it.old, it.now.Rows)
	if err != nil {
		return nil, err
	}
	return p.split(ctx, it, sample.Cuts(it.old.Span, max(p.size, it.now.Rows/(usualWindows/2))))
}

// isolate makes whole windows of a range that a person has asked for, and has them owed.
func (p *planner) isolate(ctx context.Context, only batch.Span) error {
	for _, it := range where(p.items, func(it *item) bool { return it.old.Overlaps(only) }) {
		if len(divide(it.old.Span, []int64{only.From, only.To})) == 1 {
			if it.old.Pending != batch.PendingFirstLoad {
				it.old.Pending = batch.PendingRepair
			}
			continue
		}
		if err := p.stamp(ctx, []*item{it}); err != nil {
			return err
		}
		pieces, err := p.split(ctx, it, []int64{only.From, only.To})
		if err != nil {
			return err
		}
		for _, piece := range pieces {
			unchanged := it.sent == ""
			if unchanged {
				piece.old.Stamp, piece.old.KeyRange = piece.now.Stamp, piece.now.KeyRange
			} else {
				// There is no telling which of the old stamp's rows lay in this piece.
				piece.old.Stamp, piece.old.Expected, piece.old.MayHaveDeletes = batch.Stamp{}, piece.now.Rows, it.lost
			}
			if it.old.Pending != batch.PendingFirstLoad && (!unchanged || piece.old.Overlaps(only)) {
				piece.old.Pending = batch.PendingRepair
			}
			piece.sent, piece.since, piece.cut = "", 0, false
			piece.judge(p.table)
		}
	}
	return nil
}

// closeTail ends the last window just past its last row. New rows then come in
// a window of their own, apart from changes to old ones.
func (p *planner) closeTail(windows batch.Windows) batch.Windows {
	it, last := p.items[len(p.items)-1], &windows[len(windows)-1]
	if !it.chosen || it.now.Last == nil || !p.table.Shape.Axis().Holds(*it.now.Last+1) || len(windows) >= batch.MaxWindows {
		return windows
	}
	tail := *last
	tail.From, tail.Stamp, tail.KeyRange = *it.now.Last+1, batch.Stamp{}, nil
	last.To = tail.From
	return append(windows, tail)
}

// join makes one window of small neighbours that the batch does not touch. The last two stay apart.
func join(windows batch.Windows, size int64) batch.Windows {
	quiet := func(w batch.Window) bool { return !w.Null && w.Content == "" && w.Pending == "" }
	joined := windows[:1:1]
	for i, w := range windows[1:] {
		into := &joined[len(joined)-1]
		alike := into.Partitions == w.Partitions && into.Truncated == w.Truncated
		if i >= len(windows)-3 || !quiet(*into) || !quiet(w) || into.Rows+w.Rows > size || !alike {
			joined = append(joined, w)
			continue
		}
		into.To, into.Stamp, into.KeyRange = w.To, into.Plus(w.Stamp), into.KeyRange.Join(w.KeyRange)
		into.Xmin, into.Xmax, into.Checked = min(into.Xmin, w.Xmin), min(into.Xmax, w.Xmax), min(into.Checked, w.Checked)
		into.Grew, into.CountStale = max(into.Grew, w.Grew), into.CountStale || w.CountStale
	}
	return joined
}
