package e2e

import (
	"strconv"
	"strings"
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

// longValue spells 50 kB that do not compress.
const longValue = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 1600) AS n)"

const majorVersion = "SELECT current_setting('server_version_num')::int / 10000"

func needServerVersion(t *testing.T, r *rig.Rig, major int) {
	t.Helper()
	if selectNumber(t, r, majorVersion) < major {
		t.Skipf("needs PostgreSQL %d", major)
	}
}

// capturedWithOldRows is captured for settings that need REPLICA IDENTITY FULL.
func capturedWithOldRows(t *testing.T, sql, config string) *rig.Rig {
	t.Helper()
	r := setUp(t, sql, config)
	if strings.Contains(sql, "GENERATED") && selectNumber(t, r, majorVersion) >= 18 {
		t.Skip("PostgreSQL 18 allows no generated column under FULL")
	}
	applySetup(t, r)
	r.Push()
	return r
}

func selectNumber(t *testing.T, r *rig.Rig, sql string) int {
	t.Helper()
	number, err := strconv.Atoi(r.Select(sql).String())
	mustSucceed(t, err)
	return number
}

func TestCDCKeepsLongValuesOutOfTheWAL(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, n int, doc text); INSERT INTO t VALUES (1, 0, "+longValue+")", captureT,
		rig.OwnPostgres("autovacuum=off"))
	const position = "SELECT pg_current_wal_insert_lsn() - '0/0'"
	before := selectNumber(t, r, position)
	r.Exec("UPDATE t SET n = 1")
	written := selectNumber(t, r, position) - before
	t.Logf("the update wrote %d bytes of WAL", written)
	if written > 2000 {
		t.Error("the WAL holds a value that the update left alone")
	}
	r.Push()
	wantSame(t, r, "t", "id, n, doc")
	wantStreamed(t, r, "t")
}

func TestCDCSetupBesideAColumnList(t *testing.T) {
	const tree = `CREATE TABLE top (id int PRIMARY KEY, v int, doc text) PARTITION BY RANGE (id);
		CREATE TABLE t PARTITION OF top DEFAULT PARTITION BY RANGE (id); CREATE TABLE leaf PARTITION OF t DEFAULT`
	const plain = "CREATE TABLE t (id int PRIMARY KEY, v int, doc text)"
	for name, c := range map[string]struct {
		sql, listed, settings string
		code                  int
	}{
		"long values":          {plain, "t", "", 0},
		"changelog":            {plain, "t", "changelog: true", 1},
		"another key":          {plain, "t", "key: [v]", 1},
		"list on a partition":  {tree, "leaf", "where: v > 0", 1},
		"list on an ancestor":  {tree, "top", "changelog: true", 1},
		"partitions, no needs": {tree, "top", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, c.sql, "tables: {t: {mode: cdc, "+c.settings+"}}")
			needServerVersion(t, r, 15)
			r.Exec("CREATE PUBLICATION theirs FOR TABLE " + c.listed + " (id, v) WITH (publish_via_partition_root = true)")
			result := r.Run("cdc", "setup", "--apply", "--source", r.OwnerURL())
			r.Exec("INSERT INTO t VALUES (1, 1); UPDATE t SET v = 2; DELETE FROM t")
			wantExit(t, result, c.code)
			if strings.Contains(result.Stdout+result.Stderr, "FULL") {
				t.Errorf("it speaks of FULL: %s", result)
			}
		})
	}
}

func TestCDCSetupKeepsGeneratedColumnsOutOfTheIdentity(t *testing.T) {
	const generated = "g int NOT NULL GENERATED ALWAYS AS (v * 2) STORED"
	for name, sql := range map[string]string{
		"no key": "CREATE TABLE t (id int, v int, " + generated + ")",
		"one partition's index": "CREATE TABLE t (id int PRIMARY KEY, v int, " + generated + `) PARTITION BY RANGE (id);
			CREATE TABLE t1 PARTITION OF t DEFAULT; CREATE UNIQUE INDEX own ON t1 (id, g); ALTER TABLE t1 REPLICA IDENTITY USING INDEX own`,
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, sql, "tables: {t: {mode: cdc, exclude: [g]}}")
			needServerVersion(t, r, 18)
			result := r.Run("cdc", "setup", "--apply", "--source", r.OwnerURL())
			r.Exec("INSERT INTO t VALUES (1, 1); UPDATE t SET v = 2")
			wantExit(t, result, 1, "mode: incremental")
			if strings.Contains(result.Stderr, "FULL") {
				t.Errorf("it advises FULL: %s", result)
			}
		})
	}
}

