package e2e

import (
	"strings"
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

const (
	loggedT    = "tables: {t: {mode: cdc, changelog: true, exclude: [ssn]}}"
	comeAndGo  = "INSERT INTO t (id, ssn, v) VALUES (2, 'hush', '2024-01-02'), (3, 'hush', '2024-01-03'); DELETE FROM t WHERE id = 3;"
	markedRowV = "SELECT id, CAST(v AS STRING), _waybill_exact FROM t WHERE _waybill_deleted_at IS NOT NULL"
)

// Changes wait in the slot in the shape that the table had when they were written.
func TestCDCReadsChangesFromBeforeAMigration(t *testing.T) {
	const generated = "g int GENERATED ALWAYS AS (id * 2) STORED"
	for name, c := range map[string]struct{ columns, before, after string }{
		"expression dropped":            {generated, "", "ALTER TABLE t ALTER g DROP EXPRESSION"},
		"expression and column dropped": {generated, "ALTER TABLE t ALTER g DROP EXPRESSION;", "ALTER TABLE t DROP g"},
		"one dropped, one added":        {"old int", "ALTER TABLE t DROP old;", "ALTER TABLE t ADD note text"},
		"one dropped, one renamed":      {"old int", "ALTER TABLE t DROP old;", "ALTER TABLE t RENAME ssn TO tax_id"},
		"text becomes varchar":          {"other int", "", "ALTER TABLE t ALTER v TYPE varchar(20)"},
	} {
		t.Run(name, func(t *testing.T) {
			r := capturedWithOldRows(t, "CREATE TABLE t (id int PRIMARY KEY, "+c.columns+", ssn text, v text, w text)",
				"tables: {t: {mode: cdc, changelog: true, columns: [id, v], where: id > 0}}")
			r.Exec(c.before + comeAndGo + c.after)
			r.Push()
			wantSame(t, r, "t", "id, v")
			r.Want(markedRowV, "3|2024-01-03|NULL")
			r.Want("SELECT operation, before_v, after_v FROM t__changelog ORDER BY commit_lsn, position",
				"insert|NULL|2024-01-02", "insert|NULL|2024-01-03", "delete|2024-01-03|NULL")
			if wantGaps(t, r, 0); strings.Contains(partsText(t, r), "hush") {
				t.Error("an excluded value left the database")
			}
		})
	}
}

func TestCDCKeepsTheTextOfAnEarlierType(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, ssn text, v text)", loggedT)
	r.Exec(comeAndGo + "ALTER TABLE t ALTER v TYPE date USING v::date")
	r.Push()
	r.Want("SELECT id, v, _waybill_exact FROM t WHERE _waybill_deleted_at IS NULL", "2|2024-01-02|NULL")
	r.Want(markedRowV, `3|NULL|{"v":"2024-01-03"}`)
	r.Want("SELECT operation, _waybill_exact FROM t__changelog ORDER BY commit_lsn, position",
		`insert|{"after_v":"2024-01-02"}`, `insert|{"after_v":"2024-01-03"}`, `delete|{"before_v":"2024-01-03"}`)
	wantGaps(t, r, 0)
}

func TestCDCAlertsOnChangesThatCannotBeRead(t *testing.T) {
	for name, c := range map[string]struct{ config, before, after string }{
		"filter on a retyped column": {"tables: {t: {mode: cdc, exclude: [ssn], where: v IS NOT NULL}}", "", "ALTER TABLE t ALTER v TYPE date USING v::date"},
		"names swapped for a while": {
			loggedT, "ALTER TABLE t DROP old; ALTER TABLE t RENAME ssn TO x; ALTER TABLE t RENAME v TO ssn; ALTER TABLE t RENAME x TO v;",
			"ALTER TABLE t RENAME v TO x; ALTER TABLE t RENAME ssn TO v; ALTER TABLE t RENAME x TO ssn;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, old int, ssn text, v text)", c.config)
			rows := comeAndGo
			if c.before != "" {
				rows = strings.Replace(rows, "ssn, v", "v, ssn", 1)
			}
			r.Exec(c.before + rows + c.after)
			r.Push()
			wantSame(t, r, "t", "id, v")
			if wantGaps(t, r, 1); strings.Contains(partsText(t, r), "hush") {
				t.Error("an excluded value left the database")
			}
		})
	}
}

