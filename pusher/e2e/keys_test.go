package e2e

import (
	"fmt"
	"strings"
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

func TestDuplicateThatArrivesDuringARunReplacesNoRow(t *testing.T) {
	t.Parallel()
	for name, cursor := range map[string]string{"by key": "code", "by another column": "n"} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, `CREATE TABLE t (code int, n int, v text); INSERT INTO t SELECT i, i, 'real' FROM generate_series(1, 400) AS i`,
				fmt.Sprintf("batch_rows: 100\ntables: {t: {key: code, cursor: %s}}", cursor))
			push := stallUpload(r, 0, "--wait")
			// The newest rows go first, so this lands in the last batch.
			duplicate := map[string]int{"code": 1, "n": 400}[cursor]
			r.Exec(`INSERT INTO t VALUES ($1, 0, 'duplicate')`, duplicate)
			r.Heal()
			wantExit(t, push.Wait(), 1, "key (code) must be unique")
			r.Exec(`DELETE FROM t WHERE v = 'duplicate'`)
			r.Push()
			wantFaultless(t, r, "code, v")
			r.Want(`SELECT code FROM t WHERE _waybill_deleted_at IS NOT NULL`)
		})
	}
}

func TestKeyStaysWhileItIsValid(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (a int NOT NULL, b int NOT NULL, c int NOT NULL); CREATE UNIQUE INDEX by_b ON t (b);
		INSERT INTO t VALUES (1, 2, 3)`, "tables: [t]")
	r.Push()
	for _, change := range []string{"CREATE UNIQUE INDEX by_a ON t (a)", "REINDEX INDEX CONCURRENTLY by_b", "ALTER TABLE t ADD PRIMARY KEY (c)"} {
		r.Exec(change)
		r.Push()
		if n := batches(r, "t"); n != 1 {
			t.Fatalf("after %s there are %d batches, with the key %v", change, n, manifest(t, r, "t", n).Table.Key)
		}
	}
	r.Exec("DROP INDEX by_b")
	r.Push()
	wantRows(t, "the key", manifest(t, r, "t", 2).Table.Key, []string{"c"})
}

func TestKeyThatRepeatsInAnInheritingTableSaysSo(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE child () INHERITS (t);
		INSERT INTO t VALUES (4111); INSERT INTO child VALUES (4111)`, "tables: [t]")
	result := r.Run("push")
	wantExit(t, result, 1, "other tables inherit from this one", "key: []")
	if strings.Contains(result.Stdout+result.Stderr, "4111") {
		t.Errorf("the error holds a row's value: %s", result)
	}
}

const (
	purged      = `INSERT INTO t (day, v) SELECT 1 + i % 2, 'old ' || i FROM generate_series(1, 100) AS i`
	markedCount = `SELECT COUNT(*) FROM t WHERE _waybill_deleted_at IS NOT NULL`
)