func TestCDCLongValueStaysWithItsRow(t *testing.T) {
	for name, removal := range map[string]string{"delete": "DELETE FROM t", "truncate": "TRUNCATE t"} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, `CREATE TABLE t (id int PRIMARY KEY, n int, doc text); ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
				INSERT INTO t VALUES (1, 0, repeat('a', 9000))`, captureT)
			r.Exec("ALTER TABLE t REPLICA IDENTITY DEFAULT")
			r.Exec("UPDATE t SET n = 1; " + removal + "; INSERT INTO t VALUES (1, 2, repeat('b', 9000)); UPDATE t SET n = 3")
			r.Push()
			wantSame(t, r, "t", "id, n, doc")
			r.Want("SELECT SUBSTR(doc, 1, 1) FROM t WHERE _waybill_deleted_at IS NOT NULL", "a")
			wantStreamed(t, r, "t")
		})
	}
}

const extensionKey = `CREATE SCHEMA ext; CREATE EXTENSION ltree SCHEMA ext; CREATE TABLE u (id int PRIMARY KEY);
	CREATE TABLE t (path ext.ltree PRIMARY KEY, n int, doc text); ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
	INSERT INTO t SELECT ('long.' || n)::ext.ltree, 0, repeat('x', 3000) || n FROM generate_series(1, 20) AS n`

func TestCDCLooksUpLongValuesTogetherByIndex(t *testing.T) {
	r := captured(t, extensionKey+"; INSERT INTO t SELECT ('short.' || n)::ext.ltree FROM generate_series(1, 30000) AS n; ANALYZE t", captureT,
		rig.OwnPostgres("session_preload_libraries=auto_explain", "auto_explain.log_min_duration=0"))
	r.Exec("ALTER TABLE t REPLICA IDENTITY DEFAULT")
	r.Exec("UPDATE t SET n = 1 WHERE n = 0; UPDATE t SET n = 2 WHERE n = 1")
	r.Push()
	r.Want("SELECT COUNT(DISTINCT doc) FROM t WHERE n = 2", "20")
	if shipped := manifest(t, r, "t", batches(r, "t")).ShippedRows; shipped != 20 {
		t.Errorf("%d records for 20 rows", shipped)
	}
	log, err := r.Postgres.Log()
	mustSucceed(t, err)
	if n := strings.Count(log, "Index Cond: (path OPERATOR(ext.=)"); n != 1 {
		t.Errorf("%d queries used the key's index, want 1", n)
	}
}

func TestCDCLooksUpKeysOfAnyType(t *testing.T) {
	const types = `CREATE SCHEMA ext; CREATE TYPE ext.stage AS ENUM ('new'); CREATE DOMAIN ext.known AS ext.stage; CREATE COLLATION ext.own FROM "C";`
	r := captured(t, types+`CREATE TABLE t (s ext.known, c char(3), v varchar(9) COLLATE ext.own, b bit(2), d date, n int, doc text, PRIMARY KEY (s, c, v, b, d));
		ALTER TABLE t ALTER doc SET STORAGE EXTERNAL; INSERT INTO t VALUES ('new', 'ab', 'it''s "x"', '10', '2024-01-02', 0, repeat('x', 9000))`,
		"tables: {t: {mode: cdc, computed: {size: length(doc) + n}}}")
	r.Exec("ALTER TABLE t REPLICA IDENTITY DEFAULT")
	r.Exec("UPDATE t SET n = 1")
	r.Push()
	r.Want("SELECT n, LENGTH(doc), size FROM t", "1|9000|9001")
	wantStreamed(t, r, "t")
}

func TestCDCFailedLookUpStaysWithItsTable(t *testing.T) {
	r := captured(t, extensionKey, "tables: {t: {mode: cdc}, u: {mode: cdc}}")
	r.Exec("ALTER TABLE t REPLICA IDENTITY DEFAULT; REVOKE USAGE ON SCHEMA ext FROM " + r.Database)
	r.Exec("UPDATE t SET n = 1; INSERT INTO u VALUES (1)")
	wantExit(t, r.Run("push", "--wait"), 1, "schema ext", "USAGE")
	r.Want("SELECT id FROM u", "1")
	r.Exec("GRANT USAGE ON SCHEMA ext TO " + r.Database)
	r.Push()
	wantSame(t, r, "t", "path, n, doc")
	wantStreamed(t, r, "t")
}
