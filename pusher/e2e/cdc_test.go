package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

const captureT = "tables: {t: {mode: cdc}}"

func applySetup(t *testing.T, r *rig.Rig) {
	t.Helper()
	if result := r.Run("cdc", "setup", "--apply", "--source", r.OwnerURL()); result.Code != 0 {
		t.Fatal(result)
	}
}

// captured sets the tables up, and makes their first copy.
func captured(t *testing.T, sql, config string, options ...rig.Option) *rig.Rig {
	t.Helper()
	r := setUp(t, sql, config, options...)
	applySetup(t, r)
	r.Push()
	return r
}

const ownSlot = "FROM pg_replication_slots WHERE database = current_database()"

// wantStreamed checks that a table's newest batch came from the stream, and that nothing had to be copied or replaced.
func wantStreamed(t *testing.T, r *rig.Rig, target string) {
	t.Helper()
	if m := manifest(t, r, target, batches(r, target)); m.Changes == nil || m.Replaces > 0 {
		t.Fatalf("batch %d is a copy, want changes", m.Batch)
	}
}

// wantGaps checks how many gaps in the changes of t have raised an alert and stand in its history.
func wantGaps(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	r.Settle()
	alerts, remarks := strings.Count(r.FunctionLog(), `"event":"capture_gap"`), strings.Count(r.Run("status", "t").Stdout, "after a gap")
	if alerts != want || remarks != want {
		t.Errorf("%d alerts and %d remarks of a gap, want %d of each", alerts, remarks, want)
	}
}

func TestCDCWalkThrough(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY, name text, age int);
		INSERT INTO t SELECT n, 'name ' || n, n FROM generate_series(1, 58) AS n`, captureT)
	r.Want("SELECT COUNT(*) FROM t", "58")
	for _, step := range []struct{ sql, columns string }{
		{"INSERT INTO t VALUES (59, 'new', 1)", "id, name, age"},
		{"DELETE FROM t WHERE id IN (3, 4)", "id, name, age"},
		{"UPDATE t SET age = 99 WHERE id = 5", "id, name, age"},
		{"ALTER TABLE t ADD city text DEFAULT 'Oslo'; INSERT INTO t VALUES (60, 'added', 2, 'Lima')", "id, name, age, city"},
		{"ALTER TABLE t DROP age; INSERT INTO t VALUES (61, 'dropped', 'Kyiv')", "id, name, city"},
	} {
		r.Exec(step.sql)
		r.Push()
		wantSame(t, r, "t", step.columns)
		if !strings.Contains(step.sql, "ADD") {
			wantStreamed(t, r, "t")
		}
	}
	r.Want("SELECT id FROM t WHERE _waybill_deleted_at IS NOT NULL ORDER BY id", "3", "4")
	r.Want("SELECT age FROM t WHERE id = 5", "99")
	before, jobs := batches(r, "t"), len(r.Jobs())
	if r.Push(); batches(r, "t") != before || len(r.Jobs()) != jobs {
		t.Fatal("an idle push made a batch or a job")
	}
}

func TestCDCUnchangedLongValues(t *testing.T) {
	statements := []string{
		"UPDATE t SET n = 1 WHERE id = 1", "UPDATE t SET doc = repeat('y', 9000) WHERE id = 2", "UPDATE t SET n = 1 WHERE id = 2",
		"UPDATE t SET id = 30 WHERE id = 3", "UPDATE t SET doc = NULL WHERE id = 1",
	}
	for _, identity := range []string{"FULL", "DEFAULT"} {
		for _, perBatch := range []int{1, len(statements)} {
			t.Run(fmt.Sprintf("%s/%d", identity, perBatch), func(t *testing.T) {
				r := captured(t, `CREATE TABLE t (id int PRIMARY KEY, n int, doc text); ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
					INSERT INTO t SELECT n, 0, repeat('x', 9000) FROM generate_series(1, 3) AS n`, captureT)
				r.Exec("ALTER TABLE t REPLICA IDENTITY " + identity)
				for i, sql := range statements {
					if r.Exec(sql); (i+1)%perBatch == 0 {
						r.Push()
						wantSame(t, r, "t", "id, n, doc")
						wantStreamed(t, r, "t")
					}
				}
			})
		}
	}
}

func TestCDCOrdersChanges(t *testing.T) {
	for deletes, marked := range map[string][]string{"mark": {"0|old", "1|a", "2|a", "7|brief"}, "apply": nil} {
		t.Run(deletes, func(t *testing.T) {
			r := captured(t, `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (0, 'old')`,
				"tables: {t: {mode: cdc, deletes: "+deletes+"}}")
			slow := r.Connect()
			r.Exec(`BEGIN; INSERT INTO t VALUES (1, 'a'), (2, 'a'); TRUNCATE t; INSERT INTO t VALUES (1, 'b'); UPDATE t SET v = 'c'; COMMIT`)
			slow.Exec(`BEGIN; INSERT INTO t VALUES (5, 'slow')`)
			r.Exec(`INSERT INTO t VALUES (7, 'brief'), (8, 'stays'); DELETE FROM t WHERE id = 7`)
			r.Push()
			slow.Exec("COMMIT")
			r.Push()
			r.Want("SELECT id, v FROM t WHERE _waybill_deleted_at IS NULL ORDER BY id", "1|c", "5|slow", "8|stays")
			r.Want("SELECT id, v FROM t WHERE _waybill_deleted_at IS NOT NULL ORDER BY id", marked...)
			wantStreamed(t, r, "t")
		})
	}
}

func TestCDCTableAddedBehindAnOpenTransaction(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY)`, "tables: {other: {mode: cdc}}")
	slow := r.Connect()
	slow.Exec("BEGIN; INSERT INTO t VALUES (1)")
	r.Config("tables: {other: {mode: cdc}, t: {mode: cdc}}")
	applySetup(t, r)
	push := r.Start("push", "--wait")
	r.Until("the pusher waits for the writer", func() bool {
		return len(r.Select("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'walsender' AND query LIKE '%RowExclusiveLock%'")) > 0
	})
	slow.Exec("COMMIT")
	if result := push.Wait(); result.Code != 0 {
		t.Fatal(result)
	}
	r.Push()
	r.Want("SELECT id FROM t", "1")
	if batches(r, "other") != 1 {
		t.Fatal("adding a table copied another afresh")
	}
}

