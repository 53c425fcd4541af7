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

// slotStream is a logical replication slot.
type slotStream struct {
	db   *pg.DB
	slot *cdc.Slot
	// publications holds each subscriber's place in its publication, as it was just before the snapshot.
	publications map[*catalog.Listed]string
}

func (st *slotStream) Look(ctx context.Context) error  { return st.slot.Look(ctx) }
func (st *slotStream) Renew(ctx context.Context) error { return st.slot.Renew(ctx) }
func (st *slotStream) Retained() int64                 { return st.slot.Retained }
func (st *slotStream) Close(ctx context.Context)       { st.slot.Close(ctx) }

func (st *slotStream) Subscribe(ctx context.Context, subscribers []source.Subscriber) ([]source.Subscription, error) {
	st.publications = map[*catalog.Listed]string{}
	answers := make([]source.Subscription, len(subscribers))
	err := st.db.WithSnapshotOf(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
		for i, subscriber := range subscribers {
			err := s.Try(ctx, func() error { return st.findPublication(ctx, s, subscriber.Entry) })
			if ctx.Err() != nil || errors.Is(err, source.ErrInterrupted) {
				return err
			}
			if err != nil && s.Broken() {
				return errors.Join(source.ErrInterrupted, err)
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
		publication := st.publications[subscriber.Entry.Listed]
		switch {
		case answers[i].Err != nil:
		case offset != nil && offset.LSN >= st.slot.Confirmed && offset.Publication == publication:
			answers[i].Resumes = true
		case publication != "":
			answers[i].Err = st.slot.AwaitWriters(ctx, *subscriber.Entry.Listed)
		}
	}
	return answers, nil
}

func (st *slotStream) findPublication(ctx context.Context, s *pg.Snapshot, e selection.Entry) error {
	if !e.Listed.Readable {
		return problem.New("permission denied", "grant the role USAGE on the schema and SELECT on the whole table")
	}
	if err := pg.Afford(e.Listed.LockDemand, e.Listed.Tables); err != nil {
		return err
	}
	if _, found := st.publications[e.Listed]; found {
		return nil
	}
	publication, err := cdc.Publication(ctx, s.Reader, st.slot.Names, e)
	if err == nil {
		st.publications[e.Listed] = publication
	}
	return err
}

func (st *slotStream) WithSnapshot(ctx context.Context, entries []selection.Entry, read func(context.Context, source.StreamSnapshot) error) error {
	var tables []*catalog.Listed
	for _, e := range entries {
		tables = append(tables, e.Listed)
	}
	return st.db.WithSnapshotOf(ctx, tables, func(ctx context.Context, s *pg.Snapshot) error {
		return read(ctx, &streamSnapshot{Snapshot: s, stream: st})
	})
}

func (st *slotStream) Confirm(ctx context.Context, needed []batch.Offset) error {
	oldest := st.slot.Reached
	for _, offset := range needed {
		// A table that has fallen behind the slot will be copied afresh.
		if offset.LSN >= st.slot.Confirmed {
			oldest = min(oldest, offset.LSN)
		}
	}
	return st.slot.Confirm(ctx, oldest)
}

// streamSnapshot is a snapshot up to which the slot is read.
type streamSnapshot struct {
	*pg.Snapshot
	stream *slotStream
	feeds  []*cdc.Feed
	// reached is set once the changes are read.
	reached batch.Offset
}

func (s *streamSnapshot) Capture(ctx context.Context, e selection.Entry, previous *batch.Manifest) (source.Captured, error) {
	if s.Lacks(e.Listed) {
		return nil, source.ErrLocked
	}
	facts, err := cdc.Describe(ctx, s.Reader, s.stream.slot.Names, e)
	if err != nil {
		return nil, err
	}
	if facts.Publication != s.stream.publications[e.Listed] {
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

func (s *streamSnapshot) ReadChanges(ctx context.Context) error {
	var err error
	s.reached, err = s.stream.slot.Read(ctx, s.Snapshot, s.feeds)
	return err
}
