package audit_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/functions/internal/audit"
	"waybill.invalid/functions/internal/functiontest"
	"waybill.invalid/functions/internal/loader"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/inprocess"
)

// fixture is a table whose rows 1, 2, 3 and 101 have been loaded.
type fixture struct {
	*functiontest.Deployment
	*functiontest.Source
	t       *testing.T
	cloud   *inprocess.Cloud
	auditor *audit.Auditor
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	cloud := inprocess.Start(t)
	d := functiontest.Open(t, cloud.Vars())
	source := d.NewSource("orders")
	for _, id := range []int64{1, 2, 3, 101} {
		source.Set(id, "name")
	}
	ref := source.Commit(source.NextBatch(batch.AddedRows))
	l := loader.Loader{Bucket: d.Bucket, Warehouse: d.Warehouse, Log: d.Log}
	d.Must(l.Arrived(t.Context(), ref.Manifest(), 0))
	return &fixture{d, source, t, cloud, &audit.Auditor{Bucket: d.Bucket, Warehouse: d.Warehouse, Log: d.Log}}
}

// request asks for every row to be compared, in a source that has not changed since its batch.
func (f *fixture) request() batch.Audit {
	r := batch.Audit{Version: batch.Version, ID: rand.Text(), Lineage: "lineage", Target: f.Target, Batch: 1, Table: f.Table}
	r.Parts = f.AllParts(1)
	for _, span := range f.Spans() {
		r.Windows = append(r.Windows, batch.AuditWindow{Span: span, Kept: true, Closed: true})
	}
	return r
}

func (f *fixture) store(r batch.Audit) batch.AuditRef {
	ref := batch.AuditRef{Target: r.Target, ID: r.ID}
	f.Put(ref.Request(), r)
	return ref
}

func (f *fixture) answer(ref batch.AuditRef) batch.Answer {
	f.t.Helper()
	f.Must(f.auditor.Answer(f.t.Context(), ref))
	return f.Get[batch.Answer](ref.Answer())
}

func (f *fixture) ask(r batch.Audit) batch.Answer {
	f.t.Helper()
	return f.answer(f.store(r))
}

var intact = []batch.Comparison{{}, {Source: 3, Stored: 3, Versions: 1 + 2 + 3}, {Source: 1, Stored: 1, Versions: 4}}

func TestEachKindOfDamageIsCountedAndNamed(t *testing.T) {
	f := newFixture(t)
	f.Exec(`DELETE FROM waybill.orders WHERE id = 1;
		UPDATE waybill.orders SET name = 'other' WHERE id = 2;
		INSERT INTO waybill.orders (id, name) VALUES (50, 'stranger'), (51, 'stranger');
		INSERT INTO waybill.orders (id, name, _waybill_version) VALUES (101, 'name', 4)`)
	r := f.request()
	r.Totals = true
	got := f.ask(r)

	one := func(key string) batch.Finding { return batch.Finding{Rows: 1, Keys: []string{key}} }
	want := batch.Answer{
		Version: batch.Version,
		Windows: []batch.Comparison{
			{},
			{Source: 3, Stored: 4, Versions: 2 + 3, Damage: batch.Damage{
				Missing:   one("id=1"),
				Different: one("id=2"),
				Extra:     batch.Finding{Rows: 2, Keys: []string{"id=50", "id=51"}},
			}},
			{Source: 1, Stored: 2, Versions: 4 + 4, Damage: batch.Damage{Doubled: one("id=101")}},
		},
		Totals:      &batch.Totals{Unmarked: 6, RecordedUnmarked: 4},
		BytesBilled: got.BytesBilled,
	}
	if diff := cmp.Diff(want, got); diff != "" || got.BytesBilled == 0 {
		t.Errorf("billed %d; answer (-want +got):\n%s", got.BytesBilled, diff)
	}
}

