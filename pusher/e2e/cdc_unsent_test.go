package e2e

import (
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

// Its values of 3,000 characters are stored apart, so an update that leaves them alone does not send them.
const withLongValues = `CREATE TABLE t (id int PRIMARY KEY, state text, body text, note text);
	ALTER TABLE t ALTER body SET STORAGE EXTERNAL, ALTER note SET STORAGE EXTERNAL;`

const (
	insertPending   = "INSERT INTO t VALUES (1, 'pending', repeat('a', 3000), repeat('b', 3000));"
	settleThenPurge = "UPDATE t SET state = 'settled'; DELETE FROM t;"
	selectVersions  = `SELECT id, state, SUBSTR(body, 3000), SUBSTR(note, 3000), _waybill_deleted_at IS NOT NULL FROM t ORDER BY id, state`
)

func TestCDCMarkedRowHasItsLastUpdate(t *testing.T) {
	for name, c := range map[string]struct {
		sql  string
		want []string
	}{
		"delete":   {settleThenPurge, []string{"1|settled|a|b|true"}},
		"truncate": {"UPDATE t SET state = 'settled'; TRUNCATE t", []string{"1|settled|a|b|true"}},
		"new keys": {
			"UPDATE t SET state = 'seen'; UPDATE t SET id = 2; UPDATE t SET id = 3, note = repeat('c', 3000); UPDATE t SET id = 4;" + settleThenPurge,
			[]string{"1|seen|a|b|true", "2|seen|a|b|true", "3|seen|a|c|true", "4|settled|a|c|true"},
		},
		"one long value changes": {"UPDATE t SET note = repeat('c', 3000);" + settleThenPurge, []string{"1|settled|a|c|true"}},
		"the key is used again": {
			settleThenPurge + "INSERT INTO t VALUES (1, 'again', repeat('x', 3000), NULL); UPDATE t SET state = 'stays'",
			[]string{"1|settled|a|b|true", "1|stays|x|NULL|false"},
		},
	} {
		for place, insert := range map[string]func(*testing.T, *rig.Rig){
			"stored":   func(_ *testing.T, r *rig.Rig) { r.Exec(insertPending); r.Push() },
			"same run": func(_ *testing.T, r *rig.Rig) { r.Exec(insertPending) },
			"waiting":  func(t *testing.T, r *rig.Rig) { r.Exec(insertPending); wantExit(t, r.Run("push"), 0) },
		} {
			t.Run(name+"/"+place, func(t *testing.T) {
				r := captured(t, withLongValues, "tables: {t: {mode: cdc, merge_every: 1h}}")
				insert(t, r)
				r.Exec(c.sql)
				r.Push()
				r.Want(selectVersions, c.want...)
				wantStreamed(t, r, "t")
			})
		}
	}
}

func TestCDCUnsentValuesOfEveryKindAreKept(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id text PRIMARY KEY, state text, until date, days date[], doc jsonb, raw bytea, secret text);
		ALTER TABLE t ALTER days SET STORAGE EXTERNAL, ALTER doc SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL, ALTER secret SET STORAGE EXTERNAL;
		INSERT INTO t VALUES ('k', 'pending', '-infinity', array_fill('infinity'::date, ARRAY[900]),
			jsonb_build_object('k', repeat('j', 3000)), repeat('r', 3000)::bytea, repeat('s', 3000))`,
		"tables: {t: {mode: cdc, exclude: [secret], types: {days: ARRAY, doc: JSON}, computed: {loud: upper(state), size: length(raw), few: 'days[1:2]'}}}")
	const kept = `SELECT TO_JSON_STRING(days), TO_JSON_STRING(doc), TO_HEX(raw), size, TO_JSON_STRING(few),
		JSON_VALUE(_waybill_exact, '$.days'), JSON_VALUE(_waybill_exact, '$.few') FROM t`
	before := r.Query(kept).String()
	r.Exec("UPDATE t SET until = 'infinity';" + settleThenPurge)
	r.Push()
	r.Want(kept, before)
	r.Want("SELECT state, loud, JSON_VALUE(_waybill_exact, '$.until'), SUBSTR(JSON_VALUE(_waybill_exact, '$.days'), 1, 9) FROM t",
		"settled|SETTLED|infinity|{infinity")
	wantStreamed(t, r, "t")
}

func TestCDCCursorOverAnUnsentValue(t *testing.T) {
	r := captured(t, withLongValues+insertPending, "tables: {t: {mode: cdc, cursor: size, computed: {size: length(body)}}}")
	r.Exec(settleThenPurge)
	r.Push()
	r.Want("SELECT state, size FROM t", "settled|3000")
	wantStreamed(t, r, "t")
}

func TestCDCMoreIncompleteUpdatesThanAreHeld(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY, state text, body text, filler text);
		ALTER TABLE t ALTER body SET STORAGE EXTERNAL, ALTER filler SET STORAGE PLAIN;
		INSERT INTO t SELECT n, 'pending', repeat('a', 3000) || n, repeat('f', 5000) FROM generate_series(1, 1000) AS n`, captureT)
	r.Exec("UPDATE t SET id = id + 1000; UPDATE t SET state = 'settled'; UPDATE t SET id = id + 1000; DELETE FROM t WHERE id > 2100")
	r.Push()
	wantSame(t, r, "t", "id, state, body")
	r.Want(`SELECT state, COUNT(*) FROM t WHERE _waybill_deleted_at IS NOT NULL AND SUBSTR(body, 3001) = CAST(MOD(id - 1, 1000) + 1 AS STRING)
		GROUP BY state ORDER BY state`, "pending|1000", "settled|1900")
	wantStreamed(t, r, "t")
}

func TestCDCIncompleteUpdateOfARowThatBigQueryLacks(t *testing.T) {
	r := captured(t, withLongValues+insertPending, captureT)
	r.Query("UPDATE t SET id = 7 WHERE TRUE")
	r.Exec(settleThenPurge)
	// The count is now wrong, so this batch fails, and is loaded beside the fresh copy that replaces it.
	r.Run("push", "--wait")
	r.Settle()
	r.Push()
	r.Want("SELECT COUNT(*), COUNTIF(body IS NULL) FROM t", "1|0")
}

func TestCDCOlderFunctionsRefuseAnIncompleteUpdate(t *testing.T) {
	r := captured(t, withLongValues+insertPending, captureT, rig.Release(firstRelease))
	r.UpgradePusher()
	r.Exec("ALTER TABLE t REPLICA IDENTITY DEFAULT")
	r.Exec(settleThenPurge)
	wantExit(t, r.Run("push", "--wait"), 1)
	r.Settle()
	r.Want(selectVersions, "1|pending|a|b|false")
	r.UpgradeFunctions()
	wantExit(t, r.Run("retry", "--wait", "t"), 0)
	r.Want(selectVersions, "1|settled|a|b|true")
}
