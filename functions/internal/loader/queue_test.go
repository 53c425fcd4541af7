package loader

import (
	"errors"
	"slices"
	"testing"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

var everything = batch.Span{From: batch.Lowest, To: batch.Highest}

// queueOf returns batches from 1 that only add rows.
func queueOf(length int) queue {
	q := make(queue, length)
	for i := range q {
		q[i].Batch = int64(i + 1)
		q[i].Deletes = batch.Mark
		q[i].Windows = batch.Windows{{Span: everything, Content: batch.AddedRows}}
	}
	return q
}

func TestWhichBatchesShareAStep(t *testing.T) {
	for name, c := range map[string]struct {
		changeThird func(*entry)
		keyless     bool
		want        int
	}{
		"all alike":              {func(*entry) {}, false, 4},
		"unreadable":             {func(e *entry) { e.invalid = errors.New("") }, false, 2},
		"wrong count":            {func(e *entry) { e.ShippedRows++ }, false, 2},
		"a repair":               {func(e *entry) { e.Repair = true }, false, 2},
		"a dated copy":           {func(e *entry) { e.History = &batch.History{} }, false, 2},
		"another lineage":        {func(e *entry) { e.Lineage = "other" }, false, 2},
		"other columns":          {func(e *entry) { e.Table.Columns = []schema.Column{{ID: "1"}} }, false, 2},
		"too many bytes":         {func(e *entry) { e.Parts = []batch.Part{{Size: maxStepBytes + 1}} }, false, 2},
		"changes, with a key":    {func(e *entry) { e.Windows[0].Content = batch.AllRows }, false, 4},
		"changes, without a key": {func(e *entry) { e.Windows[0].Content = batch.AllRows }, true, 2},
	} {
		q := queueOf(4)
		c.changeThird(&q[2])
		if got := len(q.mergeable(!c.keyless)); got != c.want {
			t.Errorf("%s: got %d batches, want %d", name, got, c.want)
		}
	}
}

func TestStepEndsWithABatchWhoseStampsCanProveIt(t *testing.T) {
	q := queueOf(3)
	q[2].Windows[0] = batch.Window{Span: everything, CountStale: true}
	if got := len(q.mergeable(true)); got != 2 {
		t.Errorf("got %d batches, want 2", got)
	}
}

func TestFullQueueIsDueAndIsCutToOneStep(t *testing.T) {
	q := queueOf(maxStepBatches + 1)
	for i := range q {
		q[i].MergeEvery = 60
	}
	var p batch.Progress
	if q[:2].due(p, p.AppliedAt) || !q.due(p, p.AppliedAt) {
		t.Error("only the full queue should be due")
	}
	if got := len(q.firstStep()); got != maxStepBatches {
		t.Errorf("a step sees %d batches", got)
	}
}

func TestReplacementsAreSummedUp(t *testing.T) {
	q := queueOf(4)
	q[1].Manifest = batch.Manifest{Batch: 2, Replaces: 1, AcceptTable: true}
	q[2].Manifest = batch.Manifest{Batch: 3, Replaces: 1, NoRowsLost: true}
	q[3].Manifest = batch.Manifest{Batch: 4, Replaces: 3, ByOperator: true}
	if got, want := q.replacement(), (replacement{by: 3, acceptTable: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if q[3:].replacement().exists() {
		t.Error("a batch replaces itself")
	}
}

func TestCapturedChangesAreSummedUp(t *testing.T) {
	q := queueOf(2)
	q[0].Changes = &batch.Changes{Unsent: &batch.Unsent{Columns: []int{3, 1}, Moves: 1}}
	q[1].Changes = &batch.Changes{Unsent: &batch.Unsent{Columns: []int{1}, Moves: 2}, Truncations: []int64{7}}
	if got := q.unsent(); !slices.Equal(got.Columns, []int{1, 3}) || got.Moves != 3 {
		t.Errorf("unsent: %+v", got)
	}
	if got := q.listings(); !slices.Equal(got, []bqsql.Listing{{Span: everything, Batch: 2, Number: 7}}) {
		t.Errorf("listings: %+v", got)
	}
}

func TestOnlyTheCodeOfAFailureSpreadsTheMerge(t *testing.T) {
	for stored, want := range map[string]bool{
		`{"cause": "reworded", "code": "too_many_partitions"}`:                           true,
		`{"cause": "the rows lie in more partitions than BigQuery allows: give it ..."}`: true,
		`{"cause": "BigQuery: down"}`:                                                    false,
	} {
		p, err := batch.Decode[batch.Progress]([]byte(`{"version": 1, "step": {}, "failure": ` + stored + `}`))
		if err != nil {
			t.Fatal(err)
		}
		view := &table{Loader: &Loader{Warehouse: &warehouse.Warehouse{}}, progress: p}
		if got := view.describe(queueOf(1), bqsql.Table{}, false).Spread; got != want {
			t.Errorf("after %s: got %t", stored, got)
		}
	}
}
