package e2e

import (
	"syscall"
	"testing"

	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

// Servers that are old, or that withhold functions.

// oldServer has 5,000 rows that are frozen, and so old that their age is negative.
func oldServer(t *testing.T, config string) *rig.Rig {
	t.Helper()
	r := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT i, 'old' FROM generate_series(1, 5000) AS i`,
		config, rig.OwnPostgres())
	mustSucceed(t, r.Postgres.Age(t.Context(), 3<<30))
	r.Session = r.Connect()
	wantRows(t, "rows with a negative age", r.Select(`SELECT count(*) FROM t WHERE age(xmin) < 0`).Lines(), []string{"5000"})
	return r
}

func TestOldServerShipsOnlyWhatHasChanged(t *testing.T) {
	r := oldServer(t, "tables: [t]")
	r.Push()
	for change, records := range map[string]int64{
		`UPDATE t SET v = 'new' WHERE id = 7`: 1,
		`INSERT INTO t VALUES (0, 'new')`:     1,
		`DELETE FROM t WHERE id = 9`:          0,
	} {
		r.Exec(change)
		wantExit(t, r.Run("audit"), 0)
		r.Push()
		wantFaultless(t, r, "id, v")
		if m := manifest(t, r, "t", batches(r, "t")); m.ShippedRows != records {
			t.Errorf("%s shipped %d records", change, m.ShippedRows)
		}
	}
}

func TestFirstLoadEndsOnATableWhoseChangesFillEveryBatch(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT i, 0 FROM generate_series(1, 1000) AS i`,
		"batch_rows: 100\ntables: [t]")
	for range 12 {
		// A run that is stopped after one batch stands for a time in which all the shipped rows have changed again.
		shipped := batches(r, "t")
		r.Inject(faults.Rule{Service: faults.Storage, Method: "POST", Match: "manifest", Skip: 1, Effect: faults.Hang})
		push := r.Start("push")
		r.Until("a batch", func() bool { return batches(r, "t") > shipped })
		push.Stop(syscall.SIGKILL)
		r.Heal()
		r.Exec(`UPDATE t SET v = v + 1`)
	}
	if owed := len(manifest(t, r, "t", batches(r, "t")).Windows.Pending()); owed > 50 {
		t.Errorf("%d of 100 windows are still pending after 12 batches", owed)
	}
	r.Push()
	wantSame(t, r, "t", "id, v")
}

func TestWithheldFunctionsAreDoneWithoutOrNamed(t *testing.T) {
	r := setUp(t, plainTable+`; REVOKE EXECUTE ON FUNCTION pg_stat_get_wal_receiver, pg_export_snapshot, pg_last_xact_replay_timestamp FROM PUBLIC`,
		"tables: [t]", rig.OwnPostgres())
	standby, err := r.Postgres.Standby(t.Context())
	mustSucceed(t, err)
	t.Cleanup(func() { mustSucceed(t, standby.Close()) })
	primary := r.Source
	r.Source = standby.URL(r.Database, r.Database)
	r.Config("tables: [t]")
	r.Push()
	wantFaultless(t, r, "id, v")

	r.Source = primary
	r.Config("tables: [t]")
	r.Exec(`REVOKE EXECUTE ON FUNCTION pg_control_checkpoint FROM PUBLIC; ` + plainGrowth)
	r.Push()
	wantFaultless(t, r, "id, v")

	for _, function := range []string{"pg_walfile_name", "pg_control_system"} {
		r.Exec(`REVOKE EXECUTE ON FUNCTION ` + function + ` FROM PUBLIC`)
		wantExit(t, r.Run("push"), 1, "GRANT EXECUTE ON FUNCTION "+function, "give that grant")
		r.Exec(`GRANT EXECUTE ON FUNCTION ` + function + ` TO PUBLIC`)
	}
}
