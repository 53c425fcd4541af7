package push

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// ErrUsage is a command line that does not fit the table.
var ErrUsage = errors.New("cannot do as asked")

// replace makes m stand in for the waiting batches where only a fresh export
// can help them, and reports whether it does. It sets Rebase if every window must follow.
func (j *job) replace(m *batch.Manifest) bool {
	s, b := j.state, j.backlog
	full := j.asked.Full && j.first
	m.AcceptTable = full || (s.Damaged && s.Last <= s.Progress.Applied) || (j.entry.Mode == config.Snapshot && len(j.repairs()) > 0)
	helps := b.Failure != nil && (full || b.Failure.Remedy == batch.Replace || b.Failure.Remedy == batch.Reload)
	if !helps && !b.Unreadable {
		return false
	}
	m.Replaces, m.ByOperator, m.NoRowsLost = s.Progress.Applied+1, full, !b.DeletesBetween && !b.Unreadable
	m.AcceptTable = m.AcceptTable || b.AcceptTable || (helps && b.Failure.Remedy == batch.Reload)
	m.DropMarked = m.DropMarked || b.DropMarked
	return true
}

// repairs returns the spans that an audit has found to differ.
func (j *job) repairs() []batch.Span {
	if !j.first {
		return nil
	}
	return j.asked.Repair[j.entry.Target]
}

// request turns the table's state, and what has changed about the table, into what the planner must ship.
func (j *job) request(table *scan.Table, m *batch.Manifest) (plan.Request, error) {
	s, everything := j.state, batch.Everything(m.Table)
	r := plan.Request{
		Windows: s.Windows(), Owe: batch.PendingFirstLoad, Held: j.held,
		RunStart: j.started, LastRun: j.lastRun, First: j.first,
		Policy: plan.Policy{
			BatchRows: j.Config.BatchRows, RecheckAllBelow: j.Config.RecheckAllBelow, RecheckEvery: j.entry.RecheckEvery, DryRun: j.DryRun,
		},
	}
	// A sketch starts a merge of its own, so a backlog has at most one. Integer keys can do without: their runs are short.
	waiting := s.Last > s.Progress.Applied
	r.MaySketch = table.CanSketch() && j.entry.MergeEvery == 0 && (!waiting || !table.RunsKeys()) && (!j.backlog.Sketched || j.sketching)
	j.sketching = r.MaySketch
	var err error
	if r.Only, err = j.manualRange(m.Table); err != nil {
		return r, err
	}
	replacing := j.replace(m)
	reload := m.AcceptTable
	repairs := j.repairs()
	m.AcceptTable = reload || len(repairs) > 0
	if s.Last == 0 && !m.AcceptTable {
		return r, nil
	}
	// Stored rows may lie anywhere on a new axis, so they can be told gone only by one batch that holds everything.
	if s.Previous == nil || s.Previous.Origin.Layout != m.Origin.Layout || (replacing && j.backlog.LayoutChanged) {
		if s.Last == 0 && !table.Shape.Movable() {
			r.Owe = batch.PendingRepair
			return r, nil
		}
		r.Windows, r.Owe, r.Forced, m.LayoutChanged, m.NoRowsLost = nil, batch.PendingRepair, everything, true, false
		return r, nil
	}
	if j.forked(table.Snapshot.Moment) || table.ReadsDifferently(*s.Previous) {
		oweValues(&r, m)
	}
	if replacing {
		owe(r.Windows, j.backlog.Shipped, batch.PendingRepair)
		r.Forced = slices.Concat(r.Forced, j.backlog.Shipped)
		for i, w := range r.Windows {
			r.Windows[i].MayHaveDeletes = w.MayHaveDeletes || w.OverlapsAny(j.backlog.MayHaveDeletes)
		}
	}
	owe(r.Windows, repairs, batch.PendingRepair)
	if reload || s.Damaged || j.backlog.Unreadable {
		owe(r.Windows, everything, batch.PendingRepair)
	}
	return r, nil
}

// owe marks the windows that overlap spans.
func owe(windows batch.Windows, spans []batch.Span, owed batch.Pending) {
	for i, w := range windows {
		if w.OverlapsAny(spans) && (w.Pending == "" || owed == batch.PendingRepair) {
			windows[i].Pending = owed
		}
	}
}

// oweValues has every row shipped again, whatever its version.
func oweValues(r *plan.Request, m *batch.Manifest) {
	everything := batch.Everything(m.Table)
	owe(r.Windows, everything, batch.PendingValues)
	if len(m.Table.Key) == 0 {
		// Rows without a key are matched by their values, so all must change columns together.
		r.Forced = everything
	}
}

// manualRange reads --from and --to as positions of the table's cursor.
func (j *job) manualRange(t schema.Table) (*batch.Span, error) {
	if j.asked.From == "" && j.asked.To == "" {
		return nil, nil
	}
	span := batch.Span{From: batch.Lowest, To: batch.Highest}
	var err error
	if j.asked.From != "" {
		span.From, err = Position(t, "--from", j.asked.From)
	}
	if j.asked.To != "" && err == nil {
		span.To, err = Position(t, "--to", j.asked.To)
	}
	if err == nil && span.From >= span.To {
		err = fmt.Errorf("%w: --from must be before --to, which is not itself in the range", ErrUsage)
	}
	return &span, err
}

// Position reads what a person typed after a flag as the first position that is not below it.
func Position(t schema.Table, flag, text string) (int64, error) {
	var (
		axis     = t.Axis()
		position int64
		err      error
	)
	switch {
	case axis.Timed():
		moment, parseErr := config.ParseTime(text)
		if position, err = axis.Position(moment), parseErr; axis.Time(position).Before(moment) {
			position++
		}
	case axis.Type == schema.Int64 && t.Cursor != schema.HashColumn:
		if position, err = strconv.ParseInt(text, 10, 64); err != nil {
			err = fmt.Errorf("the cursor %q is an integer, and %q is not", t.Cursor, text)
		}
	default:
		err = errors.New("the table needs a `cursor:` that is an integer, a date or a timestamp")
	}
	if err == nil && !axis.Holds(position) {
		err = fmt.Errorf("%q is outside the range of BigQuery's %s", text, axis.Type)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %s: %w", ErrUsage, flag, err)
	}
	return position, nil
}