func TestCDCNoticesWhatTheStreamDoesNotSay(t *testing.T) {
	const plain = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (11, 'b');"
	const partitioned = `CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
		CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (10) TO (20);
		CREATE TABLE t3 (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (11, 'b'); INSERT INTO t3 VALUES (21, 'c');`
	const publication = `SELECT pubname FROM pg_publication WHERE pubupdate`
	for name, c := range map[string]struct {
		before     string
		changes    []string
		needsSetup bool
		gaps       int
	}{
		"slot dropped": {before: plain, gaps: 1, changes: []string{"UPDATE t SET v = 'z'", "SELECT pg_drop_replication_slot(slot_name) " + ownSlot}},
		"slot recreated": {before: plain, gaps: 1, changes: []string{"UPDATE t SET v = 'z'", "CREATE TABLE s AS SELECT slot_name " + ownSlot,
			"SELECT pg_drop_replication_slot(slot_name) FROM s", "SELECT pg_create_logical_replication_slot(slot_name, 'pgoutput') FROM s"}},
		"slot advanced": {before: plain, gaps: 1, changes: []string{"UPDATE t SET v = 'z'", "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) " + ownSlot}},
		"unpublished for a while": {before: plain, gaps: 1, changes: []string{
			`DO $$ BEGIN EXECUTE format('ALTER PUBLICATION %I DROP TABLE t', (` + publication + `)); END $$`, "UPDATE t SET v = 'z'",
			`DO $$ BEGIN EXECUTE format('ALTER PUBLICATION %I ADD TABLE t', (` + publication + `)); END $$`}},
		"swapped": {before: plain, gaps: 1, needsSetup: true, changes: []string{
			"CREATE TABLE n (LIKE t INCLUDING ALL); INSERT INTO n VALUES (1, 'y'); DROP TABLE t; ALTER TABLE n RENAME TO t; INSERT INTO t VALUES (2, 'z')"}},
		"rewritten":           {before: plain, changes: []string{"ALTER TABLE t ALTER v TYPE text USING upper(v)"}},
		"partition attached":  {before: partitioned, changes: []string{"ALTER TABLE t ATTACH PARTITION t3 FOR VALUES FROM (20) TO (30)", "ALTER TABLE t DETACH PARTITION t1"}},
		"partition truncated": {before: partitioned, changes: []string{"TRUNCATE t2", "INSERT INTO t VALUES (12, 'd')"}},
		"columns swapped": {before: plain, changes: []string{"ALTER TABLE t ADD w text DEFAULT 'w'", "INSERT INTO t VALUES (2, 'v', 'w2')",
			"ALTER TABLE t RENAME v TO x; ALTER TABLE t RENAME w TO v; INSERT INTO t VALUES (3, 'x3', 'v3')"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, c.before, captureT, rig.OwnPostgres())
			for _, sql := range c.changes {
				r.Exec(sql)
			}
			if c.needsSetup {
				wantExit(t, r.Run("push"), 1, "swapped", "waybill cdc setup")
				applySetup(t, r)
			}
			r.Push()
			wantSame(t, r, "t", "id, v")
			r.Exec("UPDATE t SET v = 'later'")
			r.Push()
			wantSame(t, r, "t", "id, v")
			wantStreamed(t, r, "t")
			wantGaps(t, r, c.gaps)
		})
	}
}

