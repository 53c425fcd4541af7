package plan

import (
	"context"
	"math"
	"slices"

	"waybill.invalid/pusher/internal/source"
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
	windows := p.request.Windows
	if windows == nil {
		sample, err := p.differ.Sample(ctx, p.table.Shape.Cursor)
		if err != nil {
			return err
		}
		windows = p.cutTable(sample)
	}
	var rows int64
	oldest := p.table.Checkpoint
	for _, w := range windows {
		rows += w.Rows + w.Expected
		if w.Pending != batch.PendingFirstLoad {
			oldest = oldest.Backdated(w.Checkpoint)
		}
	}
	p.sizeFor(rows)
	for _, w := range windows {
		w.Content = ""
		w.MayHaveDeletes = w.MayHaveDeletes && w.Pending == batch.PendingRepair
		if w.Pending == batch.PendingFirstLoad {
			// A row that has moved here from a shipped window must count as changed.
			w.Checkpoint = oldest
		}
		c := &candidate{old: w, forced: w.OverlapsAny(p.request.Forced), held: w.OverlapsAny(p.request.Held)}
		p.windows = append(p.windows, c)
	}
	return nil
}

// cutTable returns the pending windows of a table that has none yet.
func (p *planner) cutTable(sample source.Sample) batch.Windows {
	p.sizeFor(sample.Rows)
	// Each reader takes one window at a time, so even a short table has one for each.
	readers := int64(p.table.Readers)
	size := min(p.windowRows, max(1, (sample.Rows+readers-1)/readers))
	var windows batch.Windows
	for _, whole := range batch.Everything(p.table.Shape) {
		if whole.Null {
			windows = append(windows, batch.Window{Span: whole, Pending: p.request.Pending, Expected: sample.Nulls})
			continue
		}
		spans := divide(whole, sample.Cuts(whole, size))
		expected := (sample.Rows - sample.Nulls) / int64(len(spans))
		for _, span := range spans {
			windows = append(windows, batch.Window{Span: span, Pending: p.request.Pending, Expected: expected})
		}
	}
	return windows
}

// sizeFor sizes the batch and its windows for a table of so many rows.
func (p *planner) sizeFor(rows int64) {
	rowBytes := max(1, p.table.Bytes/max(1, rows))
	p.large = rows > p.request.RecheckAllBelow
	p.budget = min(p.request.BatchRows, batchBytes/rowBytes)
	p.windowRows = max(1, p.budget/windowsPerBatch, rows/usualWindows)
	p.budget = max(p.budget, p.windowRows*int64(p.table.Readers))
	if p.table.Bytes > batchBytes && !p.table.Clustered {
		p.budget = max(p.budget, rows/mostPasses)
	}
	if p.request.Unbounded {
		p.budget = math.MaxInt64
	}
}

// divide cuts a span at those of the positions, given in order, that lie within it.
func divide(span batch.Span, cuts []int64) []batch.Span {
	var spans []batch.Span
	for _, cut := range cuts {
		if span.From < cut && cut < span.To {
			spans = append(spans, batch.Span{From: span.From, To: cut})
			span.From = cut
		}
	}
	return append(spans, span)
}

// split puts pieces in the place of a window. Each has the window's verdict, and its own stamp.
func (p *planner) split(ctx context.Context, c *candidate, cuts []int64) ([]*candidate, error) {
	spans := divide(c.old.Span, cuts)
	if len(spans) == 1 {
		return []*candidate{c}, nil
	}
	var pieces []*candidate
	for _, span := range spans {
		piece := *c
		piece.old.Span = span
		piece.old.Expected /= int64(len(spans))
		piece.piece = true
		pieces = append(pieces, &piece)
	}
	at := slices.Index(p.windows, c)
	p.windows = slices.Replace(p.windows, at, at+1, pieces...)
	return pieces, p.diff(ctx, pieces)
}

// cutUp splits a window that has grown to more than twice the size.
func (p *planner) cutUp(ctx context.Context, c *candidate) ([]*candidate, error) {
	const crowded = batch.MaxWindows - 1000
	canCut := !c.piece && !c.old.Null && p.table.Shape.Cursor != "" && len(p.windows) < crowded
	if !canCut || c.now.Rows <= 2*p.windowRows {
		return []*candidate{c}, nil
	}
	sample, err := p.differ.SampleWindow(ctx, c.old, c.now.Rows)
	if err != nil {
		return nil, err
	}
	size := max(p.windowRows, c.now.Rows/(usualWindows/2))
	return p.split(ctx, c, sample.Cuts(c.old.Span, size))
}

// closeTail ends the last window just past its last row. New rows then come in
// a window of their own, apart from changes to old ones.
func (p *planner) closeTail(windows batch.Windows) batch.Windows {
	c := p.windows[len(p.windows)-1]
	if !c.chosen || c.now.Last == nil || len(windows) >= batch.MaxWindows {
		return windows
	}
	end := *c.now.Last + 1
	if !p.table.Shape.Axis().Holds(end) {
		return windows
	}
	last := &windows[len(windows)-1]
	tail := *last
	tail.From = end
	tail.Stamp = batch.Stamp{}
	tail.KeyRange = nil
	last.To = end
	return append(windows, tail)
}

// joinSmall makes one window of small neighbours that the batch does not touch. The last two stay apart.
func joinSmall(windows batch.Windows, mostRows int64) batch.Windows {
	untouched := func(w batch.Window) bool { return !w.Null && w.Content == "" && w.Pending == "" }
	joined := batch.Windows{windows[0]}
	for i := 1; i < len(windows); i++ {
		w := windows[i]
		into := &joined[len(joined)-1]
		checkpoint, alike := into.Join(w.Checkpoint)
		joinable := alike && untouched(*into) && untouched(w) && into.Truncated == w.Truncated
		if !joinable || into.Rows+w.Rows > mostRows || i >= len(windows)-2 {
			joined = append(joined, w)
			continue
		}
		into.To = w.To
		into.Stamp = into.Plus(w.Stamp)
		into.Checkpoint = checkpoint
		into.KeyRange = into.KeyRange.Join(w.KeyRange)
		into.Checked = min(into.Checked, w.Checked)
		into.Grew = max(into.Grew, w.Grew)
		into.CountStale = into.CountStale || w.CountStale
	}
	return joined
}
