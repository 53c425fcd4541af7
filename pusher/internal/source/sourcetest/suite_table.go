package sourcetest

import (
	"bytes"
	"context"
	"errors"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

func describesATable(f *fixture) {
	listed, err := f.db.Engine().List(f.Context())
	Must(f, err)
	want(f, "tables", len(listed), 1)
	want(f, "kind", listed[0].Kind, catalog.Table)
	want(f, "columns", listed[0].Columns, Columns)
	f.with("", nil, func(_ context.Context, table source.Table) {
		shape := table.Describe().Shape
		Must(f, shape.Validate())
		want(f, "key", shape.Key, []string{"id"})
		want(f, "cursor", shape.Cursor, "id")
		want(f, "types", []schema.Type{shape.TypeOf("id"), shape.TypeOf("place"), shape.TypeOf("note")}, columnTypes)
	})
}

func leavesAnExcludedColumnOut(f *fixture) {
	shipped := f.firstBatch("exclude: [note]")
	want(f, "columns", len(shipped.Table.Columns), 2)
	f.with("exclude: [note]", &shipped, func(ctx context.Context, table source.Table) {
		Must(f, table.SampleRecords(ctx, []batch.Span{allValues}, 10, 10, func(line []byte, _ int) error {
			want(f, "a record has the note", bytes.Contains(line, []byte("new")), false)
			return nil
		}))
		exclusions, err := table.Exclusions(ctx, nil)
		Must(f, err)
		want(f, "exclusions", len(exclusions), 1)
	})
	f.with("", &shipped, func(_ context.Context, table source.Table) {
		want(f, "reads differently with the note", table.Describe().ReadsDifferently, true)
	})
}

func keepsASnapshotStill(f *fixture) {
	f.with("", nil, func(ctx context.Context, table source.Table) {
		Put(f.db, "t", updated)
		Delete(f.db, "t", 5)
		records, _ := f.read(ctx, table, source.Shipment{Window: batch.Window{Span: allValues}, Content: batch.AllRows, Rows: 10})
		want(f, "rows", rowsOf(records), Rows(1, 10))
		Must(f, table.CheckUnaltered(ctx))
		Must(f, table.AwaitDurable(ctx))
	})
}

func refusesAKeyThatRepeats(f *fixture) {
	wantBad := func(wanted bool) {
		f.with("key: [place]", nil, func(ctx context.Context, table source.Table) {
			want(f, "a bad key", errors.Is(table.CheckKey(ctx), source.ErrBadKey), wanted)
			_, err := table.CheckShippedKeys(ctx, []source.Shipment{{Window: batch.Window{Span: allValues}}}, source.KeyProof{})
			want(f, "a bad key among the shipped", errors.Is(err, source.ErrBadKey), wanted)
		})
	}
	wantBad(false)
	Put(f.db, "t", Row{ID: 11, Place: 10, Note: "twin"})
	wantBad(true)
}

func sumsUpAWholeTable(f *fixture) {
	checksum := func() (sum uint64) {
		f.with("mode: snapshot", nil, func(ctx context.Context, table source.Table) {
			totals, err := table.ReadAll(ctx, f.bucket.NewParts())
			Must(f, err)
			want(f, "rows", totals.Rows, 10)
			sum = totals.Checksum
		})
		return sum
	}
	first := checksum()
	Put(f.db, "t", Rows(1, 10)...)
	want(f, "after writing the same values", checksum(), first)
	Put(f.db, "t", updated)
	want(f, "an update shows", checksum() != first, true)
}

func followsItsOwnHistory(f *fixture) {
	shipped := f.firstBatch("")
	Put(f.db, "t", updated)
	f.with("", &shipped, func(ctx context.Context, table source.Table) {
		history := table.Describe().Moment.History
		want(f, "continuity", history.Since(shipped.Origin, nil), source.Continues)

		other := shipped.Origin
		other.Timeline++
		want(f, "after a failover", history.Since(other, nil), source.Forked)
		other.System += "1"
		want(f, "from elsewhere", history.Since(other, nil), source.OtherDatabase)

		verdict, err := table.TestWitness(ctx, shipped)
		Must(f, err)
		want(f, "a witness is contradicted", verdict == source.Contradicted, false)
	})
}