func TestCDCNewPartitionNeedsNoCopy(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (10); INSERT INTO t VALUES (1), (2)`, captureT)
	r.Exec("CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (10) TO (20)")
	r.Exec("INSERT INTO t VALUES (11); UPDATE t SET id = 12 WHERE id = 2")
	r.Push()
	wantSame(t, r, "t", "id")
	wantStreamed(t, r, "t")
}

func TestCDCDeferrableKeyMarksNoLiveRow(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, v int); ALTER TABLE t REPLICA IDENTITY FULL;
		INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)`, "recheck_all_below: 1\n"+captureT)
	r.Exec("UPDATE t SET id = id + 1")
	r.Push()
	r.Want("SELECT id, v, _waybill_deleted_at IS NULL FROM t ORDER BY id", "1|1|false", "2|1|true", "3|2|true", "4|3|true")
}

func TestCDCGeneratedColumnLeavesWritesWorking(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, net int, note text, gross int GENERATED ALWAYS AS (net * 2) STORED)",
		"tables: {t: {mode: cdc, exclude: [gross], computed: {gross: net * 2}}}")
	r.Exec("INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b'); UPDATE t SET net = 21; DELETE FROM t WHERE id = 2")
	r.Push()
	r.Want("SELECT id, gross FROM t WHERE _waybill_deleted_at IS NULL", "1|42")
	wantStreamed(t, r, "t")
}

func TestCDCRefusesAPartitionBesideItsParent(t *testing.T) {
	r := setUp(t, "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT",
		"tables: {t: {mode: cdc}, t1: {mode: cdc}}")
	wantExit(t, r.Run("cdc", "setup"), 1, "public.t1", "partition")
}

func TestCDCInsertsOnlyWithACursorThatMoves(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, day date); INSERT INTO t SELECT n, date '2020-01-01' + n FROM generate_series(1, 300) AS n",
		"batch_rows: 100\ntables: {t: {mode: cdc, inserts_only: true, cursor: day, where: id > 0}}")
	if n := batches(r, "t"); n != 1 {
		t.Fatalf("the first copy took %d batches, between which a row could move unseen", n)
	}
	r.Exec("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (1, '2030-01-01')")
	r.Push()
	wantSame(t, r, "t", "id, day")
}

