package sweeper

import (
	"testing"

	"waybill.invalid/functions/internal/functiontest"
	"waybill.invalid/functions/internal/loader"
	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/inprocess"
)

// newSweeper returns one that keeps no part longer than it must.
func newSweeper(t *testing.T) (*Sweeper, *functiontest.Deployment) {
	t.Helper()
	t.Parallel()
	d := functiontest.Open(t, inprocess.Start(t).Vars())
	l := &loader.Loader{Bucket: d.Bucket, Warehouse: d.Warehouse, Log: d.Log}
	return &Sweeper{Bucket: d.Bucket, Warehouse: d.Warehouse, Log: d.Log, Loader: l}, d
}

func TestSweepAppliesReportsAndDeletesOnlyAppliedParts(t *testing.T) {
	s, d := newSweeper(t)
	good := d.NewSource("good")
	good.Set(1, "a")
	good.Commit(good.NextBatch(batch.AddedRows))
	bad := d.NewSource("bad")
	bad.Set(1, "a")
	m := bad.NextBatch(batch.AddedRows)
	m.ShippedRows++
	bad.Commit(m)

	d.Must(s.Sweep(t.Context()))
	good.WantRows("1=a")
	for target, want := range map[string]int{"good": 0, "bad": 1} {
		parts, err := d.Bucket.List(t.Context(), batch.PartsPrefix(target), "")
		if err != nil || len(parts) != want {
			t.Errorf("%s has %d parts, want %d: %v", target, len(parts), want, err)
		}
	}
	if got := d.Query("SELECT v.target AS s FROM waybill._waybill_status AS v WHERE v.verified_through IS NOT NULL"); got != "good" {
		t.Errorf("the status view vouches for %q", got)
	}
	// The loader alerts as the batch fails, and the report does so again.
	if d.Logged(logs.BatchError) != 2 || d.Logged(logs.SweepDone) != 1 {
		t.Errorf("%d alerts in %d sweeps", d.Logged(logs.BatchError), d.Logged(logs.SweepDone))
	}
}

func TestCanaryIsNoSignThatThePusherRuns(t *testing.T) {
	s, d := newSweeper(t)
	d.Put(batch.HeartbeatName(batch.CanaryPrefix+"1"), batch.Heartbeat{Version: batch.Version, Paused: true})
	d.Must(s.Sweep(t.Context()))
	if got := d.Logged(logs.TableStale); got != 1 {
		t.Errorf("got %d alerts, want 1", got)
	}
}
