package push

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// follower is a captured table, or its changelog, within one snapshot. It ships
// up to two batches: the changes up to the snapshot, and then windows that are owed.
type follower struct {
	*job
	err error
	// done says that nothing is left to do in this snapshot.
	done bool
	// postponed says that the table is locked, and gets another turn.
	postponed bool

	// publication is the table's place in its publication just before the snapshot.
	publication string
	facts       cdc.Facts
	// since is the position to go on from. It is nil if the table starts afresh.
	since *batch.Offset

	table *scan.Table
	// next is the batch being made, and request what it may copy.
	next    taken
	request plan.Request
	writer  *export.Writer
	feed    *cdc.Feed
	rows    *cdc.Rows
	log     *cdc.Changelog
	// passedOver is set if the changes give way to a fresh copy.
	passedOver *cdc.Departures
	// holed says that the changelog lacks some changes.
	holed   bool
	reached batch.Offset
}

// obstacle returns why the table takes no part in this turn, if there is a reason.
func (f *follower) obstacle() error {
	table := f.entry.Listed
	switch {
	case f.result.Err != nil && f.triedAt.Equal(f.started):
		// Trying a failed table again in every turn of a long load would only slow the others.
		return f.result.Err
	case !table.Readable:
		return errors.New("permission denied: grant the role USAGE on the schema and SELECT on the whole table")
	default:
		return pg.Afford(table.LockDemand, table.Tables)
	}
}

// begin decides how the table goes on, and opens its feed. Of is the follower of a changelog's table.
func (f *follower) begin(ctx context.Context, s *pg.Snapshot, names cdc.Names, of *follower) error {
	if f.asked.From != "" || f.asked.To != "" {
		return fmt.Errorf("%w: --from and --to do not apply to `mode: cdc`; --full copies the table afresh", ErrUsage)
	}
	facts, err := cdc.Describe(ctx, s.Reader, names, f.entry)
	if err != nil {
		return err
	}
	if facts.Publication != f.publication {
		return fmt.Errorf("%w: the publication has just changed", pg.ErrInterrupted)
	}
	givenUp := f.asked.Full && f.first && f.state.Heartbeat.Stuck
	if givenUp || f.forked(s.Moment) {
		f.since = nil
	}
	f.facts = facts
	if f.logOf != nil {
		return f.beginChangelog(ctx, of)
	}
	if f.table, err = f.selectIn(ctx, s); err != nil {
		return err
	}
	if err := facts.Check(f.table.Projection); err != nil {
		return err
	}
	f.next = f.draftOf(f.table)
	f.next.manifest.Gap = f.since == nil && f.state.Previous != nil && f.state.Previous.Origin.Offset != nil
	if err := f.guard(ctx, f.table, f.next.manifest); err != nil {
		return err
	}
	if f.request, err = f.job.request(f.table, f.next.manifest); err != nil {
		return err
	}
	f.request.Streamed = true
	previous := f.state.Previous
	if f.request.Windows == nil {
		if f.since != nil {
			// Under a new key or cursor, the waiting changes have no windows to go to.
			f.passedOver = cdc.NewDepartures(f.table.Shape)
			f.feed = cdc.NewFeed(f.table, facts, previous.Origin, *f.since, f.passedOver)
		}
		return nil
	}
	if f.since == nil {
		f.Log.WarnContext(ctx, "the slot no longer holds all of the table's changes: copying it afresh", "table", f.entry.Name)
	}
	silent := f.since != nil && facts.Silently(*f.since, f.table.Listed.Kind)
	if silent {
		// Rows of the batches that this one replaces may have gone with a partition.
		f.next.manifest.NoRowsLost = false
	}
	if f.since == nil || silent || f.table.ReadsDifferently(*previous) || f.next.manifest.Replaces > 0 {
		f.oweEverything()
	}
	if f.since != nil {
		repairing := slices.ContainsFunc(f.request.Windows, func(w batch.Window) bool { return w.Pending == batch.PendingRepair })
		f.writer = f.next.parts.NewWriter(ctx, f.table.Encoder())
		f.rows = cdc.NewRows(f.table, facts, previous.Windows, repairing, f.writer)
		f.feed = cdc.NewFeed(f.table, facts, previous.Origin, *f.since, f.rows)
	}
	return nil
}

func (f *follower) beginChangelog(ctx context.Context, of *follower) error {
	if of != nil && errors.Is(of.err, pg.ErrLocked) {
		return of.err
	}
	if of == nil || of.err != nil {
		return fmt.Errorf("it waits for its table, %s", f.logOf.entry.Name)
	}
	log, err := cdc.ChangelogOf(of.table.Projection)
	if err != nil {
		return err
	}
	f.table = scan.New(log, of.table.Snapshot)
	f.next = f.draftOf(f.table)
	m := f.next.manifest
	// Nothing can be exported again, so a replacement only lets the intact parts in.
	replaces := f.replace(m)
	m.Deletes, m.NoRowsLost = batch.Mark, false
	f.request.Windows = unverified(m, "")
	f.writer = f.next.parts.NewWriter(ctx, log.Encoder())
	f.log = cdc.NewChangelog(log, f.writer)
	if f.since != nil {
		f.feed = cdc.NewFeed(of.table, f.facts, f.state.Previous.Origin, *f.since, f.log)
	}
	partitioned := f.entry.Listed.Kind == catalog.Partitioned
	f.holed = f.state.Last > 0 && (f.since == nil || replaces || (partitioned && f.facts.Silently(*f.since, catalog.Partitioned)))
	return nil
}

// unverified returns windows that cover a table and vouch for nothing.
func unverified(m *batch.Manifest, owed batch.Pending) batch.Windows {
	var windows batch.Windows
	for _, span := range batch.Everything(m.Table) {
		windows = append(windows, batch.Window{Span: span, Pending: owed, CountStale: true})
	}
	return windows
}

func (f *follower) oweEverything() {
	f.request.Windows = unverified(f.next.manifest, batch.PendingRepair)
}

func (f *follower) sealAndSettle(ctx context.Context) error {
	if err := f.seal(ctx, f.table, f.next); err != nil {
		return err
	}
	// From here on the parts may be named by a manifest.
	t := f.next
	f.next.parts = nil
	return f.settle(ctx, t)
}

// abandon drops what the follower has written and not committed.
func (f *follower) abandon(ctx context.Context) {
	if f.writer != nil {
		f.writer.Abandon()
	}
	if f.next.parts != nil {
		f.discard(ctx, f.next)
	}
}