func TestCDCColumnThatTakesAWithheldOnesName(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, email text, masked text)", "tables: {t: {mode: cdc, columns: [id, masked]}}")
	r.Exec("ALTER TABLE t ADD other int; INSERT INTO t VALUES (1, 'hush', 'h***'); ALTER TABLE t DROP email; ALTER TABLE t RENAME masked TO email")
	r.Push()
	wantSame(t, r, "t", "id, email")
	if wantGaps(t, r, 0); strings.Contains(partsText(t, r), "hush") {
		t.Error("a withheld value left the database")
	}
}

func TestCDCColumnReplacedByANewOne(t *testing.T) {
	for name, c := range map[string]struct {
		migration, marked string
		gaps              int
	}{
		"renamed into place": {"ALTER TABLE t DROP v; ALTER TABLE t RENAME w TO v", "2|written", 0},
		// This leaves the same names after the same message.
		"dropped again": {"ALTER TABLE t DROP v, DROP w, ADD v text", "2|NULL", 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, v text)", captureT)
			r.Exec("ALTER TABLE t ADD w text; INSERT INTO t (id, w) VALUES (1, 'written'), (2, 'written'); DELETE FROM t WHERE id = 2;" + c.migration)
			r.Push()
			wantSame(t, r, "t", "id, v")
			r.Want("SELECT id, v FROM t WHERE _waybill_deleted_at IS NOT NULL", c.marked)
			wantGaps(t, r, c.gaps)
		})
	}
}

func TestCDCWithoutAKeyKeepsChangesFromBeforeANewColumn(t *testing.T) {
	for settings, want := range map[string][]string{
		"inserts_only: true":  {"1|7|true", "2|NULL|true", "3|7|true"},
		"inserts_only: false": {"1|7|true", "2|NULL|false", "3|7|true"},
	} {
		t.Run(settings, func(t *testing.T) {
			r := captured(t, "CREATE TABLE t (n int); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1)", "tables: {t: {mode: cdc, "+settings+"}}")
			r.Exec("INSERT INTO t VALUES (2), (3); DELETE FROM t WHERE n = 2; ALTER TABLE t ADD c int DEFAULT 7")
			r.Push()
			r.Want("SELECT n, c, _waybill_deleted_at IS NULL FROM t ORDER BY n", want...)
		})
	}
}

func TestCDCEvaluatesRowsThatTodaysTypesWouldRefuse(t *testing.T) {
	r := captured(t, `CREATE DOMAIN amount AS int NOT NULL; CREATE DOMAIN stock AS amount; CREATE TYPE stage AS ENUM ('new');
		CREATE TABLE t (code varchar(20) PRIMARY KEY, n stock, s stage); INSERT INTO t VALUES ('a', 1, 'new')`,
		"tables: {t: {mode: cdc, computed: {twice: n * 2}}}")
	r.Exec("DELETE FROM t; INSERT INTO t VALUES ('b', 2, 'new'); ALTER TYPE stage RENAME VALUE 'new' TO 'open'")
	r.Push()
	r.Want("SELECT code, twice, s, _waybill_deleted_at IS NULL FROM t ORDER BY code", "a|2|new|false", "b|4|open|true")
}

func TestCDCComputesFromTheWholeRow(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY)", "tables: {t: {mode: cdc, computed: {doc: to_json(t)}}}")
	r.Exec("INSERT INTO t VALUES (1)")
	r.Push()
	r.Want("SELECT doc FROM t", `{"id":1}`)
}

func TestCDCChangelogMarksATruncatedPartition(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, ssn text) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT", loggedT)
	r.Exec("INSERT INTO t VALUES (1)")
	r.Exec("TRUNCATE t1")
	r.Push()
	r.Want("SELECT operation FROM t__changelog ORDER BY commit_lsn, position", "insert", "gap")
}

func TestCheckLooksAtTheSlot(t *testing.T) {
	r := captured(t, plainTable, captureT, rig.OwnPostgres("max_slot_wal_keep_size=1MB"))
	r.Config("tables: [t]")
	wantExit(t, r.Run("check"), 0, "waybill cdc teardown")
	r.Config(captureT)
	for range 3 {
		r.Exec("UPDATE t SET v = v")
		r.Exec("SELECT pg_switch_wal()")
		r.Exec("CHECKPOINT")
	}
	wantExit(t, r.Run("check"), 1, "has lost WAL")
}
