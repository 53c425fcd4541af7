package e2e

import (
	"fmt"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/rig"
)

// quietServer is for tests of what is not shipped: another test's open transaction would make older rows count as changed.
func quietServer() rig.Option { return rig.OwnPostgres("autovacuum=off") }

// The share counts all that the pusher uploads: parts, manifests and heartbeats.
func TestSmallChangeShipsLittle(t *testing.T) {
	t.Parallel()
	const rows = 40_000
	for _, c := range []struct{ keyType, key, settings string }{
		{"bigint", "g", "{}"}, {"bigint", "g", "{cursor: created}"},
		{"uuid", "md5(g::text)::uuid", "{}"}, {"uuid", "md5(g::text)::uuid", "{cursor: created}"},
	} {
		t.Run(c.keyType+c.settings, func(t *testing.T) {
			insert := func(series string) string {
				return fmt.Sprintf(`INSERT INTO t SELECT %s, g, timestamptz '2024-01-01Z' + g * interval '1 min',
					md5('a' || g) || md5('b' || g) || md5('c' || g) FROM generate_series(%s) AS g;`, c.key, series)
			}
			r := setUp(t, `CREATE TABLE t (id `+c.keyType+` PRIMARY KEY, n int, created timestamptz, v text);`+
				insert(fmt.Sprintf("1, %d", rows))+`DELETE FROM t WHERE n % 2000 = 7`, "batch_rows: 50000\ntables: {t: "+c.settings+"}", quietServer())
			uploaded := func() float64 {
				r.Hold()
				before := r.Stats().BytesUploaded
				shipOnly(t, r)
				sent := r.Stats().BytesUploaded - before
				r.Release()
				r.Settle()
				return float64(sent)
			}
			first := uploaded()
			for _, round := range []struct{ name, sql string }{
				{"updates", `UPDATE t SET v = md5(v) WHERE n % 1000 = 1`},
				{"inserts", insert(fmt.Sprintf("%d, %d", rows+1, rows+40))},
				{"updates and back-dated inserts", `UPDATE t SET v = md5(v) WHERE n % 2000 = 2;` + insert(fmt.Sprintf("7, %d, 2000", rows))},
				{"updates, inserts and deletes", `UPDATE t SET v = md5(v) WHERE n % 3000 = 3; DELETE FROM t WHERE n % 3000 = 4;` +
					insert(fmt.Sprintf("%d, %d", rows+41, rows+52))},
			} {
				r.Exec(round.sql)
				share := uploaded() / first
				t.Logf("%s: %.2f%% of the first load's %.0f bytes", round.name, 100*share, first)
				if share > 0.01 {
					t.Errorf("%s: want at most 1%%", round.name)
				}
			}
			wantFaultless(t, r, "id, n, v")
			r.Want(`SELECT COUNT(*) FROM t WHERE _waybill_deleted_at IS NOT NULL`, "14")
		})
	}
}

func TestSketchOfAKeyOfEveryType(t *testing.T) {
	r := setUp(t, `CREATE TYPE mood AS ENUM ('calm', 'cross');
		CREATE TABLE t (a text, b int2, c date, d uuid, e char(4), f mood, n numeric(18, 0), at timestamptz, local timestamp,
			PRIMARY KEY (a, b, c, d, e, f, n, at, local));
		INSERT INTO t SELECT (ARRAY['', E'~\r', 'é'])[1 + g % 3], -g, date '0900-01-01' + g, md5(g::text)::uuid, g % 100, 'cross', g * 10,
			now() + g * interval '1 us', timestamp '1969-12-31 23:59:58' + g * interval '1 ms'
		FROM generate_series(1, 4000) AS g`, "tables: [t]", quietServer())
	r.Push()
	r.Exec(`DELETE FROM t WHERE n IN (70, 80, 90)`)
	r.Push()
	wantFaultless(t, r, "n")
	if manifest(t, r, "t", 2).Sketch == nil {
		t.Error("the batch has no sketch")
	}
}

