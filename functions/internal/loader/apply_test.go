package loader

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/sketch"
)

func TestRowsAreAddedUpdatedMarkedAndReturned(t *testing.T) {
	f := newFixture(t)
	first := f.NextBatch(batch.AddedRows)
	r := f.apply(first)
	if r.TableRows != 2 || r.BytesBilled == 0 || len(r.Jobs) != 3 || r.Through.UnixMicro() != first.TakenAt.UnixMicro() {
		t.Errorf("the receipt is %+v", r)
	}
	stagingTable, err := f.Warehouse.Get(t.Context(), f.Warehouse.Staging(strings.TrimSuffix(r.Jobs[0], "_load")))
	if err != nil || stagingTable != nil {
		t.Errorf("the staging table is left: %v", err)
	}

	f.Set(1, "changed")
	f.Delete(101)
	f.apply(f.NextBatch(batch.AllRows))
	f.WantRows("101=b(marked) 1=changed")

	f.Set(101, "b")
	f.apply(f.NextBatch(batch.AddedRows))
	f.WantRows("101=b 1=changed")
	if p := f.Progress(); p.Applied != 3 || p.Rows != 2 || p.Marked != 0 || p.Phase() != batch.PhaseIdle {
		t.Errorf("the progress is %+v", p)
	}
	f.wantLogged(logs.BatchApplied, 3)
}

func TestBacklogIsOneStepThatKeepsARowWhichCameAndWent(t *testing.T) {
	f := newFixture(t)
	f.Commit(f.NextBatch(batch.AddedRows))
	f.Set(2, "brief")
	f.Commit(f.NextBatch(batch.AddedRows))
	f.Delete(2)
	last := f.apply(f.NextBatch(batch.AllRows))

	f.WantRows("101=b 1=a 2=brief(marked)")
	first := f.receipt(1)
	if first.State != batch.Success || !slices.Equal(first.Jobs, last.Jobs) || first.BytesBilled != 0 {
		t.Errorf("batch 1 was not merged with batch 3: %+v", first)
	}
}

func TestSketchTellsWhichKeyHasGone(t *testing.T) {
	sketchOf := func(ids ...int) *sketch.Sketch {
		s := sketch.New(1)
		for _, id := range ids {
			s.Add(sketch.Hash([]byte(strconv.Itoa(id))))
		}
		return s
	}
	f := newFixture(t)
	f.apply(f.NextBatch(batch.AddedRows))
	f.Delete(1)
	m := f.NextBatch(batch.SketchedKeys)

	m.Sketch = sketchOf(101, 7)
	f.push(m)
	f.wantBlocked(batch.Replace, "sketch check")

	m.Sketch = sketchOf(101)
	f.apply(m)
	f.WantRows("101=b 1=a(marked)")
}

func TestMergeEveryHoldsABatchUntilOneIsDue(t *testing.T) {
	f := newFixture(t)
	f.apply(f.NextBatch(batch.AddedRows))
	f.Set(2, "held")
	held := f.NextBatch(batch.AddedRows)
	held.MergeEvery = 3600
	f.push(held)
	f.tend()
	f.WantRows("101=b 1=a")

	f.Set(3, "due")
	f.apply(f.NextBatch(batch.AddedRows))
	f.WantRows("101=b 1=a 2=held 3=due")
}

func TestColumnsFollowTheSourceAndKeepTheirValues(t *testing.T) {
	f := newFixture(t)
	f.Table.Cluster = []string{"name"}
	f.apply(f.NextBatch(batch.AddedRows))

	f.Table.Columns[1] = schema.Column{ID: "2", Name: "title", Type: schema.String, Description: "From a comment."}
	f.Table.Cluster = []string{"title"}
	f.Set(2, "c")
	f.apply(f.NextBatch(batch.AddedRows))
	f.WantRows("101=b 1=a 2=c")
	stored, err := f.Warehouse.Get(t.Context(), f.Warehouse.Final(f.Target))
	f.Must(err)
	if stored.Column("title").Description != "From a comment." || !slices.Equal(stored.Cluster, []string{"title"}) {
		t.Errorf("the table is %+v", stored.Table)
	}

	f.Table.Columns[1].Type = schema.Int64
	f.Set(1, "7")
	f.apply(f.NextBatch(batch.ChangedRows))
	f.WantRows("101=NULL 1=7 2=NULL")
	if got := f.Query("SELECT t.title__before_3 AS s FROM " + f.Final() + " AS t ORDER BY s"); got != "a b c" {
		t.Errorf("the retyped column has kept %q", got)
	}
}

func TestManifestOutOfTurnGetsAReceipt(t *testing.T) {
	f := newFixture(t)
	const stray = "orders/manifest.json"
	f.Must(f.loader.Arrived(t.Context(), stray, 7))
	if r := f.Get[batch.Receipt](batch.StrayReceipt(stray)); r.State != batch.Error || r.Generation != 7 {
		t.Errorf("a stray manifest's receipt is %+v", r)
	}

	early := batch.Ref{Target: f.Target, Batch: 5}
	f.Must(f.Bucket.Put(t.Context(), early.Manifest(), []byte("not JSON")))
	f.deliver(early)
	if r := f.receipt(5); r.State != batch.Error || f.Progress().Phase() != batch.PhaseIdle {
		t.Errorf("an unusable manifest beyond a gap has the receipt %+v", r)
	}

	f.Must(f.loader.Arrived(t.Context(), batch.HeartbeatName(f.Target), 1))
	f.wantLogged(logs.BatchError, 2)
}

func TestAppliedManifestIsOnlyAnsweredWhenUploadedAgain(t *testing.T) {
	f := newFixture(t)
	m := f.NextBatch(batch.AddedRows)
	original := f.apply(m)
	f.apply(f.NextBatch(batch.AddedRows))
	f.Must(f.Bucket.Delete(t.Context(), batch.Ref{Target: f.Target, Batch: 1}.Receipt()))

	again := f.apply(m)
	if again.Generation == original.Generation || again.ManifestID != m.ID || again.TableRows != 2 {
		t.Errorf("the receipt rebuilt from the ledger is %+v", again)
	}
	f.wantLedger("1 2")
}

func TestLostProgressIsFoundInTheLedger(t *testing.T) {
	f := newFixture(t)
	f.apply(f.NextBatch(batch.AddedRows))
	f.Must(f.Bucket.Delete(t.Context(), batch.ProgressName(f.Target)))
	f.Set(2, "c")
	f.apply(f.NextBatch(batch.AddedRows))
	f.WantRows("101=b 1=a 2=c")
	f.wantLedger("1 2")
}