func TestTruncatedRowsStayMarked(t *testing.T) {
	t.Parallel()
	const (
		plain = `CREATE TABLE t (id serial PRIMARY KEY, day int, v text)`
		// narrow has no TOAST table.
		narrow      = `CREATE TABLE t (id serial PRIMARY KEY, day int, v varchar(20))`
		partitioned = `CREATE TABLE t (id serial, day int, v text, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
			CREATE TABLE p1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF t FOR VALUES IN (2)`
		restart = `TRUNCATE t RESTART IDENTITY; `
		sixty   = `INSERT INTO t (day, v) SELECT 1 + i % 2, 'new ' || i FROM generate_series(1, 60) AS i`
		refill  = `; INSERT INTO t SELECT i, 1, 'new' FROM generate_series(2, 20, 2) AS i; UPDATE t SET v = 'updated' WHERE day = 2`
	)
	for name, c := range map[string]struct {
		sql, config string
		changes     []string
		marked      string
	}{
		"new rows take the keys":  {plain, "tables: [t]", []string{restart + sixty}, "100"},
		"over several batches":    {plain, "batch_rows: 20\ntables: [t]", []string{restart, sixty}, "100"},
		"with a cursor":           {plain, "batch_rows: 20\ntables: {t: {cursor: day}}", []string{restart + strings.Replace(sixty, "1 + i", "7 + i", 1)}, "100"},
		"all return, one changed": {plain, "tables: [t]", []string{restart + purged, `UPDATE t SET v = 'other' WHERE id = 7`}, "1"},
		"with a column added":     {plain, "tables: [t]", []string{restart + sixty, `ALTER TABLE t ADD w int DEFAULT 1`}, "100"},
		"dropped and made again":  {plain, "tables: [t]", []string{"DROP TABLE t; " + plain + "; " + sixty}, "100"},
		"all partitions":          {partitioned, "tables: [t]", []string{restart + sixty}, "100"},
		"one partition":           {partitioned, "tables: [t]", []string{"TRUNCATE p1" + refill}, "50"},
		"a partition made again":  {partitioned, "tables: [t]", []string{"DROP TABLE p1; CREATE TABLE p1 PARTITION OF t FOR VALUES IN (1)" + refill}, "50"},

		"clustered afterwards": {plain, "tables: [t]", []string{restart, sixty, `CLUSTER t USING t_pkey`}, "100"},
		"with a longer type":   {plain, "tables: [t]", []string{restart + sixty, `ALTER TABLE t ALTER v TYPE varchar`}, "100"},

		"altered in its transaction": {plain, "tables: [t]", []string{restart + sixty + `; ALTER TABLE t ALTER v SET NOT NULL`, `ANALYZE t`}, "100"},
		"indexed afresh":             {narrow, "tables: [t]", []string{restart, sixty, `REINDEX TABLE t`, `GRANT SELECT ON t TO PUBLIC`, `ANALYZE t`}, "100"},
		"a partition exchanged": {
			partitioned + `; CREATE TABLE spare (LIKE t); INSERT INTO spare SELECT i, 1, 'new' FROM generate_series(2, 20, 2) AS i`, "tables: {t: {key: id}}",
			[]string{`ALTER TABLE t DETACH PARTITION p1; ALTER TABLE t ATTACH PARTITION spare FOR VALUES IN (1)`}, "50",
		},

		"not after VACUUM FULL and an update of all": {narrow, "tables: [t]", []string{`VACUUM FULL t`, `UPDATE t SET v = 'updated'`}, "0"},
		"not after both in one transaction":          {plain, "tables: [t]", []string{`UPDATE t SET v = 'updated'; CLUSTER t USING t_pkey`}, "0"},
		"not after SET UNLOGGED":                     {narrow, "tables: [t]", []string{`UPDATE t SET v = 'updated' WHERE id < 10`, `ALTER TABLE t SET UNLOGGED`}, "0"},
		"not after a move to a new partition": {
			partitioned, "tables: {t: {key: id}}", []string{`CREATE TABLE p3 PARTITION OF t FOR VALUES IN (3); UPDATE t SET day = 3 WHERE id < 10`}, "0",
		},
		"not after a backfill and VACUUM FULL": {plain, "tables: [t]", []string{`ALTER TABLE t ADD w int`, `UPDATE t SET w = id`, `VACUUM FULL t`}, "0"},
		"nor after VACUUM FULL":                {plain, "tables: [t]", []string{`UPDATE t SET v = 'updated' WHERE id > 1`, `VACUUM FULL t`}, "0"},
		"nor after an update of all":           {plain, "tables: [t]", []string{`UPDATE t SET v = 'updated'; GRANT SELECT ON t TO PUBLIC`}, "0"},
		"nor after a rewrite":                  {plain, "tables: [t]", []string{`ALTER TABLE t ALTER v TYPE text USING upper(v)`}, "0"},
		"nor after a column is retyped":        {plain, "tables: [t]", []string{`ALTER TABLE t ALTER day TYPE text USING day * 2`, `ALTER TABLE t ALTER day SET NOT NULL`}, "0"},
		"nor after a column is filled":         {plain, "tables: [t]", []string{`ALTER TABLE t ADD w float DEFAULT random()`, `ALTER TABLE t ALTER w SET NOT NULL`}, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			// Files are numbered by the server, so other tests would get in between.
			r := setUp(t, c.sql+"; "+purged, c.config, rig.OwnPostgres())
			r.Push()
			for _, change := range c.changes {
				r.Exec(change)
			}
			r.Push()
			wantFaultless(t, r, "id, day, v")
			r.Want(markedCount, c.marked)

			r.Exec(`UPDATE t SET v = 'later'`)
			r.Push()
			wantFaultless(t, r, "id, day, v")
			r.Want(markedCount, c.marked)
		})
	}
}

func TestTruncatedRowsStayMarkedWhenTheirBatchIsReplaced(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (id serial PRIMARY KEY, day int, v text); `+purged, "tables: [t]")
	r.Push()
	r.Exec(`TRUNCATE t RESTART IDENTITY; INSERT INTO t (v) SELECT 'new' FROM generate_series(1, 60)`)
	r.Hold()
	wantExit(t, r.Run("push"), 0)
	for _, part := range manifest(t, r, "t", 2).Parts {
		r.Delete(part.Name)
	}
	r.Release()
	r.Settle()
	r.Push()
	wantSame(t, r, "t", "id, v")
	r.Want(markedCount, "100")
}

func TestUnloggedRowsThatACrashTakesStayMarked(t *testing.T) {
	r := setUp(t, `CREATE UNLOGGED TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT i, 'old' FROM generate_series(1, 100) AS i`,
		"tables: [t]", rig.OwnPostgres())
	r.Push()
	mustSucceed(t, r.Postgres.Crash(), r.Postgres.Restart(t.Context()))
	r.Session = r.Connect()
	r.Exec(`INSERT INTO t SELECT i, 'new' FROM generate_series(1, 60) AS i`)
	r.Push()
	wantFaultless(t, r, "id, v")
	r.Want(markedCount, "100")
}
