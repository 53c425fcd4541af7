package sourcetest

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sketch"
)

// changeCase is a change to the fixture's rows, and what an engine must make of it.
type changeCase struct {
	name, settings string
	put            []Row
	deleted        []int64

	change   source.Change
	keysLeft bool
	// shipped is what a read must find of the window's rows.
	shipped []Row
}

var updated = Row{ID: 3, Place: 30, Note: "updated"}

var changeCases = []changeCase{
	{name: "no change", change: source.Same},
	{name: "added rows", put: Rows(11, 12), change: source.Added, shipped: Rows(11, 12)},
	{name: "an update", put: []Row{updated}, change: source.Updated, shipped: []Row{updated}},
	{name: "a delete", deleted: []int64{4}, change: source.KeysGone, keysLeft: true},
	{name: "a key in another's place", put: Rows(11, 11), deleted: []int64{4}, change: source.KeysGone, keysLeft: true, shipped: Rows(11, 11)},
	{name: "added rows without a key", settings: "key: []", put: Rows(11, 11), change: source.Added, shipped: Rows(11, 11)},
	{name: "a delete without a key", settings: "key: []", deleted: []int64{10}, change: source.Unknown, keysLeft: true, shipped: Rows(1, 9)},
}

func (c changeCase) test(f *fixture) {
	shipped := f.firstBatch(c.settings)
	Put(f.db, "t", c.put...)
	Delete(f.db, "t", c.deleted...)
	f.with(c.settings, &shipped, func(ctx context.Context, table source.Table) {
		delta := f.diff(ctx, table, shipped.Windows[0])
		want(f, "change", delta.Change, c.change)
		want(f, "keys left", delta.KeysLeft, c.keysLeft)
		want(f, "reads differently", table.Describe().ReadsDifferently, false)
		s := shipmentFor(shipped.Windows[0], delta)
		records, totals := f.read(ctx, table, s)
		want(f, "rows", rowsOf(records), c.shipped)
		want(f, "rows counted", totals.Rows, s.Rows)
		want(f, "keys counted", totals.Keys, s.Keys)
		want(f, "records", int64(len(records)), s.Rows+s.Keys)
	})
}

// shipmentFor asks for the least that a delta allows.
func shipmentFor(w batch.Window, delta source.Delta) source.Shipment {
	s := source.Shipment{Window: w, Content: batch.ChangedRows, Wanted: source.OnlyChanged, Rows: delta.Changed, RowIDs: delta.RowIDs}
	switch delta.Change {
	case source.Unknown:
		return source.Shipment{Window: w, Content: batch.AllRows, Rows: delta.Rows}
	case source.Added:
		s.Content = batch.AddedRows
		s.Wanted = source.OnlyAdded
		s.Rows = delta.Added
	case source.KeysGone:
		s.Content = batch.ListedKeys
		s.Keys = delta.Rows
	case source.Same, source.Updated:
	}
	return s
}

func findsALateCommit(f *fixture) {
	late := f.db.Begin()
	late.Put("t", updated)
	Put(f.db, "t", Rows(11, 11)...)
	shipped := f.firstBatch("")
	late.Commit()
	f.with("", &shipped, func(ctx context.Context, table source.Table) {
		delta := f.diff(ctx, table, shipped.Windows[0])
		records, _ := f.read(ctx, table, shipmentFor(shipped.Windows[0], delta))
		want(f, "the late row is shipped", slices.Contains(rowsOf(records), updated), true)
	})
}

func stampsAWindowAsItIsRead(f *fixture) {
	f.with("cursor: place", nil, func(ctx context.Context, table source.Table) {
		w := batch.Window{Span: batch.Span{From: 40, To: batch.Highest}, Pending: batch.PendingFirstLoad}
		records, totals := f.read(ctx, table, source.Shipment{Window: w, Content: batch.AddedRows, Rows: 1, Unstamped: true})
		got := totals.Deltas[w.Span]
		want(f, "rows", rowsOf(records), Rows(4, 10))
		want(f, "stamp", got.Stamp, f.diff(ctx, table, w).Stamp)
		want(f, "keys", got.KeyRange, &batch.KeyRange{Min: 4, Max: 10})
		want(f, "last", got.Last, new(int64(100)))
		var versions int64
		for _, r := range records {
			versions += r.Version
		}
		want(f, "versions", versions, got.Versions)
	})
}

