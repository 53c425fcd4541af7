package push

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// decide turns a table's state, its description and the options into the intent of its next batch.
func decide(s situation) (intent, error) {
	i := s.begin()
	i.dropMarked = i.dropMarked || s.dropsMarked()
	only, err := s.askedRange()
	if err != nil {
		return intent{}, err
	}
	if s.entry.Mode == config.Snapshot {
		i.layoutChanged = s.state.Previous != nil && !s.keepsLayout()
		return i, nil
	}
	i.request = s.routineRequest()
	i.request.Only = only
	s.addReloads(&i)
	if s.entry.Mode == config.CDC {
		s.addCopy(&i)
	} else {
		s.addTruncations(&i)
	}
	return i, nil
}

// begin returns what the intents of all modes share.
func (s situation) begin() intent {
	i := intent{
		shape:      s.table.Shape,
		origin:     s.table.Origin,
		deletes:    s.entry.DeletePolicy(),
		mergeEvery: s.mergeEvery(),
		restored:   s.continuity.Broken(),
	}
	if s.entry.History {
		i.history = &batch.History{Retention: batch.InSeconds(s.entry.HistoryRetention)}
	}
	i.acceptTable = s.reloads() || len(s.repairs()) > 0
	i.mustShip = s.takesOver || s.needsEarlierMerge() || redefines(i, s.state.Previous)
	if s.replaces() {
		i.replacement = replacement{
			from:       s.state.Progress.Applied + 1,
			byOperator: s.full(),
			noRowsLost: !s.backlog.DeletesBetween && !s.backlog.Unreadable,
		}
		i.dropMarked = s.backlog.DropMarked
	}
	return i
}

// redefines reports whether an intent describes the table otherwise than the previous batch does.
func redefines(i intent, previous *batch.Manifest) bool {
	if previous == nil {
		return true
	}
	i.shape.Partition = previous.Table.Partition
	return i.deletes != previous.Deletes ||
		!i.origin.Restates(previous.Origin) ||
		!reflect.DeepEqual(i.shape, previous.Table) ||
		!reflect.DeepEqual(i.history, previous.History)
}

// replaces reports whether only a fresh export can help the waiting batches.
func (s situation) replaces() bool {
	failure := s.backlog.Failure
	helps := failure != nil && (s.full() || failure.Remedy == batch.Replace || failure.Remedy == batch.Reload)
	return helps || s.backlog.Unreadable
}

// reloads reports whether every window must be shipped again, over whatever BigQuery holds.
func (s situation) reloads() bool {
	failure := s.backlog.Failure
	return s.full() ||
		(s.state.Damaged && !s.hasWaiting()) ||
		(s.replaces() && s.backlog.AcceptTable) ||
		(failure != nil && failure.Remedy == batch.Reload)
}

// keepsLayout reports whether the key and the cursor are those of the previous batch.
func (s situation) keepsLayout() bool {
	return s.state.Previous != nil && s.state.Previous.Origin.Layout == s.table.Origin.Layout
}

// routineRequest asks for what has changed, and for what earlier batches have left pending.
func (s situation) routineRequest() plan.Request {
	return plan.Request{
		Windows:         s.state.Windows(),
		Pending:         batch.PendingFirstLoad,
		Held:            s.visit.held,
		RunStart:        s.visit.started,
		LastRun:         s.visit.lastRun,
		First:           s.visit.first,
		BatchRows:       s.config.BatchRows,
		RecheckAllBelow: s.config.RecheckAllBelow,
		RecheckEvery:    s.entry.RecheckEvery,
		Captured:        s.entry.Mode == config.CDC,
		MaySketch:       s.maySketch(),
		Unbounded:       s.visit.asked.DryRun,
	}
}

// maySketch allows a backlog one run of sketches at most, since each starts a merge of its own.
func (s situation) maySketch() bool {
	switch {
	case !s.table.CanSketch || s.entry.MergeEvery > 0:
		return false
	case s.hasWaiting() && s.table.RunsKeys:
		// Integer keys can do without: their runs are short.
		return false
	default:
		return !s.backlog.Sketched || s.visit.sketching
	}
}

