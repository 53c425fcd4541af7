package sourcetest

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// fakeStream is the fake's list of commits. An offset's LSN is the version of the first commit that is not shipped.
type fakeStream struct {
	db *Fake
	// reached is the offset up to which the stream has been read, or 0.
	reached uint64
}

func (st *fakeStream) Look(context.Context) (err error) {
	st.db.locked(func() {
		if st.db.streamLost {
			err = source.ErrStreamLost
		}
	})
	return err
}

func (st *fakeStream) Renew(context.Context) error {
	// The new stream starts after a commit that no table has seen.
	st.db.Begin().Commit()
	st.db.locked(func() {
		st.db.streamLost = false
		st.db.confirmed = len(st.db.commits)
	})
	return nil
}

// Retained counts each commit as a byte.
func (st *fakeStream) Retained() (bytes int64) {
	st.db.locked(func() { bytes = int64(len(st.db.commits) - st.db.confirmed) })
	return bytes
}

func (st *fakeStream) holds(offset batch.Offset) (holds bool) {
	st.db.locked(func() { holds = offset.LSN > uint64(st.db.confirmed) })
	return holds
}

func (st *fakeStream) Subscribe(_ context.Context, subscribers []source.Subscriber) ([]source.Subscription, error) {
	answers := make([]source.Subscription, len(subscribers))
	for i, s := range subscribers {
		answers[i].Resumes = s.Offset != nil && st.holds(*s.Offset)
	}
	return answers, nil
}

func (st *fakeStream) WithSnapshot(ctx context.Context, _ []selection.Entry, read func(context.Context, source.StreamSnapshot) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	st.db.locked(func() { st.db.giveWay = end })
	err := read(ctx, fakeStreamSnapshot{fakeSnapshot: st.db.snapshot(), stream: st})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (st *fakeStream) Confirm(_ context.Context, needed []batch.Offset) error {
	oldest := st.reached
	for _, offset := range needed {
		if st.holds(offset) {
			oldest = min(oldest, offset.LSN)
		}
	}
	st.db.locked(func() { st.db.confirmed = max(st.db.confirmed, int(oldest)-1) })
	return nil
}

func (*fakeStream) Close(context.Context) {}

type fakeStreamSnapshot struct {
	*fakeSnapshot
	stream *fakeStream
}

func (s fakeStreamSnapshot) Capture(_ context.Context, e selection.Entry, previous *batch.Manifest) (source.Captured, error) {
	return s.open(e, previous)
}

func (fakeStreamSnapshot) Try(_ context.Context, work func() error) error { return work() }

func (fakeStreamSnapshot) Broken() bool { return false }

// ReadChanges only notes how far it has come. Each feed takes its changes from the snapshot when it finishes.
func (s fakeStreamSnapshot) ReadChanges(context.Context) error {
	s.stream.reached = s.next()
	return nil
}

func (*fakeTable) ChangedSilently(batch.Offset) bool { return false }

func (t *fakeTable) Reached(*batch.Offset) batch.Offset {
	next := t.snapshot.next()
	return batch.Offset{LSN: next, Committed: t.snapshot.commitID(next)}
}

func (t *fakeTable) CountRows(_ context.Context, windows batch.Windows) (map[batch.Span]int64, error) {
	counts := map[batch.Span]int64{}
	for _, w := range windows {
		counts[w.Span] = int64(len(t.rowsIn(w.Span)))
	}
	return counts, nil
}

func (t *fakeTable) Follow(ctx context.Context, since batch.Offset, _ bool, parts *part.Set) source.Feed {
	return &fakeFeed{table: t, since: since, writer: t.newWriter(ctx, parts)}
}

func (t *fakeTable) PassOver(since batch.Offset) source.Feed {
	return &fakeFeed{table: t, since: since}
}

func (t *fakeTable) Changelog(*batch.Manifest) (source.Changelog, error) {
	log := *t
	operation := schema.Column{ID: schema.OperationColumn, Name: schema.OperationColumn, Type: schema.String}
	log.description.Shape = schema.Table{Columns: append([]schema.Column{operation}, t.description.Shape.Columns...)}
	log.description.PartitionColumn = ""
	return fakeChangelog{&log}, nil
}

type fakeChangelog struct{ *fakeTable }

// GapNote is the note of the row that stands for missing changes in a fake changelog.
const GapNote = "gap"

func (c fakeChangelog) Follow(ctx context.Context, since *batch.Offset, gap bool, parts *part.Set) source.Feed {
	feed := &fakeFeed{table: c.fakeTable, since: c.Reached(nil), writer: c.newWriter(ctx, parts)}
	if since != nil {
		feed.since = *since
	}
	if gap {
		feed.writer.write(record.Add, storedRow{Row: Row{Note: GapNote}})
	}
	return feed
}

type fakeFeed struct {
	table *fakeTable
	since batch.Offset
	// writer is nil if the changes are passed over.
	writer *fakeWriter
}

func (f *fakeFeed) Diverged() bool {
	return f.table.snapshot.commitID(f.since.LSN) != f.since.Committed
}

func (f *fakeFeed) Abandon() {}

func (f *fakeFeed) changes() []change {
	var changes []change
	for _, commit := range f.table.snapshot.commits[f.since.LSN-1:] {
		for _, c := range commit.changes {
			ignored := f.table.entry.InsertsOnly && (c.update || c.op == record.Delete)
			if c.table == f.table.entry.Relation && !ignored {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

func (f *fakeFeed) Finish(context.Context) (source.Changes, error) {
	changes := f.changes()
	deletes := slices.ContainsFunc(changes, func(c change) bool { return c.op == record.Delete })
	if f.writer == nil {
		return source.Changes{Gap: deletes}, nil
	}
	shape := f.table.description.Shape
	for _, c := range changes {
		if shape.IsChangelog() {
			c.op = record.Add
		}
		f.writer.write(c.op, storedRow{Row: c.row})
	}
	totals, err := f.writer.close()
	if err != nil || totals.Rows == 0 {
		return source.Changes{}, err
	}
	records := &batch.Changes{Spans: batch.Everything(shape), OnlyAdds: shape.IsChangelog(), Deletes: deletes && !shape.IsChangelog()}
	return source.Changes{Records: records, Rows: totals.Rows, RowsLeft: deletes}, nil
}
