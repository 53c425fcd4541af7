package e2e

import (
	"strings"
	"testing"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

// backdate moves the times in t's heartbeat and progress back, as if that many minutes had passed.
func backdate(t *testing.T, r *rig.Rig, minutes int) {
	t.Helper()
	passed := time.Duration(minutes) * time.Minute
	r.Settle()
	beat, progress := document[batch.Heartbeat](t, r, batch.HeartbeatName("t")), storedProgress(t, r)
	for _, at := range []*time.Time{
		&beat.At, &beat.Since, &beat.StampedAt, &beat.ShippedAt, &beat.Through, &beat.Verified, &progress.AppliedAt, &progress.Through,
	} {
		if !at.IsZero() {
			*at = at.Add(-passed)
		}
	}
	for i := range beat.Checked {
		beat.Checked[i] -= passed.Microseconds()
	}
	r.Write(batch.HeartbeatName("t"), marshalled(t, beat))
	r.Write(batch.ProgressName("t"), marshalled(t, progress))
}

// wantSweepAlerts sweeps, and checks the causes of the new entries of one kind.
func wantSweepAlerts(t *testing.T, r *rig.Rig, event string, causes ...string) {
	t.Helper()
	before := len(functionEvents(t, r, event))
	r.Sweep()
	got := functionEvents(t, r, event)[before:]
	if len(got) != len(causes) {
		t.Fatalf("want %s for %q: %+v", event, causes, got)
	}
	for i, cause := range causes {
		if got[i].Severity != "ERROR" || !strings.Contains(got[i].Cause, cause) {
			t.Fatalf("want an ERROR that says %q: %+v", cause, got[i])
		}
	}
}

func TestSweeperAppliesABatchWhoseEventWasLost(t *testing.T) {
	r := loadedPlain(t)
	shipUnseen(t, r, plainGrowth)
	r.Want(`SELECT COUNT(*) FROM t`, "5")
	wantSweepAlerts(t, r, "table_stale")
	wantFaultless(t, r, "id, v")
	if done := functionEvents(t, r, "sweep_done"); len(done) != 1 {
		t.Errorf("want one sign of life: %+v", done)
	}
}

func TestSweeperTriesAgainAfterAnOutageOfBigQuery(t *testing.T) {
	r := setUp(t, plainTable, "tables: [t]")
	r.InjectJob(faults.JobRule{Times: faults.Always, Reason: "backendError", Message: "Error encountered during execution."})
	wantExit(t, r.Run("push", "--wait"), 1, "the sweeper tries again")
	r.Settle()
	r.Heal()
	wantSweepAlerts(t, r, "batch_error")
	wantFaultless(t, r, "id, v")
}

func TestSweeperClearsOnlyPartsThatNoBatchNeeds(t *testing.T) {
	r := loadedPlain(t, rig.FunctionEnv("WAYBILL_KEEP_PARTS=0s"))
	r.InjectJob(faults.JobRule{Match: "_apply", Times: faults.Always, Reason: "accessDenied", Message: "Access Denied"})
	r.Exec(plainGrowth)
	wantExit(t, r.Run("push", "--wait"), 1, "Access Denied")
	orphan, uploading := batch.Ref{Target: "t", Batch: 1}.Part("lostrace", 0), batch.Ref{Target: "t", Batch: 3}.Part("underway", 0)
	r.Write(orphan, []byte("x"))
	r.Write(uploading, []byte("x"))
	r.Settle()
	wantSweepAlerts(t, r, "batch_error", "Access Denied")
	wantRows(t, "parts", r.List(batch.PartsPrefix("t")), []string{manifest(t, r, "t", 2).Parts[0].Name, uploading})
}

func TestSweeperFindsDamageToAnIdleTable(t *testing.T) {
	r := loadedPlain(t)
	wantSweepAlerts(t, r, "table_damaged")
	for damage, cause := range map[string]string{`DELETE FROM t WHERE id = 2`: "has 4 rows", `DROP TABLE t`: "was dropped"} {
		r.Query(damage)
		wantSweepAlerts(t, r, "table_damaged", cause)
		wantExit(t, r.Run("status"), 1, cause)
		r.Push()
		wantFaultless(t, r, "id, v")
		r.Settle()
		wantSweepAlerts(t, r, "batch_error")
	}
}

func TestSweeperReportsSilence(t *testing.T) {
	r := setUp(t, plainTable, "tables: [t]")
	wantSweepAlerts(t, r, "table_stale", "never run")
	r.Push()
	backdate(t, r, 110)
	wantSweepAlerts(t, r, "table_stale")
	backdate(t, r, 20)
	wantSweepAlerts(t, r, "table_stale", "not read for")
	// An idle run is enough to end the alert.
	r.Push()
	wantSweepAlerts(t, r, "table_stale")

	r.Config("tables: {t: {every: 1d}}")
	r.Push("t")
	backdate(t, r, 25*60)
	wantSweepAlerts(t, r, "table_stale")
	backdate(t, r, 2*60)
	wantSweepAlerts(t, r, "table_stale", "not read for")
}

func TestSweeperReportsAPusherThatRunsButFails(t *testing.T) {
	r := loadedPlain(t)
	r.Exec(`REVOKE SELECT ON t FROM ` + r.Database)
	backdate(t, r, 130)
	wantExit(t, r.Run("push"), 1, "grant the role")
	wantSweepAlerts(t, r, "table_stale", "grant the role")
}
