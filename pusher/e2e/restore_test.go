package e2e

import (
	"fmt"
	"testing"

	"waybill.invalid/shared/sandbox/postgres"
	"waybill.invalid/shared/sandbox/rig"
)

var shutdowns = map[string]func(*postgres.Server) error{"clean shutdown": (*postgres.Server).Stop, "crash": (*postgres.Server).Crash}

func mustSucceed(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// The restored server gives the same key the same version, so no stamp can tell the two rows apart.
func TestRestoredFilesRepeatAVersion(t *testing.T) {
	for _, mode := range []string{"incremental", "cdc"} {
		for name, shutDown := range shutdowns {
			t.Run(mode+"/"+name, func(t *testing.T) {
				r := setUp(t, "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')",
					fmt.Sprintf("tables: {t: {mode: %s}}", mode), rig.OwnPostgres("autovacuum=off"))
				if mode == "cdc" {
					applySetup(t, r)
				}
				r.Push()
				write := func(value string) (version string) {
					mustSucceed(t, r.Postgres.Restart(t.Context()))
					r.Session = r.Connect()
					r.Exec("INSERT INTO t VALUES (2, $1)", value)
					return r.Select("SELECT xmin FROM t WHERE id = 2").String()
				}
				mustSucceed(t, shutDown(r.Postgres), r.Postgres.SaveFiles(t.Context()))
				undone := write("undone")
				r.Push()
				mustSucceed(t, r.Postgres.Stop(), r.Postgres.RestoreFiles())
				if version := write("written after the restore"); version != undone {
					t.Fatalf("the versions are %s and %s, want one", undone, version)
				}
				for range 20 {
					r.Exec("SELECT pg_logical_emit_message(true, 'other work', repeat('x', 10000))")
				}
				// A table that is not due must notice too, as the signs do not last.
				r.Config(fmt.Sprintf("tables: {t: {mode: %s, every: 6h}}", mode))
				r.Push()
				wantSame(t, r, "t", "id, v")
			})
		}
	}
}

// A checkpoint wipes out the server's own signs of a restore, which leaves only the values.
func TestRestoreIsToldByTheValues(t *testing.T) {
	t.Parallel()
	const same = "UPDATE t SET v = 'the same' WHERE id = 3"
	for name, c := range map[string]struct {
		settings      string
		before, after []string
	}{
		"under a filter":    {settings: "where: length(v) > 0", before: []string{"UPDATE t SET v = 'undone'"}, after: []string{"UPDATE t SET v = 'redone'"}},
		"the last batch":    {before: []string{"UPDATE t SET v = 'undone'"}, after: []string{"UPDATE t SET v = 'redone'"}},
		"an earlier batch":  {before: []string{"UPDATE t SET v = 'undone' WHERE id = 1", same}, after: []string{"UPDATE t SET v = 'redone' WHERE id = 1", same}},
		"with writes since": {before: []string{"UPDATE t SET v = 'undone'"}, after: []string{"UPDATE t SET v = 'redone'", same}},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, plainTable, "tables: {t: {"+c.settings+"}}", rig.OwnPostgres("autovacuum=off"))
			r.Push()
			restart := func() {
				mustSucceed(t, r.Postgres.Restart(t.Context()))
				r.Session = r.Connect()
			}
			mustSucceed(t, r.Postgres.Stop(), r.Postgres.SaveFiles(t.Context()))
			restart()
			for _, sql := range c.before {
				r.Exec(sql)
				r.Push()
			}
			mustSucceed(t, r.Postgres.Stop(), r.Postgres.RestoreFiles())
			restart()
			for _, sql := range c.after {
				r.Exec(sql)
			}
			for range 20 {
				r.Exec("SELECT pg_logical_emit_message(true, 'other work', repeat('x', 10000))")
			}
			r.Exec("CHECKPOINT")
			r.Push()
			wantFaultless(t, r, "id, v")

			shipped := batches(r, "t")
			restart()
			r.Push()
			if got := batches(r, "t"); got != shipped {
				t.Errorf("a restart after the restore shipped %d batches", got-shipped)
			}
		})
	}
}

func TestRestartAmongWritesShipsOnlyThose(t *testing.T) {
	r := loadedPlain(t, rig.OwnPostgres("autovacuum=off", "max_prepared_transactions=1"))
	r.Connect().Exec("BEGIN; INSERT INTO t VALUES (100, 'late'); PREPARE TRANSACTION 'late'")
	r.Exec("UPDATE t SET v = 'shipped' WHERE id < 3")
	r.Push()
	r.Exec("COMMIT PREPARED 'late'")
	r.Exec("UPDATE t SET v = 'not shipped' WHERE id = 1")
	mustSucceed(t, r.Postgres.Restart(t.Context()))
	r.Session = r.Connect()
	r.Push()
	wantFaultless(t, r, "id, v")
	if m := manifest(t, r, "t", batches(r, "t")); m.ShippedRows > 3 {
		t.Errorf("%d records, want at most the 3 written since the late transaction began", m.ShippedRows)
	}
}

func TestCopyThatWasStartedEarlierTakesOver(t *testing.T) {
	r := loadedPlain(t, rig.OwnPostgres("autovacuum=off"))
	clone, err := r.Postgres.Copy(t.Context())
	mustSucceed(t, err)
	t.Cleanup(func() { mustSucceed(t, clone.Close()) })
	r.Exec("UPDATE t SET v = 'undone' WHERE id = 1")
	r.Exec("SELECT pg_switch_wal()")
	r.Push()
	r.Postgres, r.Source = clone, clone.URL(r.Database, r.Database)
	r.Session = r.Connect()
	r.Config("tables: [t]")
	r.Exec("UPDATE t SET v = 'on the copy' WHERE id = 1")
	r.Push("--confirm", "t")
	wantFaultless(t, r, "id, v")
}

func TestRestartShipsNothing(t *testing.T) {
	for name, shutDown := range shutdowns {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, plainTable, "tables: [t]", rig.OwnPostgres("autovacuum=off"))
			r.Push()
			r.Exec("CREATE TABLE other_work ()")
			mustSucceed(t, shutDown(r.Postgres), r.Postgres.Restart(t.Context()))
			r.Push()
			if got := batches(r, "t"); got != 1 {
				t.Errorf("%d batches, want only the first", got)
			}
		})
	}
}
