package plan

import (
	"context"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// candidate is one window while a batch is planned.
type candidate struct {
	old batch.Window
	// now is nil until the window is stamped.
	now *source.Delta
	verdict
	// forced and held are as in the request. chosen says that the window is in the batch.
	forced, held, chosen bool
	// piece says that the window was cut from a larger one for this batch.
	piece bool
}

// verdict is the least that would bring a window up to date in BigQuery.
type verdict struct {
	// content is empty if the window is up to date.
	content batch.Content
	wanted  source.Wanted
	// keysLeft says that keys may have left since the old stamp, and mayHaveDeletes that BigQuery may hold such keys.
	keysLeft, mayHaveDeletes bool
	// checkpointUsable says that every row which has come into the window counts as changed.
	checkpointUsable bool
}

func (c *candidate) pending() bool { return c.old.Pending != "" }

func (c *candidate) stamped() bool { return c.now != nil }

// mayDiffer reports whether the window is not known to be up to date.
func (c *candidate) mayDiffer() bool { return !c.stamped() || c.content != "" }

func windowsOf(candidates []*candidate) batch.Windows {
	windows := make(batch.Windows, len(candidates))
	for i, c := range candidates {
		windows[i] = c.old
	}
	return windows
}

func where(candidates []*candidate, match func(*candidate) bool) []*candidate {
	var found []*candidate
	for _, c := range candidates {
		if match(c) {
			found = append(found, c)
		}
	}
	return found
}

// stamp stamps and judges those of the candidates that are not stamped yet.
func (p *planner) stamp(ctx context.Context, candidates []*candidate) error {
	candidates = where(candidates, func(c *candidate) bool { return !c.stamped() })
	if err := p.diff(ctx, candidates); err != nil {
		return err
	}
	for _, c := range candidates {
		c.verdict = p.judge(c.old, *c.now)
	}
	return nil
}

func (p *planner) diff(ctx context.Context, candidates []*candidate) error {
	deltas, err := p.differ.Diff(ctx, windowsOf(candidates))
	if err != nil {
		return err
	}
	for _, c := range candidates {
		c.now = new(deltas[c.old.Span])
	}
	return nil
}

func (p *planner) judge(old batch.Window, now source.Delta) verdict {
	v := judge(old, now)
	if p.request.Captured {
		// The change stream has written to the window, and has followed its deletes.
		v.content = batch.AllRows
		v.keysLeft = false
		v.mayHaveDeletes = false
	}
	return v
}

// judge chooses the least that can be sent of a window.
func judge(old batch.Window, now source.Delta) verdict {
	v := verdict{
		keysLeft:         now.KeysLeft,
		mayHaveDeletes:   now.KeysLeft || old.MayHaveDeletes,
		checkpointUsable: now.CheckpointUsable && (old.Pending == "" || old.Pending == batch.PendingFirstLoad),
	}
	switch {
	case old.Pending == batch.PendingFirstLoad:
		v.content = batch.AddedRows
	case old.Pending != "" || now.Change == source.Unknown:
		v.content = batch.AllRows
	case now.Change == source.Added && old.Rows == 0:
		v.content = batch.AddedRows
	case now.Change == source.Added:
		v.content = batch.AddedRows
		v.wanted = source.OnlyAdded
	case now.Change == source.Updated:
		v.content = batch.ChangedRows
		v.wanted = source.OnlyChanged
	case now.Change == source.KeysGone:
		v.content = batch.ListedKeys
		v.wanted = source.OnlyChanged
	}
	return v
}

func (c *candidate) shipment(shape schema.Table) source.Shipment {
	s := source.Shipment{
		Window:  c.old,
		Content: c.content,
		Wanted:  c.wanted,
		// Rows that are only added to their window meet no stored key, unless they have moved.
		Refilled: c.old.Truncated && (c.content != batch.AddedRows || shape.Movable()),
	}
	if !c.stamped() {
		s.Rows = c.old.Expected
		s.Unstamped = true
		return s
	}
	switch c.wanted {
	case source.EveryRow:
		s.Rows = c.now.Rows
	case source.OnlyAdded:
		s.Rows = c.now.Added
	case source.OnlyChanged:
		s.Rows = c.now.Changed
	}
	if c.wanted != source.EveryRow && s.Rows > 0 {
		s.RowIDs = c.now.RowIDs
	}
	if c.content == batch.ListedKeys {
		s.Keys = c.now.Rows
	}
	if c.content == batch.SketchedKeys {
		s.Keys = c.now.Rows - c.now.Changed
	}
	return s
}

// after returns the window as it stands once the batch is applied.
func (c *candidate) after(table source.Description) batch.Window {
	if c.mayDiffer() && !c.chosen {
		return c.old
	}
	w := batch.Window{
		Span:           c.old.Span,
		Stamp:          c.now.Stamp,
		Checkpoint:     table.Checkpoint,
		Content:        c.content,
		MayHaveDeletes: c.mayHaveDeletes,
		KeyRange:       c.now.KeyRange,
		Checked:        table.Moment.Taken.UnixMicro(),
		Grew:           c.old.Grew,
	}
	grew := w.Rows > c.old.Rows || (c.piece && c.now.Changed > 0)
	if grew && !c.pending() {
		w.Grew = w.Checked
	}
	return w
}