// addReloads asks for the windows that must be shipped even if their stamps hold.
func (s situation) addReloads(i *intent) {
	everything := batch.Everything(i.shape)
	isNew := s.state.Last == 0
	switch {
	case isNew && !i.acceptTable:
		return
	case isNew && !i.shape.Movable():
		i.request.Pending = batch.PendingRepair
		return
	case !s.keepsLayout() || (i.replaces() && s.backlog.LayoutChanged):
		// Stored rows may lie anywhere on a new axis, so only one batch that holds everything can tell which have gone.
		i.request.Windows = nil
		i.request.Pending = batch.PendingRepair
		i.forceAll()
		i.layoutChanged = true
		i.replacement.noRowsLost = false
		return
	}
	if i.replaces() {
		i.markPending(s.backlog.Shipped, batch.PendingRepair)
		i.request.Forced = s.backlog.Shipped
		for n := range i.request.Windows {
			w := &i.request.Windows[n]
			w.MayHaveDeletes = w.MayHaveDeletes || w.OverlapsAny(s.backlog.MayHaveDeletes)
		}
	}
	if i.restored || s.table.ReadsDifferently {
		i.markPending(everything, batch.PendingValues)
		if len(i.shape.Key) == 0 {
			// Rows without a key are matched by their values, so all must change columns together.
			i.forceAll()
		}
	}
	i.markPending(s.repairs(), batch.PendingRepair)
	if s.reloads() || s.state.Damaged || s.backlog.Unreadable {
		i.markPending(everything, batch.PendingRepair)
	}
}

// addTruncations marks the windows whose next rows must leave the stored rows of their keys behind, marked.
func (s situation) addTruncations(i *intent) {
	windows := i.request.Windows
	if windows == nil || i.restored || !source.MarksByKey(s.entry, i.shape) {
		return
	}
	truncated := slices.Clone(s.truncated)
	var spans []batch.Span
	if i.replaces() && len(s.backlog.Truncated) > 0 {
		truncated = append(truncated, s.backlog.Truncated...)
		spans = s.backlog.Shipped
	}
	if len(s.truncated) > 0 {
		spans = batch.Everything(i.shape)
	}
	if slices.ContainsFunc(windows, func(w batch.Window) bool { return w.Truncated }) {
		truncated = append(truncated, s.state.Previous.Origin.Truncated...)
	}
	for n, w := range windows {
		windows[n].Truncated = w.Truncated || w.OverlapsAny(spans)
	}
	if len(spans) > 0 && i.shape.Movable() {
		// A key could otherwise move from a window that has been read to one that has not.
		i.forceAll()
	}
	slices.Sort(truncated)
	i.origin.Truncated = slices.Compact(truncated)
	i.request.MaySketch = i.request.MaySketch && len(truncated) == 0
}

// askedRange reads --from and --to as positions of the table's cursor. It is nil if neither is set.
func (s situation) askedRange() (*batch.Span, error) {
	asked := s.visit.asked
	switch {
	case !asked.hasRange():
		return nil, nil
	case s.entry.Mode == config.Snapshot:
		return nil, fmt.Errorf("%w: a snapshot has no cursor for --from and --to", config.ErrUsage)
	case s.entry.Mode == config.CDC:
		return nil, fmt.Errorf("%w: --from and --to do not apply to `mode: cdc`; --full copies the table afresh", config.ErrUsage)
	}
	span := batch.Span{From: batch.Lowest, To: batch.Highest}
	var fromErr, toErr error
	if asked.From != "" {
		span.From, fromErr = config.ParseBound(s.table.Shape, "--from", asked.From)
	}
	if asked.To != "" {
		span.To, toErr = config.ParseBound(s.table.Shape, "--to", asked.To)
	}
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	if span.From >= span.To {
		return nil, fmt.Errorf("%w: --from must be before --to, which is not itself in the range", config.ErrUsage)
	}
	return &span, nil
}
