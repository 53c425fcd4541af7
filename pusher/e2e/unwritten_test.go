package e2e

import (
	"strconv"
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

// Values that change while no row's version does.

func serverMajor(t *testing.T, r *rig.Rig) int {
	t.Helper()
	number, err := strconv.Atoi(r.Select("SHOW server_version_num").String())
	mustSucceed(t, err)
	return number / 10000
}

func TestForeignPartitionIsRefusedByNameAndFollowedAsASnapshot(t *testing.T) {
	r := setUp(t, `CREATE EXTENSION postgres_fdw;
		CREATE TABLE far (id int, v text); INSERT INTO far VALUES (11, 'far');
		CREATE TABLE t (id int, v text) PARTITION BY RANGE (id);
		CREATE TABLE near PARTITION OF t FOR VALUES FROM (0) TO (10); INSERT INTO t VALUES (1, 'near')`, "tables: {t: {key: id}}")
	r.Push()
	r.Exec(`CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '` + r.Postgres.Port + `', dbname '` + r.Database + `');
		CREATE USER MAPPING FOR PUBLIC SERVER self OPTIONS (user 'postgres', password_required 'false');
		CREATE FOREIGN TABLE archive PARTITION OF t FOR VALUES FROM (10) TO (20) SERVER self OPTIONS (table_name 'far')`)
	wantExit(t, r.Run("push", "--wait"), 1, "foreign table archive", "mode: snapshot")
	wantExit(t, r.Run("check"), 1, "foreign table archive")
	r.Config("tables: {t: {key: id, mode: snapshot}}")
	r.Push()
	r.Exec(`UPDATE far SET v = 'changed'`)
	r.Push()
	wantSame(t, r, "t", "id, v")
}

func TestOtherAccessMethodWithVersionsIsCopied(t *testing.T) {
	r := setUp(t, `CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
		CREATE TABLE t (id int PRIMARY KEY) USING other; INSERT INTO t VALUES (1)`, "tables: [t]")
	r.Push()
	wantSame(t, r, "t", "id")
}

func TestUnwrittenChangesArrive(t *testing.T) {
	t.Parallel()
	const rows = `; INSERT INTO t (id) SELECT generate_series(1, 5)`
	for name, c := range map[string]struct {
		since                   int
		sql, settings, expected string
		change                  string
	}{
		"virtual column": {
			18, `CREATE TABLE t (id int PRIMARY KEY, v int GENERATED ALWAYS AS (id * 2) VIRTUAL)`, "", "id, v FROM t",
			`ALTER TABLE t ALTER v SET EXPRESSION AS (id * 3)`,
		},
		"virtual column of a partitioned table": {
			18, `CREATE TABLE t (id int PRIMARY KEY, v int GENERATED ALWAYS AS (id * 2) VIRTUAL) PARTITION BY RANGE (id);
			CREATE TABLE p PARTITION OF t DEFAULT`, "", "id, v FROM t",
			`ALTER TABLE p ALTER v SET EXPRESSION AS (id * 3)`,
		},
		"computed from a virtual column": {
			18, `CREATE TABLE t (id int PRIMARY KEY, w int GENERATED ALWAYS AS (id * 2) VIRTUAL)`, "columns: [id], computed: {v: w + 1}", "id, w + 1 FROM t",
			`ALTER TABLE t ALTER w SET EXPRESSION AS (id * 3)`,
		},
		"filter on a virtual column": {
			18, `CREATE TABLE t (id int PRIMARY KEY, v int, w int GENERATED ALWAYS AS (id % 2) VIRTUAL)`, "exclude: w, where: w = 0", "id, v FROM t WHERE w = 0",
			`ALTER TABLE t ALTER w SET EXPRESSION AS (id % 3)`,
		},
		"regclass": {
			14, `CREATE TABLE named (); CREATE TABLE t (id int PRIMARY KEY, v regclass DEFAULT 'named')`, "", "id, v FROM t",
			`ALTER TABLE named RENAME TO renamed`,
		},
		"regtype in a composite, without a key": {
			14, `CREATE TYPE named AS (); CREATE TYPE pair AS (a int, b regtype); CREATE TABLE t (id int, v pair DEFAULT (1, 'named'))`, "", "id, v FROM t",
			`ALTER TYPE named RENAME TO renamed`,
		},
		"computed from another table": {
			14, `CREATE TABLE rates AS SELECT 1 AS rate; CREATE TABLE t (id int PRIMARY KEY)`,
			`computed: {v: "id * (SELECT rate FROM rates)"}`, "id, id * rate FROM t, rates",
			`UPDATE rates SET rate = 2; DELETE FROM t WHERE id = 1`,
		},
		"computed by a function that reads a table": {
			14, `CREATE TABLE rates AS SELECT 1 AS rate; CREATE TABLE t (id int PRIMARY KEY);
			CREATE FUNCTION rate() RETURNS int STABLE LANGUAGE sql AS 'SELECT rate FROM rates'`, "computed: {v: rate()}", "id, rate() FROM t",
			`UPDATE rates SET rate = 2; INSERT INTO t VALUES (6)`,
		},
		"computed by an operator and a field that read a table": {
			14, `CREATE TABLE rates AS SELECT 1 AS rate; CREATE TABLE t (id int PRIMARY KEY);
			CREATE FUNCTION times(int, int) RETURNS int STABLE LANGUAGE sql AS 'SELECT $1 * $2 * rate FROM unnest(ARRAY[1]), rates';
			CREATE OPERATOR ### (FUNCTION = times, LEFTARG = int, RIGHTARG = int);
			CREATE FUNCTION price(t) RETURNS int STABLE LANGUAGE sql AS 'SELECT $1.id ### 2'`, "computed: {v: t.price}", "id, t.price FROM t",
			`UPDATE rates SET rate = 2`,
		},
		"computed with an argument's default": {
			14, `CREATE TABLE t (id int PRIMARY KEY); CREATE FUNCTION plus(a int, b int = 1) RETURNS int IMMUTABLE RETURN a + b`,
			"computed: {v: plus(id)}", "id, plus(id) FROM t",
			`CREATE OR REPLACE FUNCTION plus(a int, b int = 2) RETURNS int IMMUTABLE RETURN a + b`,
		},
		"computed by a function that is replaced": {
			14, `CREATE TABLE t (id int PRIMARY KEY); CREATE FUNCTION inside(n int) RETURNS int IMMUTABLE RETURN n + 1;
			CREATE FUNCTION outside(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT inside(n)'`, "computed: {v: outside(id)}", "id, outside(id) FROM t",
			`CREATE OR REPLACE FUNCTION inside(n int) RETURNS int IMMUTABLE RETURN n + 2`,
		},
		"computed from a composite's field names": {
			14, `CREATE TYPE pair AS (a int, b int); CREATE TABLE t (id int PRIMARY KEY, w pair DEFAULT (1, 2))`, "computed: {v: to_json(w)}", "id, to_json(w) FROM t",
			`ALTER TYPE pair RENAME ATTRIBUTE a TO z`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, "SELECT", "tables: {t: {"+c.settings+"}}")
			if serverMajor(t, r) < c.since {
				t.Skipf("needs PostgreSQL %d", c.since)
			}
			r.Exec(c.sql + rows)
			r.Push()
			r.Push()
			if n := batches(r, "t"); n != 1 {
				t.Errorf("%d batches after an idle push", n)
			}
			r.Exec(c.change)
			wantExit(t, r.Run("audit"), 0)
			r.Push()
			wantRows(t, "t", r.Query("SELECT id, v FROM t WHERE _waybill_deleted_at IS NULL").Lines(), r.Select("SELECT "+c.expected).Lines())
			wantExit(t, r.Run("audit"), 0)
		})
	}
}

func TestUnwrittenChangesAreRefusedUnderCDC(t *testing.T) {
	r := setUp(t, `CREATE TABLE named (id int PRIMARY KEY, kind regclass); CREATE TABLE looked_up (id int PRIMARY KEY)`,
		`tables: {named: {mode: cdc}, looked_up: {mode: cdc, computed: {n: "(SELECT count(*) FROM named)"}}}`)
	wantExit(t, r.Run("cdc", "setup"), 1, `column "kind" is regclass`, `computed column "n" reads another table`, "mode: incremental")
}

func TestFunctionOfTheClockShipsNothingByItself(t *testing.T) {
	r := setUp(t, plainTable+`; CREATE FUNCTION moment() RETURNS timestamptz STABLE LANGUAGE sql AS 'SELECT now()'`,
		"tables: {t: {computed: {shipped_at: moment()}}}")
	r.Push()
	r.Push()
	if n := batches(r, "t"); n != 1 {
		t.Errorf("%d batches after an idle push", n)
	}
}
