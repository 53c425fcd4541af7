package postgres

import (
	"context"
	"errors"
	"fmt"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// changeLog is a logical replication slot.
type changeLog struct {
	db   *pg.DB
	slot *cdc.Slot
	// publications holds each subscriber's place in its publication, as it was just before the snapshot.
	publications map[*catalog.Listed]string
}

func (l *changeLog) Look(ctx context.Context) error  { return l.slot.Look(ctx) }
func (l *changeLog) Renew(ctx context.Context) error { return l.slot.Renew(ctx) }
func (l *changeLog) Retained() int64                 { return l.slot.Retained }
func (l *changeLog) Close(ctx context.Context)       { l.slot.Close(ctx) }

func (l *changeLog) Subscribe(ctx context.Context, subscribers []source.Subscriber) ([]source.Subscription, error) {
	l.publications = map[*catalog.Listed]string{}
	answers := make([]source.Subscription, len(subscribers))
	err := l.db.WithSnapshotOf(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
		for i, subscriber := range subscribers {
			err := s.Try(ctx, func() error { return l.findPublication(ctx, s, subscriber.Entry) })
			if ctx.Err() != nil || errors.Is(err, source.ErrInterrupted) || (err != nil && s.Broken()) {
				return err
			}
			answers[i].Err = err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, subscriber := range subscribers {
		offset := subscriber.Offset
		publication := l.publications[subscriber.Entry.Listed]
		switch {
		case answers[i].Err != nil:
		case offset != nil && offset.LSN >= l.slot.Confirmed && offset.Publication == publication:
			answers[i].Resumes = true
		case publication != "":
			answers[i].Err = l.slot.AwaitWriters(ctx, *subscriber.Entry.Listed)
		}
	}
	return answers, nil
}

func (l *changeLog) findPublication(ctx context.Context, s *pg.Snapshot, e selection.Entry) error {
	if !e.Listed.Readable {
		return problem.New("permission denied", "grant the role USAGE on the schema and SELECT on the whole table")
	}
	if err := pg.Afford(e.Listed.LockDemand, e.Listed.Tables); err != nil {
		return err
	}
	if _, found := l.publications[e.Listed]; found {
		return nil
	}
	publication, err := cdc.Publication(ctx, s.Reader, l.slot.Names, e)
	if err == nil {
		l.publications[e.Listed] = publication
	}
	return err
}

func (l *changeLog) WithSnapshot(ctx context.Context, entries []selection.Entry, read func(context.Context, source.LogSnapshot) error) error {
	var tables []*catalog.Listed
	for _, e := range entries {
		tables = append(tables, e.Listed)
	}
	return l.db.WithSnapshotOf(ctx, tables, func(ctx context.Context, s *pg.Snapshot) error {
		return read(ctx, &logSnapshot{Snapshot: s, log: l})
	})
}

func (l *changeLog) Confirm(ctx context.Context, needed []batch.Offset) error {
	oldest := l.slot.Reached
	for _, offset := range needed {
		// A table that has fallen behind the slot will be copied afresh.
		if offset.LSN >= l.slot.Confirmed {
			oldest = min(oldest, offset.LSN)
		}
	}
	return l.slot.Confirm(ctx, oldest)
}

// logSnapshot is a snapshot up to which the slot is read.
type logSnapshot struct {
	*pg.Snapshot
	log   *changeLog
	feeds []*cdc.Feed
	// reached is set once the changes are read.
	reached batch.Offset
}

func (s *logSnapshot) Capture(ctx context.Context, e selection.Entry, previous *batch.Manifest) (source.Captured, error) {
	if s.Lacks(e.Listed) {
		return nil, source.ErrLocked
	}
	facts, err := cdc.Describe(ctx, s.Reader, s.log.slot.Names, e)
	if err != nil {
		return nil, err
	}
	if facts.Publication != s.log.publications[e.Listed] {
		return nil, fmt.Errorf("%w: the publication has just changed", source.ErrInterrupted)
	}
	p, err := projection.Select(ctx, s.Snapshot, e, previous)
	if err != nil {
		return nil, err
	}
	if err := facts.Check(p); err != nil {
		return nil, err
	}
	return &captured{table: newTable(scan.New(p, s.Snapshot), previous), snapshot: s, facts: facts}, nil
}

func (s *logSnapshot) ReadChanges(ctx context.Context) error {
	var err error
	s.reached, err = s.log.slot.Read(ctx, s.Snapshot, s.feeds)
	return err
}
