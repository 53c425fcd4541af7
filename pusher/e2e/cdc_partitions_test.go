package e2e

import (
	"strings"
	"testing"
)

const (
	onePartition = `CREATE TABLE t (id int PRIMARY KEY, v text, doc text) PARTITION BY RANGE (id); ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
		CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (1000); INSERT INTO t VALUES (1, 'a');`
	secondPartition = "CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (1000) TO (1000000)"
	allRowsOfT      = "SELECT id, v, _waybill_deleted_at IS NULL FROM t ORDER BY id, v"
)

func TestCDCChangelogGoesOnToANewPartition(t *testing.T) {
	r := captured(t, onePartition, "tables: {t: {mode: cdc, changelog: true, computed: {size: 'coalesce(length(doc), -1)'}}}")
	r.Exec(secondPartition)
	r.Exec(`INSERT INTO t VALUES (1001, 'a', repeat('x', 9000)), (1002, 'a', 'y');
		UPDATE t SET v = 'b' WHERE id = 1; UPDATE t SET v = 'b' WHERE id = 1001; DELETE FROM t WHERE id = 1002`)
	r.Push()
	wantSame(t, r, "t", "id, v, doc")
	wantStreamed(t, r, "t")
	const changes = "SELECT operation, before_id, before_v, before_size, after_id, after_v, LENGTH(after_doc), after_size, partial FROM t__changelog "
	r.Want(changes+"ORDER BY position",
		"insert|NULL|NULL|NULL|1001|a|9000|9000|false",
		"insert|NULL|NULL|NULL|1002|a|1|1|false",
		"update|1|a|-1|1|b|NULL|-1|false",
		"update|NULL|NULL|NULL|1001|b|NULL|NULL|true",
		"delete|1002|NULL|NULL|NULL|NULL|NULL|NULL|true")
	wantExit(t, r.Run("check"), 0, "public.t2 REPLICA IDENTITY FULL")

	// The first change still waits in the slot when the partition is given FULL.
	r.Exec("INSERT INTO t VALUES (1003, 'a'); DELETE FROM t WHERE id = 1003")
	applySetup(t, r)
	r.Exec("DELETE FROM t WHERE id = 1001")
	r.Push()
	wantSame(t, r, "t", "id, v, doc")
	wantStreamed(t, r, "t")
	r.Want("SELECT before_id, before_v, partial FROM t__changelog WHERE operation = 'delete' ORDER BY commit_lsn", "1002|NULL|true", "1003|NULL|true", "1001|b|false")
	wantGaps(t, r, 0)
}

func TestCDCChangelogOfAPlainTableNotesAMissingOldRow(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')", "tables: {t: {mode: cdc, changelog: true}}")
	r.Exec("ALTER TABLE t REPLICA IDENTITY DEFAULT; UPDATE t SET v = 'b'")
	wantExit(t, r.Run("push"), 1, "waybill cdc setup")
	applySetup(t, r)
	r.Push()
	r.Want("SELECT operation, before_v, after_v FROM t__changelog ORDER BY commit_lsn", "update|NULL|b", "gap|NULL|NULL")
}

func TestCDCFilterOnANewPartition(t *testing.T) {
	r := captured(t, onePartition, `tables: {t: {mode: cdc, changelog: true, where: "v != 'out'"}}`)
	r.Exec(secondPartition)
	r.Exec("INSERT INTO t VALUES (1001, 'a'), (1002, 'a'), (1003, 'a'), (1004, 'out'), (987654, 'out'), (987655, 'out')")
	r.Exec("UPDATE t SET v = 'in' WHERE id = 1004")
	r.Push()
	wantStreamed(t, r, "t")
	r.Exec(`UPDATE t SET v = 'out' WHERE id = 1001; DELETE FROM t WHERE id IN (1002, 1003, 987654); INSERT INTO t VALUES (1003, 'b');
		UPDATE t SET doc = 'hush' WHERE id = 987655`)
	r.Push()
	r.Want(allRowsOfT, "1|a|true", "1001|a|false", "1002|a|false", "1003|a|false", "1003|b|true", "1004|in|true")
	r.Want("SELECT COUNT(*) FROM t__changelog WHERE partial", "6")
	if parts := partsText(t, r); strings.Contains(parts, "hush") || strings.Contains(parts, ",98765") {
		t.Error("a filtered row, or its key, left the database")
	}
}

func TestCDCComputedKeyOnANewPartition(t *testing.T) {
	r := captured(t, onePartition, `tables: {t: {mode: cdc, key: [code], computed: {code: "coalesce(upper(v), 'A')"}}}`)
	r.Exec(secondPartition)
	r.Exec("INSERT INTO t VALUES (1001, 'b'), (1002, 'c')")
	r.Push()
	wantStreamed(t, r, "t")
	r.Exec("UPDATE t SET v = 'd' WHERE id = 1001; DELETE FROM t WHERE id = 1002")
	r.Push()
	r.Want("SELECT code, _waybill_deleted_at IS NULL FROM t ORDER BY code", "A|true", "B|false", "C|false", "D|true")
}

func TestCDCAsksForOldRowsRatherThanCopyALargeTable(t *testing.T) {
	r := captured(t, onePartition+"INSERT INTO t SELECT n, n FROM generate_series(2, 300) AS n",
		"batch_rows: 100\ntables: {t: {mode: cdc, key: [code], computed: {code: upper(v)}}}")
	r.Exec(secondPartition)
	r.Exec("INSERT INTO t VALUES (1001, 'b'); UPDATE t SET v = 'c' WHERE id = 1001")
	wantExit(t, r.Run("push"), 1, "public.t2", "waybill cdc setup")
	applySetup(t, r)
	r.Push()
	wantSame(t, r, "t", "id, v")
}

// The server calls the bare key of such a row whole, and its NULL cursor would send the merge to the wrong window.
func TestCDCDeleteFromAPartitionThatLacksItsParentsIdentity(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY, day date) PARTITION BY RANGE (id); ALTER TABLE t REPLICA IDENTITY FULL;
		CREATE TABLE t1 PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, '2024-01-01'), (2, '2024-01-02')`, "tables: {t: {mode: cdc, cursor: day}}")
	r.Exec("DELETE FROM t WHERE id = 1")
	r.Push()
	wantSame(t, r, "t", "id, day")
	wantStreamed(t, r, "t")
}

func TestCDCKeyThatReturnsToAPurgedPartition(t *testing.T) {
	for name, purge := range map[string]string{
		"truncated":  "TRUNCATE t1",
		"made again": "DROP TABLE t1; CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (1000)",
	} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, onePartition+"INSERT INTO t VALUES (2, 'a'), (3, 'a'), (4, 'a')", captureT)
			r.Exec(purge)
			r.Exec("INSERT INTO t VALUES (1, 'new'), (2, 'a'), (9, 'moved'); UPDATE t SET id = 3 WHERE id = 9")
			r.Push()
			r.Want(allRowsOfT, "1|a|false", "1|new|true", "2|a|true", "3|a|false", "3|moved|true", "4|a|false", "9|moved|false")
		})
	}
}
