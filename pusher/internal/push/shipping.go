package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// shipChanges commits what the feed has written, with a count of the table if one is due.
func (f *follower) shipChanges(ctx context.Context, reached batch.Offset) error {
	m := f.next.manifest
	f.reach(reached)
	if f.passedOver != nil {
		m.Gap = f.passedOver.Any || f.feed.Err != nil
	}
	if f.writer == nil {
		return nil
	}
	if err := f.streamError(); err != nil {
		return err
	}
	finish := f.finishRows
	if f.log != nil {
		finish = f.finishChangelog
	}
	if err := finish(ctx); err != nil {
		return err
	}
	if err := f.table.Snapshot.KeepAlive(ctx, f.writer.Close); err != nil {
		return err
	}
	windows := slices.Clone(f.request.Windows)
	for i := range windows {
		w := &windows[i]
		w.Content, w.Checked, w.CountStale = "", f.next.at.UnixMicro(), w.CountStale || m.Changes != nil
		if w.Pending == batch.PendingRepair && m.Changes != nil && len(m.Table.Key) > 0 {
			// BigQuery may hold stale rows, with any key, anywhere.
			m.Changes.OnlyAdds, m.ExtraScanSpans = false, batch.Everything(m.Table)
		}
	}
	owes := len(windows.Pending()) > 0
	if m.Changes == nil && owes {
		return nil
	}
	if err := f.count(ctx, windows); err != nil {
		return err
	}
	f.next.windows, f.next.more, f.next.position = windows, owes, &f.reached
	m.Windows, m.SourceRows, m.Unfit, m.Origin.Offset = windows, windows.Shipped().Rows(), f.writer.Unfit(), &f.reached
	if m.Changes == nil && len(windows.Shipped()) == 0 && !f.newsIn(*m) && f.since != nil {
		f.next.manifest = nil
	} else if m.Changes == nil {
		m.Changes = &batch.Changes{Spans: []batch.Span{}, OnlyAdds: true}
	}
	if f.DryRun && f.next.manifest != nil {
		if err := f.estimate(ctx, f.table, *m, f.writer.Rows()); err != nil {
			return err
		}
	}
	if err := f.sealAndSettle(ctx); err != nil {
		return err
	}
	f.done, f.request.Windows, f.next = !owes, windows, f.draftOf(f.table)
	return nil
}

// reach sets the position that the table has once this snapshot's batch is committed.
func (f *follower) reach(reached batch.Offset) {
	reached.Publication = f.facts.Publication
	reached.Heaps = f.facts.Heaps
	reached.Attributes = f.facts.Attributes
	reached.Partial = f.entry.Listed.Kind == catalog.Partitioned && len(f.facts.Partial) > 0
	if f.since != nil {
		reached.Counted = f.since.Counted
	}
	if f.since != nil && f.since.LSN > reached.LSN {
		reached.LSN = f.since.LSN
		reached.Committed = f.since.Committed
	}
	f.reached = reached
}

// finishChangelog describes the changelog's records in the manifest.
func (f *follower) finishChangelog(ctx context.Context) error {
	if f.holed || f.log.Incomplete || (f.feed != nil && f.feed.Lossy) {
		if err := f.log.NoteGap(ctx, f.next.at, f.table.Snapshot.LSN); err != nil {
			return err
		}
	}
	f.next.manifest.Changes = f.log.Result()
	return nil
}

// finishRows describes the table's records in the manifest, and owes the windows that they cannot bring up to date.
func (f *follower) finishRows(ctx context.Context) error {
	m := f.next.manifest
	m.Gap = f.feed.Lossy
	m.Changes, m.ExtraScanSpans = f.rows.Result()
	stale := f.rows.Stale()
	rowsLeft := f.rows.Unnamed || len(stale) > 0 || f.entry.InsertsOnly || (m.Changes != nil && m.Changes.Deletes)
	m.NoRowsLost = m.NoRowsLost && !rowsLeft
	if f.feed.Doubtful || f.rows.Unnamed {
		f.oweEverything()
	}
	// To copy more than a batch after every few changes would never end.
	rows := oweRepair(f.request.Windows, stale)
	if rows > f.Config.BatchRows && len(f.facts.Partial) > 0 {
		return f.facts.WantOfFull(f.table.Projection)
	}
	if m.Changes == nil && !f.rows.Unnamed {
		return nil
	}
	return f.table.CheckKey(ctx)
}

