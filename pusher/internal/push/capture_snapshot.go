package push

import (
	"context"
	"errors"
	"fmt"

	"waybill.invalid/pusher/internal/source"
)

// capturedSnapshot is the snapshot that the `cdc` tables share.
type capturedSnapshot struct {
	capture *capture
	source  source.LogSnapshot
	tables  cdcTables
}

func (s *capturedSnapshot) decide(ctx context.Context) error {
	return s.each(ctx, func(c *cdcTable) error {
		if c.table.logOf != nil {
			return c.decideChangelog(ctx, s.tables.find(c.table.logOf))
		}
		return c.decide(ctx, s.source)
	})
}

// read ships every table's changes first, so that no long copy keeps them waiting.
func (s *capturedSnapshot) read(ctx context.Context) error {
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
func (s *capturedSnapshot) each(ctx context.Context, step func(*cdcTable) error) error {
	for _, c := range s.tables {
		t := c.table
		if t.work.stage != toRead {
			continue
		}
		err := s.source.Try(ctx, func() error { return step(c) })
		switch {
		case err == nil:
			t.commit(ctx)
		case ctx.Err() != nil || errors.Is(err, source.ErrInterrupted):
			t.work.stage = toRead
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

// noteDiverged ends the attempt if the log has lacked the commit at some table's offset. The next starts that table afresh.
func (s *capturedSnapshot) noteDiverged() error {
	var err error
	for _, c := range s.tables {
		if c.feed != nil && c.feed.Diverged() {
			s.capture.diverged = append(s.capture.diverged, *c.since)
			err = fmt.Errorf("%w: the server lacks a commit that it has had, as after a restore", source.ErrInterrupted)
		}
	}
	return err
}
