package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// capture is the strategy of the run's `cdc` tables. They share the change stream, and in each attempt one snapshot.
//
// The order of a turn is what makes it safe: commit the batches, store the
// heartbeats that say how far idle tables have held, and only then advance the stream.
type capture struct {
	pusher    *Pusher
	committer committer
	tables    []*table
	// follows says that another run comes at once, so this one need not wait for a locked table.
	follows bool

	// stream is nil while it is not open.
	stream source.Stream
	// lost says that the stream has turned out unreadable.
	lost bool
	// diverged holds the offsets that have turned out not to be in the server's history.
	diverged []batch.Offset
	// contended holds the tables for whose sake this turn has had to give way.
	contended []*catalog.Listed
}

func newCapturedGroup(p *Pusher, tables []*table, options Options) *group {
	c := &capture{pusher: p, committer: committerFor(p, options), tables: tables, follows: options.Follow}
	return &group{name: "the cdc tables", pusher: p, tables: tables, strategy: c}
}

func (c *capture) open(ctx context.Context) error {
	c.close(ctx)
	stream, err := c.committer.openStream(ctx)
	if err != nil {
		return err
	}
	c.stream = stream
	err = stream.Look(ctx)
	if !c.lost && !errors.Is(err, source.ErrStreamLost) {
		return err
	}
	c.lost = false
	if err := stream.Renew(ctx); err != nil {
		return err
	}
	c.pusher.Log.WarnContext(ctx, "the replication slot is lost: making a new one, and copying its tables afresh")
	return nil
}

func (c *capture) close(ctx context.Context) {
	if c.stream != nil {
		c.stream.Close(ctx)
		c.stream = nil
	}
}

// toRead returns the tables that are still to be read in this attempt.
func (c *capture) toRead() []*table {
	return slices.DeleteFunc(slices.Clone(c.tables), func(t *table) bool { return t.work.stage != toRead })
}

func (c *capture) withSnapshot(ctx context.Context, read func(context.Context, steps) error) error {
	c.leaveOutFailed()
	captured, err := c.subscribe(ctx)
	if err != nil {
		return err
	}
	defer captured.abandon()
	var entries []selection.Entry
	for _, t := range c.toRead() {
		entries = append(entries, t.entry)
	}
	err = c.stream.WithSnapshot(ctx, entries, func(ctx context.Context, s source.StreamSnapshot) error {
		return read(ctx, &capturedSteps{capture: c, source: s, tables: captured})
	})
	c.noteContended(err)
	if errors.Is(err, source.ErrStreamLost) {
		c.lost = true
		return errors.Join(source.ErrInterrupted, err)
	}
	return err
}

// leaveOutFailed keeps a table that has failed, or has had the others give way, from slowing them again in this visit.
func (c *capture) leaveOutFailed() {
	for _, t := range c.toRead() {
		switch {
		case t.result.Err != nil:
			t.work.fail(t.result.Err)
		case slices.Contains(c.contended, t.entry.Listed):
			t.work.fail(source.ErrLocked)
		}
	}
}

// subscribe asks the stream which tables can go on from their offsets.
func (c *capture) subscribe(ctx context.Context) (cdcTables, error) {
	tables := c.toRead()
	subscribers := make([]source.Subscriber, len(tables))
	for i, t := range tables {
		subscribers[i] = source.Subscriber{Entry: t.entry, Offset: t.state.Offset()}
		if offset := subscribers[i].Offset; offset != nil && slices.ContainsFunc(c.diverged, offset.SameCommit) {
			subscribers[i].Offset = nil
		}
	}
	answers, err := c.stream.Subscribe(ctx, subscribers)
	if err != nil {
		return nil, err
	}
	captured := make(cdcTables, len(tables))
	for i, t := range tables {
		captured[i] = &cdcTable{table: t}
		if answers[i].Resumes {
			captured[i].since = subscribers[i].Offset
		}
		if answers[i].Err != nil {
			t.work.fail(answers[i].Err)
		}
	}
	return captured, nil
}

func (c *capture) finish(ctx context.Context, failure error) bool {
	c.contended = nil
	locked := c.postponeLocked(ctx)
	if c.record(ctx, failure) && failure == nil {
		if err := c.advance(ctx); err != nil {
			c.recordStuckStream(ctx, err)
		}
	}
	c.close(ctx)
	if len(locked) == 0 || c.follows {
		return false
	}
	if !slices.ContainsFunc(c.tables, func(t *table) bool { return t.more }) {
		c.awaitAnyUnlocked(ctx, locked)
	}
	return true
}

// record stores the heartbeats, and reports whether the bucket has every table's offset.
func (c *capture) record(ctx context.Context, failure error) bool {
	var missing atomic.Bool
	inParallel(c.tables, func(t *table) {
		if t.work.stage == postponed {
			return
		}
		if c.stream != nil {
			t.state.Heartbeat.RetainedWAL = c.stream.Retained()
		}
		if !t.record(ctx, failure) {
			missing.Store(true)
		}
	})
	return !missing.Load()
}

// recordStuckStream stores the heartbeats again, so that `status` shows why the server keeps old changes.
func (c *capture) recordStuckStream(ctx context.Context, cause error) {
	cause = fmt.Errorf("the changes are shipped, but the slot was not advanced and keeps WAL: %w", cause)
	inParallel(c.tables, func(t *table) {
		if t.work.stage == done {
			t.work.fail(cause)
			t.record(ctx, nil)
		}
	})
}