// oweRepair has the windows within spans copied again, and returns how many rows that adds to what is owed.
func oweRepair(windows batch.Windows, spans []batch.Span) int64 {
	var rows int64
	for i, w := range windows {
		if !w.OverlapsAny(spans) {
			continue
		}
		if w.Pending == "" {
			rows += w.Rows
		}
		windows[i].Pending = batch.PendingRepair
	}
	return rows
}

var errStuck = errors.New("the changes wait in the slot, and `waybill push --full` gives them up for a fresh copy")

func (f *follower) streamError() error {
	if f.feed == nil {
		return nil
	}
	err := f.feed.Err
	if err == nil && f.rows != nil {
		err = f.rows.Refusal()
	}
	if err == nil || errors.Is(err, pg.ErrLocked) || errors.Is(err, pg.ErrInterrupted) {
		return err
	}
	return fmt.Errorf("%w; %w", pg.Explain(err), errStuck)
}

// count has BigQuery's windows compared with the source's, in the snapshot that the changes have reached.
func (f *follower) count(ctx context.Context, windows batch.Windows) error {
	taken := f.next.at
	routine := !f.Follow && (f.entry.MergeEvery == 0 || f.Wait > 0) && windows.Rows() <= f.Config.RecheckAllBelow
	// A partition can be filled before it is attached, in the transaction that makes it.
	grown := f.since != nil && len(f.since.Heaps) != len(f.facts.Heaps)
	// A key that no index proves may have been on two rows, of which BigQuery must be left with the right number.
	unproven := len(f.table.Shape.Key) > 0 && !f.table.KeyProven && f.next.manifest.Changes != nil
	overdue := grown || unproven || taken.Sub(time.UnixMicro(f.reached.Counted)) >= f.entry.RecheckEvery
	if f.log != nil || f.entry.InsertsOnly || len(windows.Pending()) > 0 || (!routine && !overdue) {
		return nil
	}
	counts, err := f.table.CountRows(ctx, windows)
	if err != nil {
		return err
	}
	for i := range windows {
		w := &windows[i]
		if w.CountStale || counts[w.Span] != w.Rows {
			w.Stamp = batch.Stamp{Rows: counts[w.Span]}
			w.Content = batch.ChangedRows
			w.CountStale = false
		}
	}
	f.reached.Counted = taken.UnixMicro()
	return nil
}

// shipWindows copies the next of the windows that are owed.
func (f *follower) shipWindows(ctx context.Context) error {
	r, m := f.request, f.next.manifest
	if r.Windows != nil && len(r.Windows.Pending()) == len(r.Windows) {
		// The stream has outgrown the old windows, so the table is cut again.
		r.Windows, r.Owe, r.Forced = nil, batch.PendingRepair, nil
		if f.table.Shape.Movable() || len(m.Table.Key) == 0 {
			r.Forced = batch.Everything(m.Table)
		}
	}
	if f.entry.InsertsOnly && f.table.Shape.Cursor != "" && (f.table.Shape.Movable() || len(m.Table.Key) == 0) {
		// No stream tells of a row that an update moves from a pending window to a shipped one.
		r.Forced = batch.Everything(m.Table)
	}
	recovered := m.NoRowsLost
	if err := f.takeWindows(ctx, f.table, &f.next, r); err != nil {
		return err
	}
	if len(f.next.windows.Pending()) == 0 && r.Windows == nil {
		f.reached.Counted = f.next.at.UnixMicro()
	}
	m.NoRowsLost, m.Origin.Offset, f.next.position = recovered && f.since != nil, &f.reached, &f.reached
	if !m.Repair {
		// The stream has already moved every row to its window.
		m.ExtraScanSpans = nil
	}
	for i := range f.next.windows {
		w := &f.next.windows[i]
		// The stream does not say which subtransaction wrote a row, so no version is kept.
		w.Stamp, w.Checked = batch.Stamp{Rows: w.Rows}, f.next.at.UnixMicro()
	}
	if f.entry.InsertsOnly {
		// BigQuery keeps what the source has since deleted, so the copy neither lists nor counts.
		m.Changes, m.SourceRows = &batch.Changes{Spans: m.Written()}, 0
		for i := range m.Windows {
			m.Windows[i].Content, m.Windows[i].CountStale = "", true
		}
	}
	err := f.sealAndSettle(ctx)
	f.done = err == nil
	return err
}
