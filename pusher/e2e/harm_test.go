package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

// What a push must not do to the application or its server.

const twoPartitions = `CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
	CREATE TABLE p1 PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE p2 PARTITION OF t FOR VALUES FROM (10) TO (20);
	INSERT INTO t VALUES (1, 'a'), (11, 'b'); CREATE VIEW v AS TABLE t;`

func TestPusherWaitsForNoLockWhileItHoldsOne(t *testing.T) {
	t.Parallel()
	for name, entry := range map[string]string{"table": "t: {}", "view": "v: {}", "query": "q: {query: TABLE t}"} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, twoPartitions, "tables: {"+entry+"}", rig.OwnPostgres("log_lock_waits=on", "deadlock_timeout=100ms", "log_connections=on"))
			application := r.Connect()
			application.Exec("BEGIN; TRUNCATE p2")
			push := r.Start("push", "--wait")
			r.Until("the pusher to meet the lock", func() bool {
				log, err := r.Postgres.Log()
				mustSucceed(t, err)
				return regexp.MustCompile(`still waiting|could not obtain lock|lock timeout`).MatchString(log)
			})
			application.Exec("TRUNCATE p1; INSERT INTO t VALUES (2, 'c'); COMMIT")
			wantExit(t, push.Wait(), 0)
			r.Want("SELECT id FROM "+entry[:1], "2")
		})
	}
}

func TestManyPartitionsLeaveRoomForTheApplicationsLocks(t *testing.T) {
	t.Parallel()
	const partitions = 600
	r := rig.New(t, rig.OwnPostgres("max_connections=20", "max_prepared_transactions=0", "max_wal_senders=0", "max_locks_per_transaction=64",
		"max_worker_processes=0", "autovacuum_max_workers=1"))
	r.Exec(`CREATE TABLE t (id int PRIMARY KEY, a int, b int, c int, v text) PARTITION BY RANGE (id);
		CREATE INDEX ON t (a); CREATE INDEX ON t (b); CREATE INDEX ON t (c); CREATE TABLE rest PARTITION OF t DEFAULT`)
	for i := range partitions {
		r.Exec(fmt.Sprintf(`CREATE TABLE p%d PARTITION OF t FOR VALUES FROM (%d) TO (%d)`, i, 10*i, 10*i+10))
		r.Exec(fmt.Sprintf(`INSERT INTO p%d SELECT i, i, i, i, repeat('x', 1000) FROM generate_series(%d, %d) AS i`, i, 10*i, 10*i+9))
	}
	r.Exec(`INSERT INTO rest (id) VALUES (-1)`)
	r.Config("batch_rows: 4000\ntables: [t]")
	run := func(args ...string) {
		t.Helper()
		process := r.Start(args...)
		most := 0
		for process.Running() {
			locks, err := strconv.Atoi(r.Select(`SELECT count(*) FROM pg_locks, pg_sleep(0.02)`).String())
			mustSucceed(t, err)
			most = max(most, locks)
		}
		wantExit(t, process.Wait(), 0)
		if most > 2*partitions {
			t.Errorf("%s held %d locks for %d partitions", args[0], most, partitions)
		}
	}
	run("check")
	run("push", "--wait")
	r.Exec(`UPDATE p3 SET v = 'changed'; DELETE FROM p500 WHERE id = 5001; TRUNCATE p7; INSERT INTO p7 (id) VALUES (70)`)
	run("push", "--wait")
	run("audit")
	r.Want(`SELECT COUNT(*), COUNT(_waybill_deleted_at), COUNTIF(v = 'changed') FROM t`, "6002|11|10")

	r.Exec(`CREATE VIEW whole AS TABLE t; CREATE VIEW recent AS SELECT * FROM t WHERE id BETWEEN 10 AND 99`)
	r.Config("tables: [whole, recent]")
	r.Push("recent")
	wantExit(t, r.Run("push", "whole"), 1, "max_locks_per_transaction")

	r.Config("tables: {t: {key: a}}")
	wantExit(t, r.Run("push"), 1, "602 tables and partitions", "max_locks_per_transaction")
}

func TestStampOfManyNewRowsTakesLittleOfTheServersMemory(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (n int); INSERT INTO t VALUES (0)`, "connections: 1\ntables: [t]", rig.OwnPostgres("shared_buffers=1MB"))
	r.Exec(`ALTER ROLE ` + r.Database + ` SET log_executor_stats = on`)
	peak := func() (kilobytes int) {
		log, err := r.Postgres.Log()
		mustSucceed(t, err)
		for _, found := range regexp.MustCompile(`(\d+) kB max resident size`).FindAllStringSubmatch(log, -1) {
			size, err := strconv.Atoi(found[1])
			mustSucceed(t, err)
			kilobytes = max(kilobytes, size)
		}
		return kilobytes
	}
	r.Push()
	before := peak()
	r.Exec(`INSERT INTO t SELECT generate_series(1, 2000000)`)
	wantExit(t, r.Run("push", "--dry-run"), 0, "2000000 rows")
	if grown := peak() - before; before == 0 || grown > 20_000 {
		t.Errorf("the server's process grew by %d kB from %d", grown, before)
	}
}

func TestServerTextWithAValueIsNotKept(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]string{
		"raised":                 `RAISE EXCEPTION 'bad number %', card`,
		"raised as another kind": `RAISE insufficient_privilege USING MESSAGE = card, DETAIL = card, HINT = card`,
		"in a statement":         `EXECUTE 'SELECT ' || card`,
		"in a cast":              `PERFORM card::regclass`,
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, card text); INSERT INTO t VALUES (1, 'card4111');
				CREATE FUNCTION valid(card text) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN `+failure+`; RETURN true; END $$`,
				"tables: {t: {exclude: card, computed: {valid: valid(card)}}}")
			said := ""
			for _, command := range []string{"push", "check", "status"} {
				result := r.Run(command)
				wantExit(t, result, 1, "SQLSTATE")
				said += result.Stdout + result.Stderr
			}
			if strings.Contains(said+bucketText(t, r), "card4111") {
				t.Errorf("the value has left the database:\n%s", said)
			}
		})
	}
}
