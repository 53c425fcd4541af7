package push

import (
	"context"
	"errors"
	"fmt"

	"waybill.invalid/pusher/internal/source"
)

// capturedSteps are taken in the snapshot that the `cdc` tables share.
type capturedSteps struct {
	capture *capture
	source  source.StreamSnapshot
	tables  cdcTables
}

func (s *capturedSteps) decide(ctx context.Context) error {
	return s.each(ctx, func(c *cdcTable) error {
		if c.table.logOf != nil {
			return c.decideChangelog(ctx, s.tables.find(c.table.logOf))
		}
		return c.decide(ctx, s.source)
	})
}

// read ships every table's changes first, so that no long copy keeps them waiting.
func (s *capturedSteps) read(ctx context.Context) error {
	if err := s.source.ReadChanges(ctx); err != nil {
		return err
	}
	if err := s.noteDiverged(); err != nil {
		return err
	}
	if err := s.each(ctx, func(c *cdcTable) error { return c.readChanges(ctx) }); err != nil {
		return err
	}
	for _, c := range s.tables {
		c.goOnToCopy()
	}
	return s.each(ctx, func(c *cdcTable) error { return c.readCopy(ctx) })
}

// each runs one step for every table that is still to be read, and commits what that makes ready.
// It returns an error only if the snapshot cannot go on.
func (s *capturedSteps) each(ctx context.Context, step func(*cdcTable) error) error {
	for _, c := range s.tables {
		t := c.table
		if t.work.stage != toRead {
			continue
		}
		err := s.source.Try(ctx, func() error { return step(c) })
		if err == nil {
			t.commit(ctx)
			err = t.work.err
		}
		switch {
		case err == nil:
		case ctx.Err() != nil || errors.Is(err, source.ErrInterrupted):
			// The failure is the snapshot's, and not the table's.
			t.work.stage = toRead
			t.work.err = nil
			return err
		case s.source.Broken():
			// The next attempt leaves the table out.
			t.work.fail(err)
			t.result.Err = err
			return errors.Join(source.ErrInterrupted, err)
		default:
			t.work.fail(err)
		}
	}
	return nil
}

// noteDiverged ends the attempt if the stream has lacked the commit at some table's offset. The next starts that table afresh.
func (s *capturedSteps) noteDiverged() error {
	var err error
	for _, c := range s.tables {
		if c.feed != nil && c.feed.Diverged() {
			s.capture.diverged = append(s.capture.diverged, *c.since)
			err = fmt.Errorf("%w: the server lacks a commit that it has had, as after a restore", source.ErrInterrupted)
		}
	}
	return err
}
