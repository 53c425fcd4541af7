package plan

import (
	"slices"
	"testing"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/shared/batch"
)

func shippedRows(batches []batch.Manifest) (rows int64) {
	for _, m := range batches {
		rows += m.ShippedRows
	}
	return rows
}

func TestAFirstLoadGoesNewestFirstInBatches(t *testing.T) {
	f := newFixture(t, "", sourcetest.Rows(1, 450))
	plan, first := f.ship()
	if !plan.More || plan.Later < 300 || f.replica.Rows()[0].ID < 300 {
		t.Errorf("the first batch has rows from %d on, and leaves %d", f.replica.Rows()[0].ID, plan.Later)
	}
	batches := append(f.run(), first)
	for _, m := range batches {
		if m.ShippedRows > 120 || !m.OnlyAdds() {
			t.Errorf("a batch has %d rows, and only adds: %t", m.ShippedRows, m.OnlyAdds())
		}
	}
	if shippedRows(batches) != 450 {
		t.Errorf("%d rows are shipped, want each once", shippedRows(batches))
	}
	f.wantCopied()
}

func TestAChangeShipsOnlyItsRows(t *testing.T) {
	for name, c := range map[string]struct {
		put     []sourcetest.Row
		deleted []int64
		content batch.Content
	}{
		"an insert": {put: sourcetest.Rows(201, 203), content: batch.AddedRows},
		"an update": {put: []sourcetest.Row{{ID: 7, Note: "changed"}}, content: batch.ChangedRows},
		"a delete":  {deleted: []int64{7}, content: batch.ListedKeys},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "", sourcetest.Rows(1, 200))
			f.run()
			sourcetest.Put(f.db, "t", c.put...)
			sourcetest.Delete(f.db, "t", c.deleted...)
			batches := f.run()
			shipped := batches[0].Windows.Shipped()
			if len(batches) != 1 || shipped[0].Content != c.content || shippedRows(batches) != int64(len(c.put)) {
				t.Errorf("%d batches ship %d rows: %+v", len(batches), shippedRows(batches), shipped)
			}
			f.wantCopied()
		})
	}
}

func TestAFewDeletesAmongManyKeysAreSketched(t *testing.T) {
	f := newFixture(t, "", sourcetest.Rows(1, 2500))
	f.request.BatchRows = 100_000
	f.run()
	sourcetest.Delete(f.db, "t", 5, 2000)
	f.request.MaySketch = true
	if m := f.run()[0]; m.Sketch == nil || len(m.Parts) > 0 {
		t.Errorf("the batch has %d parts, and a sketch: %t", len(m.Parts), m.Sketch != nil)
	}
	f.wantCopied()
}

func TestALargeTableIsRecheckedAQuarterAtATime(t *testing.T) {
	f := newFixture(t, "", sourcetest.Rows(1, 400))
	f.run()
	f.request.RecheckAllBelow = 100
	rows := sourcetest.Rows(1, 400)
	for i := range rows {
		rows[i].Note = "changed"
	}
	sourcetest.Put(f.db, "t", rows...)
	if shipped := shippedRows(f.run()); shipped < 80 || shipped > 200 {
		t.Errorf("one run of the hour's four has shipped %d rows of 400", shipped)
	}
	for range 4 {
		f.run()
	}
	f.wantCopied()
}

func TestForcedWindowsShareOneBatch(t *testing.T) {
	for _, deleted := range [][]int64{nil, {7}} {
		f := newFixture(t, "", sourcetest.Rows(1, 300))
		f.run()
		sourcetest.Delete(f.db, "t", deleted...)
		for i := range f.request.Windows {
			f.request.Windows[i].Pending = batch.PendingRepair
		}
		f.request.Forced = f.request.Windows.Spans()
		plan, m := f.ship()
		if plan.More || !m.Repair || m.ShippedRows != int64(300-len(deleted)) || m.NoRowsLost != (deleted == nil) {
			t.Errorf("after deleting %v: %d rows, more %t, repair %t, intact %t", deleted, m.ShippedRows, plan.More, m.Repair, m.NoRowsLost)
		}
	}
}

func TestARangeShipsItsRowsAndNoOthers(t *testing.T) {
	f := newFixture(t, "", sourcetest.Rows(1, 200))
	f.run()
	f.request.Only = &batch.Span{From: 33, To: 57}
	batches := f.run()
	if written := batches[0].Written(); shippedRows(batches) != 24 || !slices.Equal(written, []batch.Span{*f.request.Only}) {
		t.Errorf("%d rows are shipped, in %v", shippedRows(batches), written)
	}
}

func TestAnUnboundedPlanCountsAllInOneBatch(t *testing.T) {
	f := newFixture(t, "", sourcetest.Rows(1, 450))
	f.request.Unbounded = true
	plan, _ := f.ship()
	if rows, _ := source.Count(plan.Shipments, nil); plan.More || rows != 450 {
		t.Errorf("%d rows, and more: %t", rows, plan.More)
	}
}

func TestSmallNeighboursAreJoinedButForTheLastTwo(t *testing.T) {
	var windows batch.Windows
	for i := range int64(7) {
		windows = append(windows, batch.Window{From: i, To: i + 1, Rows: 4, Xmin: uint64(9 - i), Checked: 9 - i})
	}
	windows[3].Content = batch.AddedRows
	want := batch.Windows{{From: 0, To: 2, Rows: 8, Xmin: 8, Checked: 8}, windows[2], windows[3], windows[4], windows[5], windows[6]}
	if got := joinSmall(windows, 10); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
