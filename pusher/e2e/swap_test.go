package e2e

import (
	"fmt"
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

// Relations that are read, but that cannot be locked before the snapshot.

const (
	// gate holds a query, with its snapshot taken, for as long as the test has advisory lock 1.
	gate = `CREATE FUNCTION gate() RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
		WHILE NOT pg_try_advisory_xact_lock_shared(1) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN true; END $$;`
	sales = `CREATE TABLE sales (id int PRIMARY KEY, c int); INSERT INTO sales SELECT i, i % 5 FROM generate_series(1, 500) AS i;
		CREATE TABLE spare (LIKE sales);
		CREATE TABLE allowed AS SELECT generate_series(0, 4) AS c;`
	swapSales     = `CREATE TABLE copy AS TABLE sales; ALTER TABLE sales RENAME TO old; ALTER TABLE copy RENAME TO sales`
	refillAllowed = `TRUNCATE allowed; INSERT INTO allowed SELECT generate_series(0, 4)`
)

func wantAllSales(t *testing.T, r *rig.Rig, target string) {
	t.Helper()
	r.Want("SELECT COUNT(*), COUNT(_waybill_deleted_at) FROM "+target, "500|0")
	if n := batches(r, target); n > 2 {
		t.Errorf("%d batches, want at most one after the first", n)
	}
	for number := range batches(r, target) {
		if rows := manifest(t, r, target, number+1).Windows.Rows(); rows != 500 {
			t.Errorf("batch %d says that the source has %d rows", number+1, rows)
		}
	}
}

func TestRelationSwappedAsThePushStartsLosesNoRow(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ entry, swap string }{
		"query":  {"out: {query: SELECT * FROM sales, history: true}", swapSales},
		"filter": {`sales: {target: out, where: "c IN (SELECT c FROM allowed)"}`, refillAllowed},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, sales, "tables: {"+c.entry+"}")
			r.Push()
			migration := r.Connect()
			migration.Exec("BEGIN; " + c.swap)
			// Whether it waits for the lock or keeps trying, the pusher's transactions show that it has begun.
			const tries = `SELECT xact_rollback + (SELECT count(*) * 1000 FROM pg_locks WHERE NOT granted AND database = datid)
				FROM pg_stat_database WHERE datname = current_database()`
			r.Exec("SELECT pg_sleep(1)")
			before := r.Select(tries).String()
			push := r.Start("push", "--wait")
			r.Until("the pusher to meet the lock", func() bool { return r.Select(tries).String() != before })
			r.Exec("SELECT pg_sleep(0.5)")
			migration.Exec("COMMIT")
			wantExit(t, push.Wait(), 0)
			wantAllSales(t, r, "out")
		})
	}
}

func TestRelationSwappedAfterTheSnapshotLosesNoRow(t *testing.T) {
	t.Parallel()
	const late = `CREATE FUNCTION late_sales() RETURNS SETOF record STABLE LANGUAGE plpgsql AS $$ BEGIN
			PERFORM gate(); RETURN QUERY EXECUTE 'SELECT id, c FROM sales'; END $$;
		CREATE VIEW through_function AS SELECT * FROM late_sales() AS (id int, c int);
		CREATE FUNCTION late_allowed() RETURNS int[] STABLE LANGUAGE plpgsql AS $$ BEGIN
			PERFORM gate(); RETURN ARRAY(SELECT c FROM allowed); END $$;`
	for name, c := range map[string]struct{ entry, swap string }{
		"new table": {"through_function: {target: out}", swapSales},
		"filled table": {
			"out: {query: TABLE through_function}",
			`INSERT INTO spare TABLE sales; ALTER TABLE sales RENAME TO old; ALTER TABLE spare RENAME TO sales`,
		},
		"truncated under a filter": {`sales: {target: out, where: "c IN (SELECT unnest(late_allowed()))"}`, refillAllowed},
		"rewritten under a filter": {`sales: {target: out, where: "c IN (SELECT unnest(late_allowed()))"}`, `ALTER TABLE allowed ALTER c TYPE smallint`},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, sales+gate+late, "tables: {"+c.entry+"}")
			r.Push()
			r.Exec("SELECT pg_advisory_lock(1)")
			push := r.Start("push", "--wait")
			r.Until("the pusher to reach the gate", func() bool {
				return len(r.Select(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`)) > 0
			})
			r.Exec(c.swap)
			r.Exec("SELECT pg_advisory_unlock(1)")
			wantExit(t, push.Wait(), 0)
			wantAllSales(t, r, "out")
		})
	}
}

func TestViewReadsAsItDoesForTheRole(t *testing.T) {
	r := setUp(t, `CREATE SCHEMA app;
		CREATE TABLE app.rates AS SELECT 'right' AS rate; CREATE TABLE public.rates AS SELECT 'wrong' AS rate;
		CREATE FUNCTION app.rate() RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT rate FROM rates); END';
		CREATE TABLE t (id int PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, '2024-03-01 23:30Z');
		CREATE VIEW v AS SELECT app.rate(), at::date AS day, at, tstzrange(at, NULL) AS since, ARRAY[at::date] AS days, interval '1 day' AS span FROM t`,
		`tables: {v: {}, t: {computed: {rate: app.rate(), day: at::date}}, q: {query: SELECT rate FROM v}}`)
	r.Exec(fmt.Sprintf(`ALTER DATABASE %s SET search_path = app, public; ALTER ROLE %[1]s SET TimeZone = 'Asia/Tokyo';
		ALTER ROLE %[1]s SET DateStyle = 'German'`, r.Database))
	r.Push()
	r.Want("SELECT rate, day, `at` = TIMESTAMP '2024-03-01 23:30:00+00', since, days, span FROM v", `right|2024-03-02|true|["2024-03-01 23:30:00+00",)|["2024-03-02"]|P1D`)
	r.Want("SELECT rate, day FROM t", "right|2024-03-01")
	r.Want("SELECT rate FROM q", "right")

	r.Config("tables: {own_name: {query: 'WITH rates AS (SELECT 1 AS n) SELECT * FROM rates'}}")
	r.Push()
	r.Config("tables: {ambiguous: {query: SELECT * FROM rates}}")
	wantExit(t, r.Run("push"), 1, "app.rates or public.rates")
}

func TestFunctionThatCatchesEveryErrorMeetsNoneOfOurs(t *testing.T) {
	r := setUp(t, sales+`CREATE FUNCTION is_allowed(n int) RETURNS bool STABLE LANGUAGE plpgsql AS $$ BEGIN
			RETURN EXISTS (SELECT FROM allowed WHERE c = n); EXCEPTION WHEN OTHERS THEN RETURN false; END $$;
		CREATE VIEW viewed AS SELECT * FROM sales WHERE is_allowed(c)`, "tables: {viewed: {}, sales: {where: is_allowed(c)}}")
	r.Push()
	migration := r.Connect()
	migration.Exec("BEGIN; ALTER TABLE allowed ADD note text")
	push := r.Start("push", "--wait")
	r.Exec("SELECT pg_sleep(3)")
	migration.Exec("ALTER TABLE sales ALTER c SET STATISTICS 10; LOCK TABLE sales; COMMIT")
	wantExit(t, push.Wait(), 0)
	wantAllSales(t, r, "viewed")
	wantAllSales(t, r, "sales")
}