func TestCDCAdvancesTheSlotOnlyAfterTheBucket(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE busy (pad text)`, captureT)
	confirmedPast := func(lsn string) bool {
		return r.Select("SELECT confirmed_flush_lsn >= '" + lsn + "' " + ownSlot).Lines()[0] == "t"
	}
	r.Exec("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE id = 2")
	written := r.Select("SELECT pg_current_wal_lsn()").Lines()[0]
	r.Inject(faults.Rule{Service: faults.Storage, Method: "POST", Match: "manifest.json", Effect: faults.Refuse, Status: 403, Times: faults.Always})
	if wantExit(t, r.Run("push"), 1); confirmedPast(written) {
		t.Fatal("the slot advanced past a batch that is not in the bucket")
	}
	r.Heal()
	r.Push()
	r.Want("SELECT id, _waybill_deleted_at IS NULL FROM t ORDER BY id", "1|true", "2|false")

	r.Exec("INSERT INTO busy SELECT repeat('x', 500) FROM generate_series(1, 5000)")
	written, before := r.Select("SELECT pg_current_wal_lsn()").Lines()[0], batches(r, "t")
	if r.Push(); !confirmedPast(written) || batches(r, "t") != before {
		t.Fatal("an idle push must advance the slot, and ship nothing")
	}
	if document[batch.Heartbeat](t, r, batch.HeartbeatName("t")).RetainedWAL < 2_000_000 {
		t.Fatal("the heartbeat does not show the retained WAL")
	}
	r.Exec("INSERT INTO t VALUES (3)")
	r.Push()
	wantStreamed(t, r, "t")
}

func TestCDCFailingTableHoldsItsChanges(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int PRIMARY KEY, d date); CREATE TABLE u (id int PRIMARY KEY)`,
		"tables: {t: {mode: cdc, unfit: fail}, u: {mode: cdc}}")
	r.Exec("INSERT INTO t VALUES (1, 'infinity'), (2, NULL); DELETE FROM t WHERE id = 2; INSERT INTO u VALUES (1)")
	wantExit(t, r.Run("push", "--wait"), 1, "public.t")
	r.Exec("INSERT INTO u VALUES (2)")
	r.Push("u")
	r.Config("tables: {t: {mode: cdc}, u: {mode: cdc}}")
	r.Push()
	r.Want("SELECT id, _waybill_deleted_at IS NULL FROM t ORDER BY id", "1|true", "2|false")
	r.Want("SELECT id FROM u ORDER BY id", "1", "2")
	wantStreamed(t, r, "u")
}

func TestCDCSetupRefuses(t *testing.T) {
	for name, c := range map[string]struct{ sql, says string }{
		"deferrable key": {"CREATE TABLE t (id int, v int, PRIMARY KEY (id) DEFERRABLE)", "REPLICA IDENTITY FULL"},
		"no key":         {"CREATE TABLE t (id int, v int)", "inserts_only"},
		"other identity": {"CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL UNIQUE); ALTER TABLE t REPLICA IDENTITY USING INDEX t_v_key", "REPLICA IDENTITY FULL"},
		"generated":      {"CREATE TABLE t (id int PRIMARY KEY, v int, gross int GENERATED ALWAYS AS (v * 2) STORED)", `"gross"`},
		"partitions without a key": {`CREATE TABLE t (id int, v int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t DEFAULT;
			ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE t1 REPLICA IDENTITY FULL`, "each new partition"},
		"unlogged": {"CREATE UNLOGGED TABLE t (id int PRIMARY KEY, v int)", "mode: incremental"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, c.sql, captureT)
			wantExit(t, r.Run("cdc", "setup", "--apply", "--source", r.OwnerURL()), 1, c.says)
			wantRows(t, "publications and slots", r.Select("SELECT pubname FROM pg_publication UNION ALL SELECT slot_name "+ownSlot).Lines(), nil)
			r.Exec("INSERT INTO t VALUES (1, 1); UPDATE t SET v = 2")
		})
	}
}

