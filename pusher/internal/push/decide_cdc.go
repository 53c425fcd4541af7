package push

import (
	"slices"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// A captured table ships up to two batches from one snapshot: its changes, and then a copy of some pending windows.

// addCopy has a captured table copied afresh, if its changes alone cannot bring it up to date.
func (s situation) addCopy(i *intent) {
	previous := s.state.Previous
	i.gap = !s.resumes && previous != nil && previous.Origin.Offset != nil
	if !s.resumes || s.changedSilently {
		// Rows of the batches that this one replaces may have gone unseen.
		i.replacement.noRowsLost = false
	}
	// Under `inserts_only`, nothing else finds a row that a new key has moved to a window which was copied earlier.
	// An audit's repair is spared that, as it would ship every row inserted since the first load.
	i.request.RecheckAtEnd = s.entry.InsertsOnly && len(s.visit.asked.Repair) == 0
	needsCopy := !s.resumes || s.changedSilently || s.table.ReadsDifferently || i.replaces()
	if needsCopy && i.request.Windows != nil {
		i.copyAfresh()
	}
}

func (i *intent) copyAfresh() { i.request.Windows = unverifiedWindows(i.shape, batch.PendingRepair) }

// repairing reports whether BigQuery may hold rows that have left the source unnoticed.
func (i intent) repairing() bool {
	return slices.ContainsFunc(i.request.Windows, func(w batch.Window) bool { return w.Pending == batch.PendingRepair })
}

// decideChangelog returns the intent of a changelog. Nothing can be exported again, so a replacement only lets the intact parts in.
func decideChangelog(s situation) intent {
	// Its rows are only ever added.
	s.entry.Deletes = config.Mark
	i := s.begin()
	i.replacement.noRowsLost = false
	i.request.Windows = unverifiedWindows(i.shape, "")
	// Only a batch can record where it starts.
	i.mustShip = i.mustShip || !s.resumes
	return i
}

// afterChanges returns the intent once the changes are read: pending are the windows that they cannot bring up to date.
func (i intent) afterChanges(changes source.Changes) (intent, error) {
	i.gap = i.gap || changes.Gap
	if changes.RowsLeft {
		i.replacement.noRowsLost = false
	}
	if changes.NeedsCopy {
		i.copyAfresh()
	}
	newlyStale := i.request.Windows.Where(func(w batch.Window) bool { return w.Pending == "" && w.OverlapsAny(changes.Stale) })
	// To copy more than a batch after every few changes would never end.
	if newlyStale.Rows() > i.request.BatchRows && changes.WhyStale != nil {
		return intent{}, changes.WhyStale
	}
	i.request.Windows = slices.Clone(i.request.Windows)
	i.markPending(changes.Stale, batch.PendingRepair)
	return i, nil
}

// readingOf returns the batch that holds the changes, as of the given time.
func (i intent) readingOf(changes source.Changes, at time.Time) reading {
	r := reading{
		windows:        slices.Clone(i.request.Windows),
		changes:        changes.Records,
		extraScanSpans: changes.ExtraScanSpans,
		rows:           changes.Rows,
		unfit:          changes.Unfit,
	}
	for n := range r.windows {
		w := &r.windows[n]
		w.Content = ""
		w.Checked = at.UnixMicro()
		w.CountStale = w.CountStale || r.changes != nil
	}
	if r.changes != nil && i.repairing() && len(i.shape.Key) > 0 {
		// BigQuery may hold stale rows, with any key, anywhere.
		r.changes = new(*r.changes)
		r.changes.OnlyAdds = false
		r.extraScanSpans = batch.Everything(i.shape)
	}
	r.more = len(r.windows.Pending()) > 0
	return r
}

// countDue reports whether a captured table's windows are to be compared with the source's. Counted is when they last were.
func (s situation) countDue(r reading, changes source.Changes, counted time.Time) bool {
	if s.entry.InsertsOnly || r.more {
		return false
	}
	mergesAtOnce := s.mergeEvery() == 0
	routine := !s.visit.asked.Follow && mergesAtOnce && r.windows.Rows() <= s.config.RecheckAllBelow
	return routine || changes.NeedsCount || s.table.Moment.Taken.Sub(counted) >= s.entry.RecheckEvery
}

// addCounts has BigQuery verify the windows whose counts are new.
func (r *reading) addCounts(counts map[batch.Span]int64) {
	for n := range r.windows {
		w := &r.windows[n]
		if w.CountStale || counts[w.Span] != w.Rows {
			w.Stamp = batch.Stamp{Rows: counts[w.Span]}
			w.Content = batch.ChangedRows
			w.CountStale = false
		}
	}
}

// forCopy returns the intent with which a captured table's pending windows are planned.
func (i intent) forCopy(insertsOnly bool) intent {
	// Rows that can move, or that have no key, can be told gone only by one batch that holds everything.
	needsOneBatch := i.shape.Movable() || len(i.shape.Key) == 0
	windows := i.request.Windows
	if windows != nil && len(windows.Pending()) == len(windows) {
		// The changes have outgrown the old windows, so the table is cut again.
		i.request.Windows = nil
		i.request.Pending = batch.PendingRepair
		i.request.Forced = nil
		if needsOneBatch {
			i.forceAll()
		}
	}
	if insertsOnly && i.shape.Cursor != "" && needsOneBatch {
		// The stream does not tell of a row that an update moves from a pending window to a shipped one.
		i.forceAll()
	}
	return i
}

// asCopy returns a reading of windows as a captured table ships it.
func (r reading) asCopy(at time.Time, insertsOnly bool) reading {
	// The changes have told whether rows have left.
	r.rowsLeft = false
	r.witness = nil
	if !r.repair {
		// The changes have already moved every row to its window.
		r.extraScanSpans = nil
	}
	if insertsOnly {
		r.changes = &batch.Changes{Spans: batch.Union(r.windows.Shipped().Spans())}
	}
	r.windows = slices.Clone(r.windows)
	for n := range r.windows {
		w := &r.windows[n]
		// The stream does not say which subtransaction wrote a row, so no version is kept.
		w.Stamp = batch.Stamp{Rows: w.Rows}
		w.Checked = at.UnixMicro()
		if insertsOnly {
			// BigQuery keeps what the source has since deleted, so the copy neither lists nor counts.
			w.Content = ""
			w.CountStale = true
		}
	}
	return r
}
