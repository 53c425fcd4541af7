package e2e

import (
	"fmt"
	"strings"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

func TestCommitBehindTheCursorArrives(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ pause, finish string }{
		"open":           {"SELECT", "COMMIT"},
		"subtransaction": {"SAVEPOINT s; INSERT INTO t DEFAULT VALUES; RELEASE s", "COMMIT"},
		"prepared":       {"PREPARE TRANSACTION 'behind the cursor'", "COMMIT PREPARED 'behind the cursor'"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, `CREATE TABLE t (id bigserial PRIMARY KEY, stamped timestamptz DEFAULT now(), v int);
				INSERT INTO t DEFAULT VALUES; INSERT INTO t DEFAULT VALUES`, "tables: {t: {cursor: stamped}}")
			slow := r.Connect()
			slow.Exec(`BEGIN; INSERT INTO t DEFAULT VALUES; UPDATE t SET v = 1 WHERE id = 1; ` + c.pause)
			for range 2 {
				r.Exec(`INSERT INTO t DEFAULT VALUES; UPDATE t SET v = id WHERE id = 2`)
				r.Push()
				wantSame(t, r, "t", "id, v")
			}
			slow.Exec(c.finish)
			r.Push()
			wantFaultless(t, r, "id, v")
			r.Want(`SELECT v FROM t WHERE id IN (1, 3) ORDER BY id`, "1", "NULL")
		})
	}
}

func TestChangesThatMoveNeitherCountNorCursor(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, balance int, updated_at timestamptz DEFAULT '2024-01-01Z');
		INSERT INTO t VALUES (1, 10), (2, 20)`, "tables: {t: {cursor: updated_at}}")
	r.Push()
	r.Exec(`UPDATE t SET balance = 99 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (3, 30, '2023-06-01Z')`)
	r.Push()
	wantFaultless(t, r, "id, balance")
	r.Want(markedPlainRows, "2")
}

func TestPolicyThatHidesRowsIsAnError(t *testing.T) {
	r := loadedPlain(t)
	r.Exec(`ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON t USING (id = 1)`)
	wantExit(t, r.Run("push", "--wait"), 1, "row-level security", "BYPASSRLS")
	wantExit(t, r.Run("status"), 1, "row-level security")
	r.Exec(plainGrowth + `; ALTER ROLE ` + r.Database + ` BYPASSRLS`)
	r.Push()
	wantFaultless(t, r, "id, v")
	r.Want(markedPlainRows)
}

func TestNullAndFutureCursorsArrive(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, updated_at timestamptz);
		INSERT INTO t VALUES (1, NULL), (2, '2024-01-01Z'), (3, '2204-01-01Z'), (4, 'infinity'), (5, '-infinity')`,
		"recheck_all_below: 1\ntables: {t: {cursor: updated_at}}")
	r.Push()
	for i, cursor := range []string{"now()", "NULL", "now()"} {
		r.Exec(fmt.Sprintf(`INSERT INTO t VALUES (%d, %s)`, 10+i, cursor))
		r.Push()
		wantFaultless(t, r, "id")
		if m := manifest(t, r, "t", batches(r, "t")); m.ShippedRows != 1 {
			t.Errorf("one new row shipped %d records", m.ShippedRows)
		}
	}
}

func TestEmptiedSourceAndIdleRuns(t *testing.T) {
	r := setUp(t, plainTable+`; CREATE TABLE applied (LIKE t INCLUDING ALL); INSERT INTO applied TABLE t;
		CREATE TABLE whole AS TABLE t; CREATE TABLE never (id int, amount numeric)`,
		"tables: {t: {}, applied: {deletes: apply}, whole: {mode: snapshot}, never: {}}")
	r.Push()
	r.Exec(`DELETE FROM t; TRUNCATE applied, whole`)
	r.Push()
	r.Want(markedPlainRows, "1", "2", "3", "4", "5")
	for _, table := range []string{"applied", "whole", "never"} {
		r.Want(`SELECT COUNT(id) FROM `+table, "0")
	}
	r.Settle()
	objects, jobs := r.List(""), len(r.Jobs())
	r.Push()
	r.Settle()
	wantRows(t, "objects after an idle run", r.List(""), objects)
	if n := len(r.Jobs()) - jobs; n != 0 {
		t.Errorf("an idle run cost %d jobs", n)
	}
}

func TestRewriteJustBeforeTheSnapshotMissesNoRow(t *testing.T) {
	r := loadedPlain(t)
	migration := r.Connect()
	migration.Exec(`BEGIN; LOCK TABLE t`)
	push := r.Start("push", "--wait")
	r.Until("the pusher to wait for the lock", func() bool {
		return len(r.Select(`SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database WHERE NOT granted AND datname = current_database()`)) > 0
	})
	migration.Exec(`ALTER TABLE t ALTER id TYPE bigint; COMMIT`)
	wantExit(t, push.Wait(), 0)
	wantFaultless(t, r, "id, v")
	r.Want(markedPlainRows)
}

// stallUpload starts a push, and returns once it holds a snapshot and waits for the bucket.
func stallUpload(r *rig.Rig, skip int, args ...string) *rig.Process {
	stalled := r.Stats().Injected[faults.Hang]
	r.Inject(faults.Rule{Service: faults.Storage, Method: "POST", Match: "/parts/", Skip: skip, Effect: faults.Hang})
	push := r.Start(append([]string{"push"}, args...)...)
	r.Until("an upload to hang", func() bool { return r.Stats().Injected[faults.Hang] > stalled || !push.Running() })
	return push
}

func TestSlowExportGivesWayToAMigration(t *testing.T) {
	r := setUp(t, plainTable, "tables: [t]")
	push := stallUpload(r, 0, "--wait")
	r.Exec(`SET lock_timeout = '20s'; ALTER TABLE t ADD added int DEFAULT 7`)
	wantExit(t, push.Wait(), 0, "gave way")
	wantFaultless(t, r, "id, v, added")
}

func TestTimeoutsOfTheRoleDoNotEndASlowExport(t *testing.T) {
	r := setUp(t, plainTable, "tables: {t: {where: \"pg_sleep(0.2)::text = ''\"}}")
	r.Exec(fmt.Sprintf(`ALTER ROLE %s SET idle_in_transaction_session_timeout = '700ms'; ALTER ROLE %[1]s SET statement_timeout = '700ms'`, r.Database))
	push := stallUpload(r, 0, "--wait")
	r.Exec(`SELECT pg_sleep(1)`)
	r.Heal()
	if result := push.Wait(); result.Code != 0 || strings.Contains(result.Stderr, "again") {
		t.Fatal(result)
	}
	wantFaultless(t, r, "id, v")
}

func TestBrokenCopyYieldsNoManifest(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 3000);
		`+gate+`SELECT pg_advisory_lock(1)`, "tables: {t: {computed: {gated: CASE WHEN id = 2900 THEN gate() END}}}")
	push := r.Start("push", "--wait")
	const copying = ` FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep' AND query LIKE 'COPY%'`
	r.Until("the COPY", func() bool { return len(r.Select(`SELECT pg_terminate_backend(pid)`+copying)) > 0 })
	r.Until("a second try", func() bool { return strings.Contains(push.Stderr(), "starting the batch again") })
	wantRows(t, "manifests", r.List(batch.BatchesPrefix("t")), nil)
	wantRows(t, "parts", r.List(batch.PartsPrefix("t")), nil)
	r.Exec(`SELECT pg_advisory_unlock(1)`)
	wantExit(t, push.Wait(), 0)
	wantFaultless(t, r, "id")
}