func TestAlteredKeyFailsTheSketchCheck(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (id text PRIMARY KEY, n int); INSERT INTO t SELECT 'key ' || g, g FROM generate_series(1, 4000) AS g`,
		"tables: [t]", quietServer())
	r.Push()
	r.Query(`UPDATE t SET id = 'another' WHERE n = 5`)
	shipUnseen(t, r, `DELETE FROM t WHERE n = 9`)
	wantRefused(t, r, "sketch check")
	r.Push()
	wantSame(t, r, "t", "id, n")
	r.Want(`SELECT id FROM t WHERE _waybill_deleted_at IS NOT NULL ORDER BY id`, "another", "key 9")
}

// Runs follow each other within seconds, so that only the recent windows are looked at until time is made to pass.
func TestSlicedRechecksFollowMovingRows(t *testing.T) {
	t.Parallel()
	for _, keyType := range []string{"int", "text"} {
		t.Run(keyType, func(t *testing.T) {
			r := setUp(t, datedTable+`; ALTER TABLE t ALTER id TYPE `+keyType, "recheck_all_below: 100\nbatch_rows: 1000\ntables: {t: {cursor: day}}")
			r.Push()
			move := func(id, day string) {
				t.Helper()
				r.Exec(fmt.Sprintf(`UPDATE t SET day = '%s' WHERE id = '%s'`, day, id))
				r.Push()
				r.Want(fmt.Sprintf(`SELECT day FROM t WHERE CAST(id AS STRING) = '%s' AND _waybill_deleted_at IS NULL`, id), day)
				r.Want(`SELECT COUNT(*), COUNT(DISTINCT id) FROM t`, "1000|1000")
			}
			r.Exec(`UPDATE t SET v = 'unseen' WHERE id = '300'`)
			move("10", "2025-01-01")
			r.Want(`SELECT id FROM t WHERE v = 'unseen'`)
			move("10", "2024-02-20")
			move("999", "2025-02-01")

			r.Exec(`UPDATE t SET day = '2024-03-01' WHERE id = '110'; UPDATE t SET day = '2024-01-03' WHERE id = '710'; UPDATE t SET v = 'late' WHERE id::int % 100 = 50`)
			for range 4 {
				backdate(t, r, 15)
				r.Push()
				r.Want(`SELECT COUNT(*), COUNT(DISTINCT id), COUNT(_waybill_deleted_at) FROM t`, "1000|1000|0")
			}
			wantFaultless(t, r, datedColumns)
		})
	}
}

func TestEachRunRechecksItsShareOfALargeTable(t *testing.T) {
	r := setUp(t, datedTable, "recheck_all_below: 100\nbatch_rows: 500\ntables: {t: {cursor: day, recheck_every: 2h}}")
	r.Push()
	r.Exec(`UPDATE t SET v = 'changed'`)
	backdate(t, r, 15)
	r.Push()
	r.Want(`SELECT COUNTIF(v = 'changed') BETWEEN 100 AND 400 FROM t`, "true")
	r.Hold()
	for range 7 {
		backdate(t, r, 15)
		shipOnly(t, r)
	}
	r.Release()
	r.Settle()
	wantFaultless(t, r, datedColumns)
}

func TestSmallWindowsAreJoined(t *testing.T) {
	r := setUp(t, plainTable, "tables: [t]", rig.HoldEvents(), quietServer())
	for id := 10; id < 30; id++ {
		r.Exec(`INSERT INTO t VALUES ($1, 'new')`, id)
		shipOnly(t, r)
	}
	if windows := manifest(t, r, "t", 20).Windows; len(windows) > 5 {
		t.Errorf("20 small batches left %d windows", len(windows))
	}
	r.Exec(`UPDATE t SET v = 'changed' WHERE id = 12`)
	r.Release()
	r.Push()
	wantFaultless(t, r, "id, v")
	if m := manifest(t, r, "t", 21); m.ShippedRows != 1 || m.Windows.Shipped()[0].Content != batch.ChangedRows {
		t.Errorf("a change to a joined window shipped %d records as %s", m.ShippedRows, m.Windows.Shipped()[0].Content)
	}
}
