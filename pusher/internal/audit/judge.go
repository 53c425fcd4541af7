package audit

import (
	"fmt"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// Window is the verdict on one window.
type Window struct {
	Range string `json:"range"`
	batch.Damage

	span batch.Span
	// rows counts BigQuery's unmarked rows.
	rows int64
	// unpushed counts the changes that BigQuery is not due to have yet, and early the source's rows below --before among them.
	unpushed, early int64
	changed         bool
	// doubtful says that it has rows which may be either extra or deleted since.
	doubtful bool
}

// judge turns an answer into a verdict on each of the chunk's windows.
func (c *chunk) judge(answer batch.Answer) ([]Window, error) {
	verdicts := make([]Window, len(c.windows))
	for i, shipped := range c.windows {
		found := answer.Windows[i]
		seen := c.observations[i]
		if !seen.sent {
			// Without the source's rows, every stored one looks gone.
			found.Gone = 0
		}
		w := Window{
			Range:   shipped.Describe(c.base.Table.Axis()),
			Damage:  found.Damage,
			span:    shipped.Span,
			rows:    found.Stored,
			changed: seen.changed,
		}
		switch {
		case seen.sent && found.Source != seen.rows:
			return nil, fmt.Errorf("%w: window %s has %d rows, but %d were compared", source.ErrInterrupted, w.Range, seen.rows, found.Source)
		case seen.sent:
			w.unpushed = found.Unpushed + found.Gone
			w.early = found.Early
		case shipped.Pending != "":
			w.unpushed = seen.rows
			w.early = seen.early
		}
		switch {
		case c.insertsOnly:
			// Its updates and deletes are not followed, so only a key that is absent shows damage.
			w.unpushed = found.Unpushed
			w.early += found.EarlyDifferent
			w.Damage = batch.Damage{Missing: found.Missing}
		case !c.base.captured() && (shipped.Pending == "" || shipped.Pending == batch.PendingValues):
			w.holdTo(shipped, found)
		}
		verdicts[i] = w
	}
	return verdicts, nil
}

// holdTo sets BigQuery's rows against the stamp that they were shipped with.
// That finds, without their keys, the damaged rows that the source no longer has to compare with.
func (w *Window) holdTo(shipped batch.Window, found batch.Comparison) {
	surplus := found.Stored - w.Doubled.Rows - w.Extra.Rows + w.Missing.Rows - shipped.Rows
	switch {
	case surplus > 0:
		w.Extra.Rows += surplus
		w.unpushed -= min(surplus, found.Gone)
	case shipped.CountStale || shipped.Pending != "":
		// A later batch may have moved rows out of it.
	case surplus < 0:
		w.Missing.Rows -= surplus
	case w.Count() == 0 && found.Versions != shipped.Versions:
		w.Different.Rows = 1
	}
}
