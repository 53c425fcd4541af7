package e2e

import (
	"slices"
	"syscall"
	"testing"

	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

const (
	bothPlain           = "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)"
	plainAndPartitioned = `CREATE TABLE a (id int PRIMARY KEY);
		CREATE TABLE b (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE b1 PARTITION OF b DEFAULT`
	captureBoth = "tables: {a: {mode: cdc}, b: {mode: cdc, changelog: true}}"
	writeBoth   = "INSERT INTO a VALUES (1); INSERT INTO b VALUES (1), (2); DELETE FROM b WHERE id = 2"
	rowsOfB     = "SELECT id, _waybill_deleted_at IS NULL FROM b ORDER BY id"
)

// awaitLockWaiter returns once a session waits for a table, with the number of tables that it holds meanwhile.
func awaitLockWaiter(r *rig.Rig) (held string) {
	r.Until("a session to wait for a lock", func() bool {
		held = r.Select(`WITH locks AS MATERIALIZED (SELECT * FROM pg_locks JOIN pg_class AS c ON c.oid = relation
			WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND c.relnamespace = 'public'::regnamespace)
			SELECT count(*) FILTER (WHERE granted) FROM locks GROUP BY pid HAVING NOT bool_and(granted) ORDER BY 1 DESC LIMIT 1`).String()
		return held != ""
	})
	return held
}

func TestCDCMigrationOfTwoTablesMeetsNoDeadlock(t *testing.T) {
	for _, order := range [][2]string{{"a", "b"}, {"b", "a"}} {
		t.Run(order[0]+" first", func(t *testing.T) {
			r := captured(t, bothPlain, captureBoth)
			r.Exec(writeBoth)
			migration := r.Connect()
			migration.Exec("BEGIN; ALTER TABLE " + order[0] + " ADD v int DEFAULT 7")
			push := r.Start("push", "--wait")
			if held := awaitLockWaiter(r); held != "0" {
				t.Errorf("the pusher waits for a lock while it holds %s", held)
			}
			migration.Exec("ALTER TABLE " + order[1] + " ADD v int DEFAULT 7; COMMIT")
			wantExit(t, push.Wait(), 0)
			r.Push()
			wantSame(t, r, "a", "id, v")
			wantSame(t, r, "b", "id, v")
			r.Want(rowsOfB, "1|true", "2|false")
		})
	}
}

func TestCDCLockedTableGoesAfterTheOthers(t *testing.T) {
	for _, mode := range []string{"--wait", "--follow"} {
		t.Run(mode, func(t *testing.T) {
			r := captured(t, plainAndPartitioned, captureBoth)
			r.Exec(writeBoth)
			migration := r.Connect()
			migration.Exec("BEGIN; LOCK TABLE b1")
			push := r.Start("push", mode)
			r.Until("the other table's row", func() bool { return len(r.Query("SELECT id FROM a")) == 1 || !push.Running() })
			r.Want("SELECT id FROM a", "1")
			wantExit(t, r.Run("status"), 0)
			migration.Exec("COMMIT")
			if mode == "--follow" {
				r.Until("the locked table's changes", func() bool { return len(r.Query("SELECT 1 FROM b UNION ALL SELECT 1 FROM b__changelog")) == 5 })
				wantExit(t, push.Stop(syscall.SIGTERM), 0)
			}
			wantExit(t, push.Wait(), 0)
			r.Want(rowsOfB, "1|true", "2|false")
			r.Want("SELECT operation FROM b__changelog ORDER BY position", "insert", "insert", "delete")
		})
	}
}

func TestCDCTableThatIsLockedAgainAndAgainFailsNoOther(t *testing.T) {
	r := captured(t, plainAndPartitioned, captureBoth)
	r.Exec(writeBoth)
	r.Inject(faults.Rule{Service: faults.Storage, Method: "POST", Match: ".csv.gz", Effect: faults.Hang, Times: faults.Always})
	push := r.Start("push", "--wait")
	r.Until("the pusher to go on without the table", func() bool {
		held := r.Select(`SELECT DISTINCT relation::regclass::text FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE usename = current_database() AND relation IN ('a'::regclass, 'b1'::regclass) AND xact_start < now() - interval '1s' ORDER BY 1`).Lines()
		if slices.Contains(held, "b1") {
			r.Exec("BEGIN; LOCK TABLE b1; COMMIT")
		}
		return slices.Equal(held, []string{"a"}) || !push.Running()
	})
	r.Heal()
	wantExit(t, push.Wait(), 0)
	r.Want("SELECT id FROM a", "1")
	r.Want(rowsOfB, "1|true", "2|false")
}

func TestCDCLockThatLastsFailsOnlyItsTable(t *testing.T) {
	r := captured(t, bothPlain, captureBoth)
	r.Exec(writeBoth)
	migration := r.Connect()
	migration.Exec("BEGIN; LOCK TABLE b")
	wantExit(t, r.Run("push", "--wait"), 1, "exclusive lock")
	r.Want("SELECT id FROM a", "1")
	wantExit(t, r.Run("status", "a"), 0)
	wantExit(t, r.Run("status", "b"), 1, "exclusive lock")
	migration.Exec("COMMIT")
	r.Push()
	r.Want(rowsOfB, "1|true", "2|false")
	wantStreamed(t, r, "b")
}

func TestCDCInspectionOutwaitsALock(t *testing.T) {
	for name, command := range map[string][]string{"check": {"check"}, "setup": {"cdc", "setup"}} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, plainAndPartitioned, captureBoth)
			migration := r.Connect()
			migration.Exec("BEGIN; LOCK TABLE b")
			running := r.Start(command...)
			if held := awaitLockWaiter(r); held != "0" {
				t.Errorf("it waits for a lock while it holds %s", held)
			}
			migration.Exec("LOCK TABLE a; COMMIT")
			wantExit(t, running.Wait(), 0)
		})
	}
}

func TestCDCSetupLetsReadersPass(t *testing.T) {
	r := setUp(t, "CREATE TABLE t (id int PRIMARY KEY)", "tables: {t: {mode: cdc, changelog: true}}")
	report := r.Connect()
	report.Exec("BEGIN; TABLE t")
	setup := r.Start("cdc", "setup", "--apply", "--source", r.OwnerURL())
	for range 2 {
		awaitLockWaiter(r)
		r.Exec("SET LOCAL lock_timeout = '3s'; TABLE t")
	}
	report.Exec("COMMIT")
	wantExit(t, setup.Wait(), 0, "REPLICA IDENTITY FULL")
	r.Push()
}
