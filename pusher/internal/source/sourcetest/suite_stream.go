package sourcetest

import (
	"context"
	"errors"
	"slices"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// streamReading is one turn of the table t with the change stream.
type streamReading struct {
	resumes bool
	records []Record
	// shipped stands for the turn's batch, and has the offset that was reached.
	shipped batch.Manifest
}

// follow reads the stream after a batch, which may be nil. It confirms all that was read, unless an offset is needed.
// During runs once the snapshot is taken.
func (f *fixture) follow(previous *batch.Manifest, during func(), needed ...batch.Offset) (r streamReading) {
	f.Helper()
	ctx := f.Context()
	e := Entry(f, f.db.Engine(), "t", "mode: cdc")
	var since *batch.Offset
	if previous == nil {
		f.db.SetUpStream(BucketName, []selection.Entry{e})
	} else {
		since = previous.Origin.Offset
	}
	stream, err := f.db.Engine().OpenStream(ctx, BucketName)
	if errors.Is(err, errors.ErrUnsupported) {
		f.Skip("the engine has no change stream")
	}
	Must(f, err)
	defer stream.Close(ctx)
	Must(f, stream.Look(ctx))
	answers, err := stream.Subscribe(ctx, []source.Subscriber{{Entry: e, Offset: since}})
	Must(f, err)
	Must(f, answers[0].Err)
	r.resumes = answers[0].Resumes

	Must(f, stream.WithSnapshot(ctx, []selection.Entry{e}, func(ctx context.Context, s source.StreamSnapshot) error {
		table, err := s.Capture(ctx, e, previous)
		Must(f, err)
		during()
		d := table.Describe()
		parts := f.bucket.NewParts()
		var feed source.Feed
		if r.resumes {
			feed = table.Follow(ctx, *since, false, parts)
		}
		Must(f, s.ReadChanges(ctx))
		if r.resumes {
			changes, err := feed.Finish(ctx)
			Must(f, err)
			r.records = f.bucket.Records(f, d.Shape, parts.Stored())
			want(f, "diverged", feed.Diverged(), false)
			want(f, "rows", changes.Rows, int64(len(r.records)))
			want(f, "rows left", changes.RowsLeft, slices.ContainsFunc(r.records, func(r Record) bool { return r.Op == record.Delete }))
		}
		r.shipped = batch.Manifest{Table: d.Shape, Origin: d.Origin}
		r.shipped.Origin.Offset = new(table.Reached(since))
		return nil
	}))
	Must(f, stream.Confirm(ctx, needed))
	return r
}

func nothing() {}

func streamsEachChangeOnce(f *fixture) {
	first := f.follow(nil, nothing)
	want(f, "a new table resumes", first.resumes, false)

	Put(f.db, "t", updated)
	second := f.follow(&first.shipped, func() { Delete(f.db, "t", 5) })
	want(f, "changes up to the snapshot", rowsOf(second.records), []Row{updated})

	third := f.follow(&second.shipped, nothing)
	want(f, "changes after it", len(third.records), 1)
	want(f, "the delete", third.records[0].Op == record.Delete && third.records[0].ID == 5, true)
}

func keepsTheChangesThatATableNeeds(f *fixture) {
	first := f.follow(nil, nothing)
	Put(f.db, "t", updated)
	f.follow(&first.shipped, nothing, *first.shipped.Origin.Offset)

	again := f.follow(&first.shipped, nothing)
	want(f, "changes that were needed", rowsOf(again.records), []Row{updated})
	want(f, "resumes once they are confirmed", f.follow(&first.shipped, nothing).resumes, false)
}
