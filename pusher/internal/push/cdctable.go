package push

import (
	"context"
	"errors"
	"fmt"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// cdcTable is a captured table, or its changelog, within one snapshot.
type cdcTable struct {
	table *table
	// since is the offset to go on from. It is nil if the table starts afresh.
	since *batch.Offset
	// source is the captured table, for its changelog too.
	source source.Captured
	// feed is nil if the stream has nothing for the table.
	feed source.Feed
	// reached is the table's offset once this snapshot's batches are committed.
	reached batch.Offset
}

type cdcTables []*cdcTable

// find returns nil for a table that takes no part in the snapshot.
func (all cdcTables) find(t *table) *cdcTable {
	for _, c := range all {
		if c.table == t {
			return c
		}
	}
	return nil
}

func (all cdcTables) abandon() {
	for _, c := range all {
		if c.feed != nil {
			c.feed.Abandon()
		}
	}
}

// dropOffsetIfNeeded has the table start afresh if its offset no longer holds, or a person has given up the changes after it.
func (c *cdcTable) dropOffsetIfNeeded() {
	s := c.table.situation()
	if s.continuity.Broken() || (s.full() && s.state.Heartbeat.Stuck) {
		c.since = nil
	}
}

func (c *cdcTable) situation() situation {
	s := c.table.situation()
	s.resumes = c.since != nil
	s.changedSilently = s.resumes && c.source.ChangedSilently(*c.since)
	return s
}

// decide sets the table's intent, and opens its feed.
func (c *cdcTable) decide(ctx context.Context, s source.StreamSnapshot) error {
	t := c.table
	var err error
	c.source, err = s.Capture(ctx, t.entry, t.state.Previous)
	if err != nil {
		return err
	}
	t.use(c.source)
	if err := t.guard(ctx); err != nil {
		return err
	}
	c.dropOffsetIfNeeded()
	i, err := decide(c.situation())
	if err != nil {
		return err
	}
	t.work.intent = i
	keepsWindows := i.request.Windows != nil
	switch {
	case c.since != nil && keepsWindows:
		c.feed = c.source.Follow(ctx, *c.since, i.repairing(), t.parts())
	case c.since != nil:
		// Under a new key or cursor, the waiting changes have no windows to go to.
		c.feed = c.source.PassOver(*c.since)
	case keepsWindows:
		t.pusher.Log.WarnContext(ctx, "the slot no longer holds all of the table's changes: copying it afresh", "table", t.entry.Name)
	}
	return nil
}

// decideChangelog is decide for the changelog of a table, which may be nil.
func (c *cdcTable) decideChangelog(ctx context.Context, of *cdcTable) error {
	t := c.table
	tableErr := t.logOf.work.err
	if errors.Is(tableErr, source.ErrLocked) || errors.Is(tableErr, config.ErrUsage) {
		return tableErr
	}
	if of == nil || tableErr != nil {
		return fmt.Errorf("it waits for its table, %s", t.logOf.entry.Name)
	}
	log, err := of.source.Changelog(t.state.Previous)
	if err != nil {
		return err
	}
	c.source = of.source
	t.work.source = of.source
	t.work.description = log.Describe()
	// The table's has what a person has just confirmed.
	t.work.description.Origin = of.table.work.description.Origin
	c.dropOffsetIfNeeded()
	t.work.intent = decideChangelog(c.situation())
	gap := t.state.Last > 0 && (c.since == nil || t.work.intent.replaces())
	c.feed = log.Follow(ctx, c.since, gap, t.parts())
	return nil
}

// readChanges makes a batch of what the feed has written, with a count of the table if one is due.
func (c *cdcTable) readChanges(ctx context.Context) error {
	t := c.table
	c.reached = c.source.Reached(c.since)
	if c.since != nil {
		c.reached.Counted = c.since.Counted
	}
	if c.feed == nil {
		return nil
	}
	changes, err := c.feed.Finish(ctx)
	if err != nil {
		return err
	}
	i, err := t.work.intent.afterChanges(changes)
	if err != nil {
		return err
	}
	t.work.intent = i
	taken := t.work.description.Moment.Taken
	r := i.readingOf(changes, taken)
	if i.request.Windows == nil || (r.changes == nil && r.more) {
		// The copy is the only batch.
		return nil
	}
	if t.logOf == nil && t.situation().countDue(r, changes, time.UnixMicro(c.reached.Counted)) {
		counts, err := c.source.CountRows(ctx, r.windows)
		if err != nil {
			return err
		}
		r.addCounts(counts)
		c.reached.Counted = taken.UnixMicro()
	}
	if r.changes == nil {
		r.idle = len(r.windows.Shipped()) == 0 && !i.hasNews()
		r.changes = &batch.Changes{Spans: []batch.Span{}, OnlyAdds: true}
	}
	r.offset = new(c.reached)
	return t.finalize(ctx, r)
}

// goOnToCopy starts a second batch, if the changes are committed and have left windows pending.
func (c *cdcTable) goOnToCopy() {
	w := &c.table.work
	if w.stage == done && w.reading.more {
		w.stage = toRead
		w.intent = w.intent.next(w.reading)
	}
}

// readCopy makes a batch of the next pending windows.
func (c *cdcTable) readCopy(ctx context.Context) error {
	t := c.table
	t.work.intent = t.work.intent.forCopy(t.entry.InsertsOnly)
	r, err := t.readWindows(ctx)
	if err != nil {
		return err
	}
	taken := t.work.description.Moment.Taken
	copiedWhole := t.work.intent.request.Windows == nil && len(r.windows.Pending()) == 0
	if copiedWhole {
		c.reached.Counted = taken.UnixMicro()
	}
	r.offset = new(c.reached)
	return t.finalize(ctx, r.asCopy(taken, t.entry.InsertsOnly))
}
