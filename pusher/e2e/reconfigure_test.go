package e2e

import (
	"strings"
	"testing"
)

func TestConfigChangesConverge(t *testing.T) {
	inEachMode(t, func(t *testing.T, r modeRig) {
		tell(t, r, []story{
			{"filtered", keyedPair, "where: n < 15", []turn{
				{settings: "where: n > 15", equals: "SELECT * FROM $t WHERE n > 15", marked: "1"},
				{settings: "where: 'true'"},
			}},
			{"projected", keyedPair, "columns: [id, n]", []turn{
				{settings: "columns: [id, n, a]", columns: "id n a"},
				{settings: "exclude: a", sql: `UPDATE $t SET a = 'later', n = 0`, equals: "SELECT id, n FROM $t", ask: `SELECT a FROM $t ORDER BY id`, answer: "x y"},
				{settings: "exclude: []", columns: "id n a"},
			}},
			{"calculated", keyedPair, "computed: {c: n + 1}", []turn{
				{settings: "computed: {c: n + 2}", equals: "SELECT *, n + 2 AS c FROM $t"},
				{settings: "computed: {c: upper(a)}", equals: "SELECT *, upper(a) AS c FROM $t", columns: "id a n c__before c"},
			}},
			{"cased", `CREATE TABLE $t (id int PRIMARY KEY, "OrderID" int); INSERT INTO $t VALUES (1, 2)`, "", []turn{
				{settings: "snake_case: true", equals: `SELECT id, "OrderID" AS order_id FROM $t`, columns: "id order_id"},
			}},
			{"overridden", keyedPair, "", []turn{
				{settings: "types: {n: NUMERIC}", columns: "id a n"},
				{settings: "types: {n: STRING}", columns: "id a n__before n"},
			}},
			{"arranged", datedPair, "", []turn{
				{settings: "cluster_by: n, partition_by: day", sql: `INSERT INTO $t VALUES (4, '2025-01-01')`},
			}},
		})
		if table := r.Table("arranged"); table.Clustering.Fields[0] != "n" || table.TimePartitioning != nil {
			t.Errorf("clustering %v and partitioning %v: only the first should follow the config", table.Clustering, table.TimePartitioning)
		}
	})
}

func TestKeyCursorAndModeChangesConverge(t *testing.T) {
	r := setUp(t, "", "")
	const change = `UPDATE $t SET n = n + 1 WHERE id = 1; INSERT INTO $t SELECT max(id) + 1, '2025-01-01', max(n) + 10 FROM $t`
	tell(t, modeRig{r, t, "incremental"}, []story{
		{"rekeyed", keyedPair, "", []turn{
			{settings: "key: a", sql: `UPDATE $t SET id = 5 WHERE a = 'x'`},
			{settings: "key: [n, a]", sql: `UPDATE $t SET id = 6 WHERE a = 'x'`},
			{settings: "key: []", sql: `INSERT INTO $t VALUES (7, 'x', 10)`},
			{settings: "key: id", sql: `UPDATE $t SET a = 'z'`},
		}},
		{"recut", datedPair, "", []turn{
			{settings: "cursor: day", sql: change},
			{settings: "cursor: n", sql: change + `; DELETE FROM $t WHERE id = 2`, marked: "1"},
			{settings: "cursor: id", sql: change, marked: "1"},
		}},
		{"remoded", datedPair, "cursor: day", []turn{
			{settings: "mode: snapshot", sql: change},
			{settings: "mode: incremental", sql: change + `; DELETE FROM $t WHERE id = 2`, marked: "1"},
		}},
		{"softened", datedPair, "deletes: apply", []turn{
			{sql: `DELETE FROM $t WHERE id = 2`},
			{settings: "deletes: mark", sql: `DELETE FROM $t WHERE id = 3`, marked: "1"},
		}},
		{"queried", keyedPair, "deletes: apply", []turn{
			{settings: `query: "SELECT id, n * 2 AS n FROM queried"`, equals: "SELECT id, n * 2 AS n FROM $t", columns: "id a n"},
			{settings: "deletes: apply", sql: `INSERT INTO $t VALUES (3)`},
		}},
	})
}

func TestMarkedRowsAreDeletedOnlyOnceConfirmed(t *testing.T) {
	r := setUp(t, strings.ReplaceAll(keyedPair, "$t", "a")+strings.ReplaceAll(keyedPair, "$t", "b")+strings.ReplaceAll(keyedPair, "$t", "c"), `tables: [a, b, c]`)
	r.Push()
	r.Exec(`DELETE FROM a WHERE id = 1; DELETE FROM b WHERE id = 1`)
	r.Push()
	r.Exec(`ALTER TABLE c RENAME TO c_old; CREATE VIEW c AS SELECT * FROM c_old WHERE id = 2`)
	r.Config(`tables: {a: {deletes: apply}, b: {mode: snapshot}, c: }`)
	for range 2 {
		wantRefusals(t, r, map[string]string{"a": "would delete the marked rows", "b": "waybill push --confirm public.b", "c": "a view now stands for the table"})
	}
	const counts = `SELECT (SELECT COUNT(*) FROM a), (SELECT COUNT(*) FROM b), (SELECT COUNT(*) FROM c)`
	r.Want(counts, "2|2|2")
	r.Push("--confirm", "a")
	r.Want(counts, "1|2|2")
	r.Push("--confirm", "b", "c")
	r.Want(counts, "1|1|1")
	wantIdlePush(t, r)
}

