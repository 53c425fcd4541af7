package push

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// marksByKey reports whether a new row could overwrite one that should stay. Rows without a key are matched by their values.
func marksByKey(m *batch.Manifest) bool { return m.Deletes == batch.Mark && len(m.Table.Key) > 0 }

// noteTruncations marks the windows whose next rows must leave the stored rows of their keys behind, marked.
func (j *job) noteTruncations(ctx context.Context, table *scan.Table, r *plan.Request, m *batch.Manifest) error {
	previous := j.state.Previous
	if r.Windows == nil || !marksByKey(m) {
		return nil
	}
	booted := table.Snapshot.Booted
	restarted := booted != j.state.Heartbeat.Booted && booted != previous.Origin.Started
	truncated, err := table.Truncated(ctx, *previous, restarted)
	if err != nil {
		return err
	}
	var spans []batch.Span
	switch {
	case len(truncated) > 0:
		spans = batch.Everything(m.Table)
	case m.Replaces > 0 && len(j.backlog.Truncated) > 0:
		spans = j.backlog.Shipped
	}
	if m.Replaces > 0 {
		truncated = append(truncated, j.backlog.Truncated...)
	}
	if slices.ContainsFunc(r.Windows, func(w batch.Window) bool { return w.Truncated }) {
		truncated = append(truncated, previous.Origin.Truncated...)
	}
	for i, w := range r.Windows {
		r.Windows[i].Truncated = w.Truncated || w.OverlapsAny(spans)
	}
	if len(spans) > 0 && table.Shape.Movable() {
		// A key could otherwise move from a window that has been read to one that has not.
		r.Forced = batch.Everything(m.Table)
	}
	slices.Sort(truncated)
	m.Origin.Truncated = slices.Compact(truncated)
	table.Origin.Truncated = m.Origin.Truncated
	r.MaySketch = r.MaySketch && len(truncated) == 0
	return nil
}
