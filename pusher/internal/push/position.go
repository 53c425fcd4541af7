package push

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// position returns how far a table has followed the slot, or nil.
func position(s state.State) *batch.Offset {
	switch {
	case s.Previous == nil || s.Damaged || s.Previous.Origin.Offset == nil:
		return nil
	case s.Heartbeat.Batch == s.Last && s.Heartbeat.Offset != nil:
		return s.Heartbeat.Offset
	default:
		return s.Previous.Origin.Offset
	}
}

// forked reports a failover or a restore since the table was last read, after which what was shipped may never have happened.
func (j *job) forked(now pg.Moment) bool {
	if j.state.Previous == nil {
		return false
	}
	was := j.state.Previous.Origin
	if p := position(j.state); p != nil {
		// An idle run moves a captured table's position too.
		was.LSN, was.Xmax, was.Started = p.LSN, p.Xmax, p.Started
	}
	return was.System != now.System || was.Database != now.Database || was.Timeline != now.Timeline || now.Rewound(was)
}

// resumable returns a table's position if the slot still holds every change after it.
func (c *capture) resumable(f *follower) *batch.Offset {
	p := position(f.state)
	if p == nil || p.LSN < c.slot.Confirmed || p.Publication != f.publication {
		return nil
	}
	if slices.ContainsFunc(c.diverged, func(gone batch.Offset) bool { return gone.LSN == p.LSN && gone.Committed == p.Committed }) {
		return nil
	}
	return p
}

// noteDiverged ends the attempt if the stream has lacked the commit at some table's position. The next starts that table afresh.
func (c *capture) noteDiverged() error {
	var err error
	for _, f := range c.active() {
		if f.feed != nil && f.feed.Diverged {
			c.diverged = append(c.diverged, *f.since)
			err = fmt.Errorf("%w: the server lacks a commit that it has had, as after a restore", pg.ErrInterrupted)
		}
	}
	return err
}

// advance moves the slot to the oldest position that any of the config's tables still needs.
func (c *capture) advance(ctx context.Context) error {
	entries, err := Entries(ctx, c.Config.Tables, c.DB, c.Bucket)
	if err != nil {
		return err
	}
	now, err := c.DB.Now(ctx)
	if err != nil {
		return err
	}
	oldest := c.slot.Reached
	for _, e := range selection.Captured(entries) {
		for _, target := range slotTargets(e, c.Config.Tables) {
			s, err := c.stateOf(ctx, target)
			if err != nil {
				return err
			}
			if s.Heartbeat.Retired && errors.Is(e.Err, selection.ErrVanished) {
				// Its changelog, which comes next, is done with too.
				break
			}
			p := position(s)
			if p != nil && now.Made(s.Previous.Origin) && p.LSN >= c.slot.Confirmed {
				oldest = min(oldest, p.LSN)
			}
		}
	}
	return c.slot.Confirm(ctx, oldest)
}

func (c *capture) stateOf(ctx context.Context, target string) (state.State, error) {
	for _, f := range c.followers {
		// A refused table keeps no state. It may only wait for a person to confirm a new address, and then needs its changes.
		if f.entry.Target == target && !f.foreign {
			return f.state, nil
		}
	}
	return state.Load(ctx, c.Bucket, target)
}

// slotTargets returns the targets under which a captured table may have a position, each followed by its changelog's.
func slotTargets(e selection.Entry, tables []config.Table) []string {
	names := []string{e.Target}
	if e.Target == "" {
		// A clash has taken the entry's target away, but not what was shipped under it.
		names = nil
		for _, t := range tables {
			if t.Mode == config.CDC && t.Matches(e.Schema, e.Relation) {
				names = append(names, selection.TargetOf(t, e.Schema, e.Relation))
			}
		}
	}
	var targets []string
	for _, name := range names {
		if schema.CheckTarget(name) != nil {
			continue
		}
		targets = append(targets, name)
		if e.Changelog {
			targets = append(targets, name+schema.ChangelogSuffix)
		}
	}
	return targets
}