func TestCDCSetupAndTeardown(t *testing.T) {
	r := setUp(t, "CREATE TABLE t (id int PRIMARY KEY)", captureT)
	wantExit(t, r.Run("push"), 1, "waybill cdc setup")
	wantExit(t, r.Run("cdc", "setup"), 0, "CREATE PUBLICATION", "pg_create_logical_replication_slot")
	objects := func() int {
		return len(r.Select("SELECT pubname FROM pg_publication UNION ALL SELECT slot_name " + ownSlot))
	}
	if objects() != 0 {
		t.Fatal("setup changed the database without --apply")
	}
	wantExit(t, r.Run("cdc", "setup", "--apply"), 1, "--source")
	applySetup(t, r)
	wantExit(t, r.Run("cdc", "setup", "--apply"), 0, "nothing to do")
	for range 2 {
		if wantExit(t, r.Run("cdc", "teardown", "--source", r.OwnerURL()), 0); objects() != 0 {
			t.Fatal("teardown left a slot or a publication")
		}
	}
}

func TestCDCHonoursTheSelection(t *testing.T) {
	r := capturedWithOldRows(t, `CREATE TABLE t (code text PRIMARY KEY, shop int, secret text, net int, gross int GENERATED ALWAYS AS (net * 2) STORED);
		INSERT INTO t VALUES ('a', 1, 'hush', 1), ('hidden', 2, 'hush', 1)`,
		"tables: {t: {mode: cdc, changelog: true, where: shop = 1, exclude: [secret, gross], computed: {gross: net * 2}}}")
	r.Exec(`INSERT INTO t VALUES ('b', 1, 'hush', 21), ('hidden too', 2, 'hush', 1), ('c', 2, 'hush', 3);
		UPDATE t SET shop = 3 - shop WHERE code IN ('a', 'c'); DELETE FROM t WHERE code = 'hidden'`)
	r.Push()
	wantStreamed(t, r, "t")
	r.Want("SELECT code, gross, _waybill_deleted_at IS NULL FROM t ORDER BY code", "a|2|false", "b|42|true", "c|6|true")
	r.Want("SELECT operation, before_code, after_code FROM t__changelog ORDER BY commit_lsn, position", "insert|NULL|b", "update|a|NULL", "update|NULL|c")
	if parts := partsText(t, r); strings.Contains(parts, "hush") || strings.Contains(parts, "hidden") {
		t.Fatal("an excluded value or a filtered row left the database")
	}
}

func TestCDCChangelog(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, v text)", "tables: {t: {mode: cdc, changelog: true, deletes: apply}}", rig.OwnPostgres())
	r.Exec("INSERT INTO t VALUES (1, 'a'); UPDATE t SET v = 'b'")
	r.Exec("DELETE FROM t; ALTER TABLE t RENAME v TO w; INSERT INTO t VALUES (2, 'c'); TRUNCATE t")
	r.Push()
	r.Exec("SELECT pg_drop_replication_slot(slot_name) " + ownSlot)
	r.Push()
	r.Want("SELECT operation, position, before_id, before_w, after_id, after_w FROM t__changelog WHERE committed_at IS NOT NULL ORDER BY commit_lsn, position",
		"insert|1|NULL|NULL|1|a", "update|2|1|a|1|b", "delete|1|1|b|NULL|NULL", "insert|2|NULL|NULL|2|c", "truncate|3|NULL|NULL|NULL|NULL", "gap|1|NULL|NULL|NULL|NULL")
}

func TestCDCInsertsOnly(t *testing.T) {
	for name, key := range map[string]string{"keyed": "PRIMARY KEY", "keyless": ""} {
		t.Run(name, func(t *testing.T) {
			r := captured(t, "CREATE TABLE t (id int "+key+", v text); INSERT INTO t VALUES (1, 'a')", "tables: {t: {mode: cdc, inserts_only: true}}")
			r.Exec("INSERT INTO t VALUES (2, 'b'), (3, 'c'); UPDATE t SET v = 'x' WHERE id = 2; DELETE FROM t WHERE id < 3")
			r.Push()
			r.Push("--full")
			r.Want("SELECT id, v, _waybill_deleted_at FROM t ORDER BY id", "1|a|NULL", "2|b|NULL", "3|c|NULL")
		})
	}
}