func TestHeldRowsAreComparedAsTheyWere(t *testing.T) {
	f := newFixture(t)
	hold := f.request()
	hold.Parts = nil
	hold.Hold = true
	if got := f.ask(hold); got.Error != "" || got.Windows != nil {
		t.Fatalf("a hold is answered with %+v", got)
	}
	f.Exec("DELETE FROM waybill.orders WHERE id = 1")
	r := f.request()
	r.Held = hold.ID
	if diff := cmp.Diff(intact, f.ask(r).Windows); diff != "" {
		t.Errorf("windows (-want +got):\n%s", diff)
	}
	held, err := f.Warehouse.Get(t.Context(), f.Warehouse.Staging(f.Warehouse.JobPrefix(f.Target)+"_audit_"+hold.ID+"_held"))
	if err != nil || held != nil {
		t.Errorf("the held rows are left: %v", err)
	}
}

func TestRequestThatCannotBeComparedSaysWhyAndWhetherToAskAgain(t *testing.T) {
	f := newFixture(t)
	for name, c := range map[string]struct {
		spoil     func(*batch.Audit)
		cause     string
		transient bool
	}{
		"invalid":         {func(r *batch.Audit) { r.Windows = nil }, "cannot be used", false},
		"another lineage": {func(r *batch.Audit) { r.Lineage = "other" }, "is not applied", false},
		"a corrupt part":  {func(r *batch.Audit) { r.Parts[0].Size++ }, "is corrupt", true},
		"another column": {func(r *batch.Audit) {
			r.Table = f.NewSource(f.Target).Table
			r.Table.Columns[1].ID = "3"
		}, "is changing column", true},
		"an outage": {func(r *batch.Audit) {
			f.Must(f.cloud.Faults.AddJob(faults.JobRule{Match: r.ID + "_compare", Reason: "backendError"}))
		}, "BigQuery", true},
	} {
		r := f.request()
		c.spoil(&r)
		got := f.ask(r)
		if !strings.Contains(got.Error, c.cause) || got.Transient != c.transient || got.Windows != nil {
			t.Errorf("%s: the answer is %+v", name, got)
		}
	}
}

func TestWhatWasDroppedIsNamed(t *testing.T) {
	f := newFixture(t)
	f.Exec("DELETE FROM waybill._waybill_batches WHERE TRUE")
	r := f.request()
	r.Totals = true
	if got := f.ask(r); !strings.Contains(got.Error, "does not record batch 1") {
		t.Errorf("without the ledger's row: %+v", got)
	}
	f.Exec("ALTER TABLE waybill.orders DROP COLUMN name")
	if got := f.ask(f.request()); !strings.Contains(got.Broken, `column "name"`) {
		t.Errorf("without a column: %+v", got)
	}
	f.Exec("DROP TABLE waybill.orders")
	if got := f.ask(f.request()); got.Broken != "the final table was dropped" || got.Totals.RecordedUnmarked != 4 {
		t.Errorf("without the table: %+v", got)
	}
}

// An answer may be an error, but it never reports damage to a table that has none.
func TestAnyWriteMayFail(t *testing.T) {
	f := newFixture(t)
	for _, afterEffect := range []bool{false, true} {
		for write := 1; ; write++ {
			ref := f.store(f.request())
			f.cloud.BreakWrite(inprocess.Break{Write: write, AfterEffect: afterEffect})
			_ = f.auditor.Answer(t.Context(), ref) // the event is delivered again either way
			writes := f.cloud.BreakWrite(inprocess.Break{})
			got := f.answer(ref)
			if !strings.Contains(got.Error, "Write broken") && !cmp.Equal(got.Windows, intact) {
				t.Errorf("write %d, after its effect %t: the answer is %+v", write, afterEffect, got)
			}
			if write >= writes && got.Error == "" {
				break
			}
			if write > 20 {
				t.Fatalf("no audit succeeds: %+v", got)
			}
		}
	}
}
