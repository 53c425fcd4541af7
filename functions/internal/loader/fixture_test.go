package loader

import (
	"strings"
	"testing"
	"time"

	"waybill.invalid/functions/internal/functiontest"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/inprocess"
)

// fixture is a loader, a sandbox of its own, and a source table with the rows 1=a and 101=b.
type fixture struct {
	*functiontest.Deployment
	*functiontest.Source
	t      *testing.T
	cloud  *inprocess.Cloud
	loader *Loader
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return fixtureIn(t, inprocess.Start(t), "orders")
}

func fixtureIn(t *testing.T, cloud *inprocess.Cloud, target string) *fixture {
	t.Helper()
	d := functiontest.Open(t, cloud.Vars())
	f := &fixture{
		Deployment: d,
		Source:     d.NewSource(target),
		t:          t,
		cloud:      cloud,
		loader:     &Loader{Bucket: d.Bucket, Warehouse: d.Warehouse, Log: d.Log, RetryDelay: time.Millisecond},
	}
	f.Set(1, "a")
	f.Set(101, "b")
	return f
}

// deliver hands the loader a manifest's event.
func (f *fixture) deliver(ref batch.Ref) {
	f.t.Helper()
	f.Must(f.loader.Arrived(f.t.Context(), ref.Manifest(), 0))
}

// push commits a manifest, delivers its event and returns its receipt.
func (f *fixture) push(m batch.Manifest) batch.Receipt {
	f.t.Helper()
	f.deliver(f.Commit(m))
	return f.receipt(m.Batch)
}

// apply pushes a manifest that must succeed.
func (f *fixture) apply(m batch.Manifest) batch.Receipt {
	f.t.Helper()
	r := f.push(m)
	if r.State != batch.Success {
		f.t.Fatalf("batch %d is %q, want SUCCESS: %s", m.Batch, r.State, r.Cause)
	}
	return r
}

func (f *fixture) receipt(number int64) batch.Receipt {
	f.t.Helper()
	return f.Get[batch.Receipt](batch.Ref{Target: f.Target, Batch: number}.Receipt())
}

func (f *fixture) tend() {
	f.t.Helper()
	f.Must(f.loader.Tend(f.t.Context(), f.Target))
}

func (f *fixture) failJobs(rule faults.JobRule) {
	f.t.Helper()
	f.Must(f.cloud.Faults.AddJob(rule))
}

func (f *fixture) wantBlocked(remedy batch.Remedy, cause string) {
	f.t.Helper()
	got := f.Progress().Blocked()
	if got == nil || got.Remedy != remedy || !strings.Contains(got.Cause, cause) {
		f.t.Fatalf("blocked by %+v, want %q with %q", got, remedy, cause)
	}
}

func (f *fixture) wantLogged(event string, times int) {
	f.t.Helper()
	if got := f.Logged(event); got != times {
		f.t.Errorf("%s was logged %d times, want %d", event, got, times)
	}
}

// wantLedger checks the table's batches in the ledger, written as "1 2".
func (f *fixture) wantLedger(want string) {
	f.t.Helper()
	got := f.Query("SELECT CAST(b.batch AS STRING) AS s FROM waybill._waybill_batches AS b WHERE b.target = '" + f.Target + "' ORDER BY b.batch")
	if got != want {
		f.t.Errorf("the ledger has batches %q, want %q", got, want)
	}
}

// replacementOf ships every row in place of a batch and all behind it.
func (f *fixture) replacementOf(number int64) batch.Manifest {
	f.t.Helper()
	m := f.NextBatch(batch.AllRows)
	m.Replaces = number
	return m
}

// reload ships every row to a table that is taken as it stands.
func (f *fixture) reload() batch.Manifest {
	f.t.Helper()
	m := f.NextBatch(batch.AllRows)
	m.Replaces = m.Batch
	m.NoRowsLost = true
	m.AcceptTable = true
	m.Repair = true
	return m
}
