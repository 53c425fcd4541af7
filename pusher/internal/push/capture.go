package push

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// capture is the run's `cdc` tables. They share the slot, and in each turn one snapshot.
//
// The order of a turn is what makes it safe: commit the batches, store the
// heartbeats that say how far idle tables have held, and only then advance the slot.
type capture struct {
	*Pusher
	jobs []*job
	// followers are the jobs that take part in the present attempt.
	followers []*follower
	slot      *cdc.Slot
	// renew says that the slot has turned out unreadable.
	renew bool
	// diverged holds the positions that have turned out not to be in the server's history.
	diverged []batch.Offset
	// contended holds the tables for whose sake this turn has had to give way.
	contended []*catalog.Listed
}

// withChangelog returns the job and, if the table has a changelog, that one's too.
func (j *job) withChangelog() []*job {
	if !j.entry.Changelog {
		return []*job{j}
	}
	log := newJob(j.Pusher, changelogEntry(j.entry))
	log.logOf = j
	return []*job{j, log}
}

func changelogEntry(e selection.Entry) selection.Entry {
	e.Name, e.Target = e.Name+" (changelog)", e.Target+schema.ChangelogSuffix
	return e
}

func (c *capture) restart() bool {
	restarted := false
	for _, j := range c.jobs {
		restarted = j.restart() || restarted
	}
	return restarted
}

func (c *capture) turn(ctx context.Context) bool {
	c.contended = nil
	err := c.persist(ctx, "the cdc tables", c.attempt)
	postponed := c.postponeLocked(ctx)
	recorded := c.record(ctx, err) == nil
	if recorded && err == nil && !c.DryRun {
		if err := c.advance(ctx); err != nil {
			c.recordStuckSlot(ctx, err)
		}
	}
	c.disconnect(ctx)
	more := slices.ContainsFunc(c.jobs, func(j *job) bool { return j.more })
	if more || len(postponed) == 0 || c.Follow {
		return more
	}
	c.awaitAnyUnlocked(ctx, postponed)
	return true
}

// record stores the heartbeats. failure is that of the whole attempt, if any.
func (c *capture) record(ctx context.Context, failure error) error {
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for _, f := range c.followers {
		if f.postponed {
			continue
		}
		group.Go(func() error {
			if c.slot != nil {
				f.state.Heartbeat.RetainedWAL = c.slot.Retained
			}
			if f.err == nil && !f.done {
				f.err = failure
			}
			if !f.end(ctx, f.err) {
				return errUnrecorded
			}
			return nil
		})
	}
	return group.Wait()
}

// recordStuckSlot stores the heartbeats again, so that `status` shows why the slot keeps WAL.
func (c *capture) recordStuckSlot(ctx context.Context, cause error) {
	cause = fmt.Errorf("the changes are shipped, but the slot was not advanced and keeps WAL: %w", cause)
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for _, f := range c.followers {
		if f.err == nil {
			group.Go(func() error {
				f.end(ctx, cause)
				return nil
			})
		}
	}
	_ = group.Wait() // each error is in its job's result
}

var errUnrecorded = errors.New("a table's position is not stored")

func (c *capture) disconnect(ctx context.Context) {
	if c.slot != nil {
		c.slot.Close(ctx)
		c.slot = nil
	}
}

func (c *capture) connect(ctx context.Context) (err error) {
	c.slot, err = cdc.Open(ctx, c.Config.Source, c.Bucket.Name())
	if err != nil {
		return err
	}
	err = c.slot.Look(ctx)
	lost := c.renew || errors.Is(err, cdc.ErrSlotLost)
	if !lost || c.DryRun {
		return err
	}
	c.Log.WarnContext(ctx, "the replication slot is lost: making a new one, and copying its tables afresh")
	c.renew = false
	return c.slot.Renew(ctx)
}

func (c *capture) attempt(ctx context.Context) error {
	c.disconnect(ctx)
	// The slot is locked first, so that no other pusher moves it after the tables' positions are read.
	err := c.connect(ctx)
	c.load(ctx)
	if err != nil {
		return err
	}
	c.leaveOutContended()
	if err := c.awaitStarts(ctx); err != nil {
		return err
	}
	var tables []*catalog.Listed
	for _, f := range c.active() {
		tables = append(tables, f.entry.Listed)
	}
	defer func() {
		for _, f := range c.followers {
			f.abandon(ctx)
		}
	}()
	err = c.DB.WithSnapshotOf(ctx, tables, c.follow)
	c.noteContended(err)
	if errors.Is(err, cdc.ErrSlotLost) {
		c.renew = true
		return errors.Join(pg.ErrInterrupted, err)
	}
	return err
}

func (c *capture) load(ctx context.Context) {
	c.followers = nil
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for _, j := range c.jobs {
		f := &follower{job: j}
		c.followers = append(c.followers, f)
		j.more = false
		group.Go(func() error {
			f.done, f.err = j.load(ctx)
			if f.err == nil && !f.done {
				f.err = f.obstacle()
			}
			j.triedAt = j.started
			return nil
		})
	}
	_ = group.Wait() // each error is its follower's
}

func (c *capture) active() []*follower {
	return slices.DeleteFunc(slices.Clone(c.followers), func(f *follower) bool { return f.err != nil || f.done })
}

// each runs one step for every table that has not failed.
func (c *capture) each(ctx context.Context, s *pg.Snapshot, step func(*follower) error) error {
	for _, f := range c.active() {
		err := s.Try(ctx, func() error { return step(f) })
		if ctx.Err() != nil || errors.Is(err, pg.ErrInterrupted) {
			return err
		}
		f.err = err
		if err != nil && s.Broken() {
			f.result.Err = err
			return errors.Join(pg.ErrInterrupted, err)
		}
	}
	return nil
}

// awaitStarts readies the tables that do not go on from a position.
func (c *capture) awaitStarts(ctx context.Context) error {
	err := c.DB.WithSnapshotOf(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
		return c.each(ctx, s, func(f *follower) (err error) {
			f.publication, err = cdc.Publication(ctx, s.Reader, c.slot.Names, f.entry)
			f.since = c.resumable(f)
			return err
		})
	})
	for _, f := range c.active() {
		if err == nil && f.since == nil && f.publication != "" {
			f.err = c.slot.AwaitWriters(ctx, *f.entry.Listed)
		}
	}
	return err
}

func (c *capture) follow(ctx context.Context, s *pg.Snapshot) error {
	byJob := map[*job]*follower{}
	if err := c.each(ctx, s, func(f *follower) error {
		byJob[f.job] = f
		if s.Lacks(f.entry.Listed) {
			return pg.ErrLocked
		}
		return f.begin(ctx, s, c.slot.Names, byJob[f.logOf])
	}); err != nil {
		return err
	}
	var feeds []*cdc.Feed
	for _, f := range c.active() {
		if f.feed != nil {
			feeds = append(feeds, f.feed)
		}
	}
	reached, err := c.slot.Read(ctx, s, feeds)
	if err != nil {
		return err
	}
	if err := c.noteDiverged(); err != nil {
		return err
	}
	if err := c.each(ctx, s, func(f *follower) error { return f.shipChanges(ctx, reached) }); err != nil {
		return err
	}
	return c.each(ctx, s, func(f *follower) error { return f.shipWindows(ctx) })
}