func samples(f *fixture) {
	Put(f.db, "t", Row{ID: 11, Place: Null, Note: "nowhere"})
	f.with("cursor: place", nil, func(ctx context.Context, table source.Table) {
		sample, err := table.Sample(ctx, "place")
		Must(f, err)
		want(f, "rows and NULLs", []int64{sample.Rows, sample.Nulls}, []int64{11, 1})
		want(f, "extent", sample.Extent(), &batch.KeyRange{Min: 10, Max: 100})
		want(f, "cuts", len(sample.Cuts(allValues, 5)), 1)

		sample, err = table.SampleWindow(ctx, batch.Window{Span: batch.Span{From: 20, To: 50}}, 3)
		Must(f, err)
		want(f, "a window's extent", sample.Extent(), &batch.KeyRange{Min: 20, Max: 40})

		records := 0
		Must(f, table.SampleRecords(ctx, []batch.Span{allValues}, 4, 2, func([]byte, int) error {
			records++
			return nil
		}))
		want(f, "records", records, 2)
	})
}

func findsTheWindowsThatHoldKeys(f *fixture) {
	Put(f.db, "t", Row{ID: 2, Place: 95, Note: "moved"})
	windows := batch.Windows{{Span: batch.Span{From: 30, To: 60}}, {Span: batch.Span{From: 60, To: batch.Highest}}}
	f.with("cursor: place", nil, func(ctx context.Context, table source.Table) {
		holding, err := table.Holding(ctx, windows, batch.KeyRange{Min: 1, Max: 2})
		Must(f, err)
		want(f, "windows", holding, windows[1:])
	})
}

func sketchesTheKeysThatRemain(f *fixture) {
	shipped := f.firstBatch("")
	Put(f.db, "t", updated)
	Delete(f.db, "t", 7)
	f.with("", &shipped, func(ctx context.Context, table source.Table) {
		s := shipmentFor(shipped.Windows[0], f.diff(ctx, table, shipped.Windows[0]))
		s.Content = batch.SketchedKeys
		remaining := sketch.New(2)
		totals, err := table.Read(ctx, source.Export{Shipments: []source.Shipment{s}, Sketch: remaining}, f.bucket.NewParts())
		Must(f, err)
		want(f, "keys", totals.Keys, 8)
		wanted := sketch.New(2)
		for _, id := range []int64{1, 2, 4, 5, 6, 8, 9, 10} {
			wanted.Add(keyHash(id))
		}
		others, decoded := wanted.Without(remaining)
		want(f, "the sketch has just the unchanged keys", decoded && len(others) == 0, true)
	})
}

func noticesATruncation(f *fixture) {
	shipped := f.firstBatch("")
	wantTruncated := func(wanted int) {
		f.with("", &shipped, func(ctx context.Context, table source.Table) {
			truncated, err := table.Truncated(ctx, shipped, false)
			Must(f, err)
			want(f, "truncated", len(truncated), wanted)
		})
	}
	Put(f.db, "t", Rows(1, 10)...)
	wantTruncated(0)
	f.db.Truncate("t")
	Put(f.db, "t", Rows(1, 10)...)
	wantTruncated(1)
}

func datesTheRowsOfAnAudit(f *fixture) {
	shipped := f.firstBatch("")
	Put(f.db, "t", updated)
	f.with("", &shipped, func(ctx context.Context, table source.Table) {
		audited, comparability := table.Auditable(shipped)
		want(f, "comparability", comparability, source.AllComparable)
		parts := f.bucket.NewParts()
		Must(f, audited.ReadVersioned(ctx, shipped.Windows, parts))
		newer := audited.VersionsSince(shipped.Windows[0], f.diff(ctx, audited, shipped.Windows[0]))
		records := f.bucket.Records(f, shipped.Table, parts.Stored())
		want(f, "records", len(records), 10)
		older := func(r Record) bool { return int64(uint32(r.Version)-newer.First) >= newer.Count }
		want(f, "newer rows", rowsOf(slices.DeleteFunc(records, older)), []Row{updated})
	})
	f.with("cursor: place", &shipped, func(_ context.Context, table source.Table) {
		_, comparability := table.Auditable(shipped)
		want(f, "under another cursor", comparability, source.NothingComparable)
	})
}