func TestCDCInsertsOnlyKeepsTheRowOfAKeyThatReturns(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old'), (2, 'same')", "tables: {t: {mode: cdc, inserts_only: true}}")
	r.Exec("TRUNCATE t; INSERT INTO t VALUES (1, 'new'), (2, 'same'), (3, 'first')")
	r.Push()
	r.Want("SELECT id, v, _waybill_deleted_at IS NULL FROM t ORDER BY id, v", "1|new|true", "1|old|false", "2|same|true", "3|first|true")
}

func TestCDCCountFindsAWrongTable(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)", captureT)
	r.Query("UPDATE t SET _waybill_deleted_at = CURRENT_TIMESTAMP() WHERE id = 1")
	r.Exec("INSERT INTO t VALUES (3)")
	wantExit(t, r.Run("push", "--wait"), 1, "window check")
	r.Push()
	wantSame(t, r, "t", "id")
}

func TestCDCFollow(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY)", captureT)
	follower := r.Start("push", "--follow")
	for _, id := range []string{"1", "2"} {
		r.Exec("INSERT INTO t VALUES (" + id + ")")
		r.Until("row "+id+" arrives", func() bool { return len(r.Query("SELECT id FROM t WHERE id = "+id)) == 1 })
	}
	if result := follower.Stop(syscall.SIGTERM); result.Code != 0 {
		t.Fatal(result)
	}
}

func TestMergeEveryMergesBatchesTogether(t *testing.T) {
	for _, mode := range []string{"incremental", "cdc", "snapshot"} {
		t.Run(mode, func(t *testing.T) {
			r := setUp(t, "CREATE TABLE t (id int PRIMARY KEY, v int)", "tables: {t: {mode: "+mode+", merge_every: 1h}}")
			if mode == "cdc" {
				applySetup(t, r)
			}
			r.Push()
			jobs := len(r.Jobs())
			for id := range 3 {
				r.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 0); UPDATE t SET v = v + 1", id))
				wantExit(t, r.Run("push"), 0, "shipped")
			}
			r.Settle()
			if wantExit(t, r.Run("status"), 0, "waiting"); len(r.Jobs()) != jobs {
				t.Fatal("a batch was merged before its time")
			}
			r.Exec("DELETE FROM t WHERE id = 0")
			r.Push()
			wantSame(t, r, "t", "id, v")
			if first, last := receipt(t, r, "t", 2), receipt(t, r, "t", 5); first.Jobs[0] != last.Jobs[0] {
				t.Fatalf("batches 2 and 5 were loaded apart, by %s and %s", first.Jobs[0], last.Jobs[0])
			}

			r.Exec("DELETE FROM t WHERE id = 1")
			shipOnly(t, r)
			wantExit(t, r.Run("retry", "--wait"), 0, "waits for merge_every")
			r.Push()
			wantSame(t, r, "t", "id, v")
		})
	}
}

func TestCDCRefusedRowThatIsGoneWaitsForAPerson(t *testing.T) {
	r := captured(t, "CREATE TABLE t (d date PRIMARY KEY)", captureT)
	r.Exec("INSERT INTO t VALUES ('infinity'), ('2024-01-01'); DELETE FROM t WHERE d = 'infinity'")
	for range 2 {
		wantExit(t, r.Run("push"), 1, "a key is never altered", "--full")
	}
	r.Push("--full")
	wantSame(t, r, "t", "d")
	wantGaps(t, r, 1)
}

func TestModeChangesToAndFromCDC(t *testing.T) {
	r := setUp(t, "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT n, 0 FROM generate_series(1, 9) AS n", "tables: {t: {}}")
	r.Push()
	for i, mode := range []string{"cdc", "incremental", "cdc"} {
		if r.Config("tables: {t: {mode: " + mode + "}}"); mode == "cdc" {
			applySetup(t, r)
		}
		for step := range 2 {
			r.Exec(fmt.Sprintf("UPDATE t SET v = v + 1 WHERE id > 7; DELETE FROM t WHERE id = %d", 1+2*i+step))
			r.Push()
			wantSame(t, r, "t", "id, v")
		}
	}
	r.Want("SELECT COUNT(*), COUNT(_waybill_deleted_at) FROM t", "9|6")
}
