package push

import (
	"context"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
)

// lone is the strategy of a table that is read in a snapshot of its own.
type lone struct{ table *table }

func newLoneGroup(t *table) *group {
	return &group{name: t.entry.Name, pusher: t.pusher, tables: []*table{t}, strategy: lone{t}}
}

func (lone) open(context.Context) error { return nil }

func (l lone) withSnapshot(ctx context.Context, read func(context.Context, steps) error) error {
	t := l.table
	if t.work.stage != toRead {
		return nil
	}
	return t.pusher.Engine.WithSnapshot(ctx, t.entry, func(ctx context.Context, s source.Snapshot) error {
		// An earlier snapshot may have met a lock.
		t.discard(ctx)
		return read(ctx, loneSteps{table: t, source: s})
	})
}

func (l lone) finish(ctx context.Context, failure error) bool {
	l.table.record(ctx, failure)
	return false
}

type loneSteps struct {
	table  *table
	source source.Snapshot
}

func (s loneSteps) decide(ctx context.Context) error {
	t := s.table
	opened, err := s.source.Open(ctx, t.entry, t.state.Previous)
	if err != nil {
		return err
	}
	t.use(opened)
	if err := t.guard(ctx); err != nil {
		return err
	}
	now := t.situation()
	if t.entry.Mode == config.Incremental {
		if err := t.detect(ctx, &now); err != nil {
			return err
		}
	}
	t.work.intent, err = decide(now)
	return err
}

func (s loneSteps) read(ctx context.Context) error {
	t := s.table
	read := t.readWindows
	if t.entry.Mode == config.Snapshot {
		read = t.readWhole
	}
	r, err := read(ctx)
	if err != nil {
		return err
	}
	r.allowForLag(t.work.description.Moment, t.state.Heartbeat)
	return t.finalize(ctx, r)
}
