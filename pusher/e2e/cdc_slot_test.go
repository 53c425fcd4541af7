package e2e

import (
	"strings"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

const twoTables = "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY)"

func slotHasPassed(r *rig.Rig, lsn string) bool {
	return r.Select("SELECT confirmed_flush_lsn >= '"+lsn+"' "+ownSlot).String() == "t"
}

func TestCDCSlotWaitsForATableThatIsAway(t *testing.T) {
	const (
		listed  = "tables: {t: {mode: cdc, changelog: true}, u: {mode: cdc}}"
		matched = "tables: {public.*: {mode: cdc, changelog: true}}"
		leave   = "CREATE SCHEMA away; ALTER TABLE t SET SCHEMA away"
		back    = "ALTER TABLE away.t SET SCHEMA public"
	)
	for name, c := range map[string]struct{ config, leave, back string }{
		"vanished":                {listed, leave, back},
		"vanished from a pattern": {matched, leave, back},
		"clashing":                {"tables: {t: {mode: cdc, target: t}, u: {mode: cdc}, public.*: {snake_case: true}}", `CREATE TABLE "T" (id int)`, `DROP TABLE "T"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, twoTables, c.config)
			r.Exec("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE id = 2; INSERT INTO u VALUES (1)")
			r.Exec(c.leave)
			wantExit(t, r.Run("push", "--wait"), 1, "public.t")
			r.Want("SELECT id FROM u", "1")
			r.Exec(c.back)
			r.Push()
			r.Want("SELECT id, _waybill_deleted_at IS NULL FROM t ORDER BY id", "1|true", "2|false")
			wantGaps(t, r, 0)
		})
	}
}

func TestCDCSlotPassesARetiredTable(t *testing.T) {
	r := captured(t, twoTables, "tables: {t: {mode: cdc, changelog: true}, u: {mode: cdc}}")
	r.Exec("DROP TABLE t")
	dropped := r.Select("SELECT pg_current_wal_lsn()").String()
	wantExit(t, r.Run("push"), 1, "--confirm")
	if slotHasPassed(r, dropped) {
		t.Error("the slot passed a table that may yet come back")
	}
	r.Push("--confirm", "t")
	r.Push()
	if !slotHasPassed(r, dropped) {
		t.Error("a retired table holds the slot")
	}
}

func TestCDCStatusShowsASlotThatWasNotAdvanced(t *testing.T) {
	r := captured(t, twoTables, "tables: {t: {mode: cdc}, u: {mode: cdc}}")
	r.Settle()
	r.Inject(faults.Rule{Service: faults.Storage, Method: "GET", Match: batch.HeartbeatName("u"), Effect: faults.Refuse, Status: 403, Times: faults.Always})
	wantExit(t, r.Run("push", "t"), 1)
	r.Heal()
	wantExit(t, r.Run("status", "t"), 1, "the slot was not advanced")
	r.Push()
	wantExit(t, r.Run("status"), 0)
}

func TestCDCBacklogOutlastsTheIdleLimit(t *testing.T) {
	// The large backlog is held while the stream is read, and the small one as its part is closed.
	for name, rows := range map[string]string{"large": "400", "small": "1"} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, doc text)", captureT)
			r.Exec("INSERT INTO t SELECT id, (SELECT string_agg(md5(id || '.' || n), '') FROM generate_series(1, 1600) AS n) FROM generate_series(1, " + rows + ") AS id")
			r.Inject(faults.Rule{Service: faults.Storage, Method: "POST", Match: ".csv.gz", Effect: faults.Hang, Times: faults.Always})
			push := r.Start("push", "--wait")
			const sessions = " FROM pg_stat_activity WHERE usename = current_database() AND backend_type = 'client backend'"
			r.Until("the snapshot to outlast the limit", func() bool {
				ended := r.Select("SELECT pg_terminate_backend(pid)" + sessions + " AND state = 'idle in transaction' AND state_change < now() - interval '6s'")
				if len(ended) > 0 {
					t.Fatal("the snapshot sat idle while an upload was held")
				}
				return len(r.Select("SELECT 1"+sessions+" AND xact_start < now() - interval '12s'")) > 0
			})
			r.Heal()
			wantExit(t, push.Wait(), 0)
			r.Want("SELECT COUNT(*) FROM t", rows)
			wantStreamed(t, r, "t")
		})
	}
}

func TestCDCCountGathersNothing(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 300)", "batch_rows: 500\n"+captureT,
		rig.OwnPostgres("log_statement=all"))
	earlier, err := r.Postgres.Log()
	mustSucceed(t, err)
	r.Exec("DELETE FROM t WHERE id IN (1, 300)")
	r.Push()
	log, err := r.Postgres.Log()
	mustSucceed(t, err)
	if manifest(t, r, "t", batches(r, "t")).SourceRows == 0 {
		t.Fatal("the table was not counted")
	}
	if strings.Contains(log[len(earlier):], "ctid") {
		t.Error("the count gathers the rows' places in the server's memory")
	}
}

func TestCDCNoticesARestoreAfterACheckpoint(t *testing.T) {
	for name, shutDown := range shutdowns {
		t.Run(name, func(t *testing.T) {
			r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')",
				"tables: {t: {mode: cdc, changelog: true}}", rig.OwnPostgres("autovacuum=off"))
			restart := func() {
				mustSucceed(t, r.Postgres.Restart(t.Context()))
				r.Session = r.Connect()
			}
			mustSucceed(t, shutDown(r.Postgres), r.Postgres.SaveFiles(t.Context()))
			restart()
			r.Exec("UPDATE t SET v = 'undone'")
			r.Push()
			mustSucceed(t, r.Postgres.Stop(), r.Postgres.RestoreFiles())
			restart()
			r.Exec("UPDATE t SET v = 'written after the restore'")
			for range 20 {
				r.Exec("SELECT pg_logical_emit_message(true, 'other work', repeat('x', 10000))")
			}
			// These leave the server no sign of where it resumed.
			r.Exec("CHECKPOINT")
			restart()
			r.Push()
			wantSame(t, r, "t", "id, v")
			wantGaps(t, r, 1)
			r.Want("SELECT COUNT(*) FROM t__changelog WHERE operation = 'gap'", "1")
			r.Exec("UPDATE t SET v = 'later'")
			r.Push()
			wantStreamed(t, r, "t")
		})
	}
}

// A crash takes the slot back to where it was last saved, so the stream repeats itself.
func TestCDCRestartShipsNothing(t *testing.T) {
	for name, shutDown := range shutdowns {
		t.Run(name, func(t *testing.T) {
			r := captured(t, "CREATE TABLE t (id int PRIMARY KEY)", captureT, rig.OwnPostgres("autovacuum=off"))
			r.Exec("INSERT INTO t VALUES (1)")
			r.Push()
			for range 2 {
				mustSucceed(t, shutDown(r.Postgres), r.Postgres.Restart(t.Context()))
				r.Push()
			}
			if got := batches(r, "t"); got != 2 {
				t.Errorf("%d batches, want the 2 from before the restarts", got)
			}
		})
	}
}

func TestCDCNewCursorAlertsOnlyIfRowsHaveLeftMeanwhile(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 1, 1)`, captureT)
	r.Exec(`INSERT INTO t VALUES (2, 2, 2); UPDATE t SET b = 3`)
	r.Config("tables: {t: {mode: cdc, cursor: a}}")
	r.Push()
	wantSame(t, r, "t", "id, a, b")
	wantGaps(t, r, 0)

	r.Exec(`INSERT INTO t VALUES (3, 3, 3); DELETE FROM t WHERE id = 3`)
	r.Config("tables: {t: {mode: cdc, cursor: b}}")
	r.Push()
	wantSame(t, r, "t", "id, a, b")
	wantGaps(t, r, 1)
}
