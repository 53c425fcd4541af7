package push

import (
	"context"
	"errors"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// advance moves the change stream to the oldest offset that any of the config's tables still needs, in this run or not.
func (c *capture) advance(ctx context.Context) error {
	p := c.pusher
	entries, err := Entries(ctx, p.Config.Tables, p.Engine, p.Bucket)
	if err != nil {
		return err
	}
	now, err := p.Engine.Now(ctx)
	if err != nil {
		return err
	}
	var needed []batch.Offset
	for _, e := range selection.Captured(entries) {
		for _, target := range capturedTargets(e, p.Config.Tables) {
			s, err := c.stateOf(ctx, target)
			if err != nil {
				return err
			}
			if s.Heartbeat.Retired && errors.Is(e.Err, selection.ErrVanished) {
				// Its changelog, which comes next, is done with too.
				break
			}
			offset := s.Offset()
			if offset != nil && s.Continuity(now) != source.OtherDatabase {
				needed = append(needed, *offset)
			}
		}
	}
	return c.stream.Confirm(ctx, needed)
}

func (c *capture) stateOf(ctx context.Context, target string) (state.State, error) {
	for _, t := range c.tables {
		// A refused table keeps no state. It may only wait for a person to confirm a new address, and then needs its changes.
		if t.entry.Target == target && !t.foreign {
			return t.state, nil
		}
	}
	return state.Load(ctx, c.pusher.Bucket, target)
}

// capturedTargets returns the targets under which a captured table may have an offset, each followed by its changelog's.
func capturedTargets(e selection.Entry, tables []config.Table) []string {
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