func TestVanishedTableIsEmptiedOnlyOnceConfirmed(t *testing.T) {
	inEachMode(t, func(t *testing.T, r modeRig) {
		r.Exec("CREATE SCHEMA s;" + strings.ReplaceAll(keyedPair, "$t", "t") + strings.ReplaceAll(keyedPair, "$t", "s.t") + strings.ReplaceAll(keyedPair, "$t", "s.stays"))
		r.tables("t:", "s.*:")
		r.Push()
		const counts = `SELECT COUNT(*), COUNTIF(_waybill_deleted_at IS NULL) FROM (SELECT _waybill_deleted_at FROM t UNION ALL SELECT _waybill_deleted_at FROM s__t) AS u`
		r.Exec(`ALTER TABLE t RENAME TO away; DROP TABLE s.t`)
		for range 2 {
			wantRefusals(t, r.Rig, map[string]string{"t": "has vanished", "s.t": "waybill push --confirm s.t"})
		}
		r.Want(counts, "4|4")
		r.Push("--confirm", "t", "s.t")
		if r.mode == "snapshot" {
			r.Want(counts, "0|0")
		} else {
			r.Want(counts, "4|0")
		}
		wantIdlePush(t, r.Rig)

		r.Exec(`ALTER TABLE away RENAME TO t;` + strings.ReplaceAll(keyedPair, "$t", "s.t"))
		r.tables("t:", "s.*:")
		r.Push()
		r.Want(counts, "4|4")
	})
}

func TestLastTableOfAPatternCanBeRetired(t *testing.T) {
	r := setUp(t, "CREATE SCHEMA s;"+strings.ReplaceAll(keyedPair, "$t", "s.t"), `tables: [s.*]`)
	r.Push()
	r.Exec(`DROP TABLE s.t`)
	wantRefusals(t, r, map[string]string{"s.t": "has vanished", "s.*": "matches no table"})
	r.Push("--confirm", "s.t")
	r.Want(`SELECT COUNTIF(_waybill_deleted_at IS NULL), COUNT(*) FROM s__t`, "0|2")
}

func TestOtherDatabaseIsFollowedOnlyOnceConfirmed(t *testing.T) {
	r := setUp(t, strings.ReplaceAll(keyedPair, "$t", "t")+`CREATE VIEW v AS TABLE t`, `tables: [t, v]`)
	r.Push()
	moveTo(t, r, "")
	r.Exec(`CREATE TABLE t (n int, id int PRIMARY KEY, a text); INSERT INTO t VALUES (0, 2, 'other'); CREATE VIEW v AS TABLE t`)
	r.Config(`tables: [t, v]`)
	wantRefusals(t, r, map[string]string{"t": "a different database", "v": "a different database"})
	r.Want(`SELECT id, a FROM t WHERE _waybill_deleted_at IS NULL ORDER BY id`, "1|x", "2|y")
	r.Push("--confirm", "t", "v")
	r.Want(`SELECT id, a, n, _waybill_deleted_at IS NULL FROM t ORDER BY id`, "1|x|10|false", "2|other|0|true")
	wantValues(t, r, "TABLE v", "v")
	wantIdlePush(t, r)
}

func TestTargetOfAnotherTableIsTakenOnlyOnceConfirmed(t *testing.T) {
	r := setUp(t, strings.ReplaceAll(keyedPair, "$t", "t")+`CREATE TABLE other (LIKE t INCLUDING ALL)`, `tables: [t]`)
	r.Push()
	r.Exec(`ALTER TABLE t RENAME TO renamed; INSERT INTO renamed VALUES (3)`)
	r.Config(`tables: {renamed: {target: t}}`)
	r.Push()
	r.Config(`tables: {other: {target: t}}`)
	wantRefusals(t, r, map[string]string{"other": "holds the rows of public.renamed"})
	wantValues(t, r, "TABLE renamed", "t")
	r.Push("--confirm")
	wantValues(t, r, "TABLE other", "t")
}

func TestOnSchemaChangeStopHoldsTheTable(t *testing.T) {
	inEachMode(t, func(t *testing.T, r modeRig) {
		changes := map[string]string{"added": "ADD c int", "renamed": "RENAME a TO b", "retyped": "ALTER n TYPE bigint", "dropped": "DROP a"}
		entries, refusals := []string{"unseen: {on_schema_change: stop, columns: [id]}"}, map[string]string{}
		r.Exec(strings.ReplaceAll(keyedPair, "$t", "unseen"))
		for table := range changes {
			r.Exec(strings.ReplaceAll(keyedPair, "$t", table))
			entries, refusals[table] = append(entries, table+": {on_schema_change: stop}"), "was "+table
		}
		r.tables(entries...)
		r.Push()
		r.Exec(`ALTER TABLE unseen ADD c int, DROP a`)
		for table, change := range changes {
			r.Exec("ALTER TABLE " + table + " " + change + "; INSERT INTO " + table + " VALUES (3)")
		}
		wantRefusals(t, r.Rig, refusals)
		for table := range changes {
			r.Want("SELECT id, a, n FROM "+table+" ORDER BY id", "1|x|10", "2|y|20")
		}
		r.Push("--confirm")
		for table := range changes {
			wantValues(t, r.Rig, "TABLE "+table, table)
		}
		wantIdlePush(t, r.Rig)
	})
}
