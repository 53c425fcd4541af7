package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/postgres"
	"waybill.invalid/shared/sandbox/rig"
)

// database is one of several that push to a rig's bucket.
type database struct {
	rig     *rig.Rig
	server  *postgres.Server
	name    string
	session *rig.Session
	config  string
}

// firstDatabase is the rig's own, with the tables that sql makes.
func firstDatabase(r *rig.Rig, sql, config string) *database {
	r.Exec(sql)
	return &database{rig: r, server: r.Postgres, name: r.Database, session: r.Session, config: config}
}

// otherDatabase makes a database of another name on the same server.
func otherDatabase(t *testing.T, r *rig.Rig, sql, config string) *database {
	t.Helper()
	moveTo(t, r, "")
	return firstDatabase(r, sql, config)
}

// namesake makes a database of the same name on another server.
func namesake(t *testing.T, r *rig.Rig, sql, config string) *database {
	t.Helper()
	server, err := postgres.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := server.CreateDatabase(t.Context(), r.Database); err != nil {
		t.Fatal(err)
	}
	r.Postgres = server
	r.Session = r.Connect()
	return firstDatabase(r, sql, config)
}

// use points the rig and its config at the database.
func (d *database) use() *rig.Rig {
	r := d.rig
	r.Postgres = d.server
	r.Database = d.name
	r.Session = d.session
	r.Source = r.OwnerURL()
	r.Config(d.config)
	return r
}

func pairs(tables ...string) string {
	var sql strings.Builder
	for _, table := range tables {
		sql.WriteString(strings.ReplaceAll(keyedPair, "$t", table))
	}
	return sql.String()
}

// targetText returns all that the pusher has stored for a target.
func targetText(r *rig.Rig, target string) []string {
	var objects []string
	for _, name := range r.List(batch.TablesPrefix + target + "/") {
		objects = append(objects, name+" "+string(r.Read(name)))
	}
	return objects
}

// dropFromHeartbeat takes fields out of a heartbeat, as if an older pusher had written it.
func dropFromHeartbeat(t *testing.T, r *rig.Rig, target string, fields ...string) {
	t.Helper()
	beat := document[map[string]json.RawMessage](t, r, batch.HeartbeatName(target))
	for _, field := range fields {
		delete(beat, field)
	}
	data, err := json.Marshal(beat)
	if err != nil {
		t.Fatal(err)
	}
	r.Write(batch.HeartbeatName(target), data)
}

func TestPatternLeavesAnotherDatabasesTablesAlone(t *testing.T) {
	r := setUp(t, "", "")
	a := firstDatabase(r, pairs("mine", "gone"), "tables: [public.*]")
	b := otherDatabase(t, r, pairs("theirs", "older"), "tables: [public.*]")
	b.use().Push()
	dropFromHeartbeat(t, r, "older", "source")
	before := append(targetText(r, "theirs"), targetText(r, "older")...)

	a.use().Push()
	r.Exec(`DROP TABLE gone`)
	dropFromHeartbeat(t, r, "gone", "source")
	wantRefusals(t, r, map[string]string{"gone": "has vanished"})
	r.Push("--confirm")
	wantRows(t, "the other database's objects", append(targetText(r, "theirs"), targetText(r, "older")...), before)
	r.Want(`SELECT COUNTIF(_waybill_deleted_at IS NULL) FROM theirs`, "2")
	for _, command := range []string{"check", "audit", "status", "retry"} {
		result := r.Run(command)
		if result.Code != 0 || strings.Contains(result.Stdout, "theirs") {
			t.Errorf("%s should pass, and not speak of the other database's table: %s", command, result)
		}
	}
}

func TestNothingIsWrittenToAnotherDatabasesTarget(t *testing.T) {
	r := setUp(t, "", "")
	a := firstDatabase(r, pairs("t", "paused", "absent"), "tables: [t, paused, absent]")
	b := otherDatabase(t, r, pairs("t", "paused", "own"), "tables: {t: , paused: {paused: true}, absent: , own: }")
	a.use().Push()
	objects := func() []string {
		return append(append(targetText(r, "t"), targetText(r, "paused")...), targetText(r, "absent")...)
	}
	before := objects()

	const advice = "give this table a `target:` of its own"
	refusals := map[string]string{"t": advice, "absent": advice}
	wantRefusals(t, b.use(), refusals)
	failures := pushErrors(t, r, "--confirm")
	if len(failures) != len(refusals) {
		t.Errorf("a bare --confirm left these refused: %v", failures)
	}
	for _, command := range []string{"check", "audit", "status"} {
		result := r.Run(command)
		wantExit(t, result, 1, "belongs to a different database ("+a.name+" at ", advice)
		if strings.Contains(result.Stdout, "vanished") {
			t.Errorf("%s calls the other database's table vanished: %s", command, result)
		}
	}
	wantRows(t, "the other database's objects", objects(), before)
	wantExit(t, a.use().Run("status"), 0)

	b.use().Push("--confirm", "t", "absent")
	r.Push()
	r.Want(`SELECT COUNTIF(_waybill_deleted_at IS NULL) FROM absent`, "0")
	wantRefusals(t, a.use(), refusals)
}

func TestAnotherDatabasesTargetDoesNotHoldTheSlot(t *testing.T) {
	r := setUp(t, "", "", rig.OwnPostgres())
	a := firstDatabase(r, pairs("t"), "tables: [t]")
	b := otherDatabase(t, r, pairs("t", "own"), "defaults: {mode: cdc}\ntables: {t: {changelog: true}, own: }")
	a.use().Push()
	before := targetText(r, "t")
	applySetup(t, b.use())
	refusals := map[string]string{"t": "a different database", "t (changelog)": "waits for its table"}
	wantRefusals(t, r, refusals)
	r.Exec(`INSERT INTO own VALUES (3)`)
	written := r.Select(`SELECT pg_current_wal_flush_lsn()`).Lines()[0]
	wantRefusals(t, r, refusals)
	wantRows(t, "the slot has passed the insert", r.Select(`SELECT confirmed_flush_lsn >= '`+written+`' `+ownSlot).Lines(), []string{"t"})
	wantRows(t, "the other database's objects", append(targetText(r, "t"), targetText(r, "t__changelog")...), before)
}

func TestMovedDatabaseIsConfirmedByPattern(t *testing.T) {
	r := setUp(t, "", "", rig.OwnPostgres())
	firstDatabase(r, pairs("t", "u"), "tables: [t, u]").use().Push()
	namesake(t, r, pairs("t", "u")+`INSERT INTO t VALUES (3)`, "tables: [t, u]").use()
	wantRefusals(t, r, map[string]string{"t": "a different database", "u": "a different database"})
	wantExit(t, r.Run("push", "--confirm", "other.*"), 2, "matches no table of the config")
	r.Push("--confirm", "public.*")
	wantValues(t, r, "TABLE t", "t")
	wantIdlePush(t, r)
}

func TestConfirmByPatternLetsNoExcludedValueOut(t *testing.T) {
	r := setUp(t, pairs("t")+`CREATE VIEW v AS TABLE t`, "tables: {t: {exclude: a}, v: }")
	failures := pushErrors(t, r, "--confirm", "public.*")
	if !strings.Contains(failures["v"], "if the values may leave the database") {
		t.Errorf("want v to be held: %v", failures)
	}
}

func TestNamesakeNeverTakesATargetForItsOwn(t *testing.T) {
	r := withSixtyMarked(t)
	a := firstDatabase(r, "SELECT", "tables: [t]")
	r.Query("DROP TABLE t")
	r.Exec("INSERT INTO t VALUES (101)")
	pushTwice(r)
	before := targetText(r, "t")

	const refusal = "belongs to a different database"
	b := namesake(t, r, pairs("t"), "")
	for _, b.config = range []string{"tables: [t]", "tables: [public.*]"} {
		b.use()
		for _, command := range []string{"push --confirm", "status", "status t", "retry", "retry --acknowledge", "retry --acknowledge t"} {
			wantExit(t, r.Run(strings.Fields(command)...), 1, refusal)
		}
		wantExit(t, r.Run("dbt", "--out", t.TempDir()), 1, refusal)
		wantExit(t, r.Run("report", "--out", "-"), 0, refusal)
		wantExit(t, r.Run("status", "--prometheus"), 0, `t",target="",state="failed"} 1`)
	}
	mustSucceed(t, b.server.Stop())
	for _, command := range []string{"status", "retry --acknowledge", "dbt --out " + t.TempDir()} {
		wantExit(t, r.Run(strings.Fields(command)...), 1, "cannot tell whether the target is this source's")
	}
	wantRows(t, "the other database's objects", targetText(r, "t"), before)
	wantExit(t, a.use().Run("status"), 1, "rows lost")

	mustSucceed(t, b.server.Restart(t.Context()))
	b.use().Push("--confirm", "t")
	wantExit(t, a.use().Run("status"), 1, refusal)
}

func TestStatusShowsAPatternsRefusedTable(t *testing.T) {
	r := setUp(t, "", "")
	firstDatabase(r, pairs("t", "theirs"), "tables: [public.*]").use().Push()
	otherDatabase(t, r, pairs("t", "own"), "tables: [public.*]").use()
	wantRefusals(t, r, map[string]string{"t": "a different database"})
	status := r.Run("status")
	wantExit(t, status, 1, "public.t: the target t belongs to a different database")
	if strings.Contains(status.Stdout, "theirs") {
		t.Errorf("status speaks of the other database's table: %s", status)
	}
	wantExit(t, r.Run("status", "own"), 0)
}

func TestCopyOfTheFilesIsAnotherSource(t *testing.T) {
	r := setUp(t, "", "", rig.OwnPostgres())
	production := firstDatabase(r, pairs("t"), "tables: [public.*]")
	clone, err := r.Postgres.Copy(t.Context())
	mustSucceed(t, err)
	t.Cleanup(func() { mustSucceed(t, clone.Close()) })
	r.Exec(pairs("newer"))
	production.use().Push()
	r.Postgres = clone
	r.Session = r.Connect()
	staging := firstDatabase(r, `DELETE FROM t`, production.config)

	refusals := map[string]string{"t": "may be a copy"}
	wantRefusals(t, staging.use(), refusals)
	for _, command := range []string{"push --confirm", "status", "check", "audit"} {
		wantExit(t, r.Run(strings.Fields(command)...), 1, "may be a copy")
	}
	r.Delete(batch.HeartbeatName("t"))
	wantRefusals(t, r, refusals)
	r.Want(`SELECT COUNTIF(_waybill_deleted_at IS NULL) FROM t`, "2")

	mustSucceed(t, production.server.Stop(), production.server.Restart(t.Context()))
	production.use().Push()
	staging.use().Push("--confirm", "t")
	r.Want(`SELECT COUNTIF(_waybill_deleted_at IS NULL) FROM t`, "0")
	wantIdlePush(t, r)
	wantRefusals(t, production.use(), refusals)
}

func TestSlotKeepsTheChangesWhileANewAddressAwaitsAPerson(t *testing.T) {
	const config = "tables: {t: {mode: cdc, changelog: true}}"
	r := captured(t, pairs("t"), config, rig.OwnPostgres())
	r.Exec(`INSERT INTO t VALUES (3); DELETE FROM t WHERE id = 3`)
	mustSucceed(t, r.Postgres.Stop(), r.Postgres.Restart(t.Context()))
	r.Source = strings.Replace(r.Source, "127.0.0.1", "localhost", 1)
	r.Config(config)
	wantRefusals(t, r, map[string]string{"t": "may be a copy", "t (changelog)": "may be a copy"})
	r.Push("--confirm", "t")
	r.Want("SELECT operation FROM t__changelog ORDER BY position", "insert", "delete")
	wantIdlePush(t, r)
}

func TestOneDatabaseIsReadThroughItsStandbyAndItself(t *testing.T) {
	s := startReplica(t)
	r := s.r
	r.Push()
	for _, server := range []*postgres.Server{r.Postgres, s.Server, r.Postgres} {
		s.readFrom(server)
		wantExit(t, r.Run("status"), 0)
		wantIdlePush(t, r)
	}
}

func TestLossIsAcknowledgedAfterItsTableHasLeftTheConfig(t *testing.T) {
	r := withSixtyMarked(t)
	r.Query("DROP TABLE t")
	r.Exec("INSERT INTO t VALUES (101)")
	pushTwice(r)
	a := firstDatabase(r, pairs("u"), "tables: [u]")
	otherDatabase(t, r, pairs("own"), "tables: [own]").use()
	wantExit(t, r.Run("retry", "--acknowledge", "t"), 1, "a different database")
	wantExit(t, a.use().Run("retry", "--acknowledge", "unheard_of"), 2)
	wantExit(t, r.Run("retry", "--acknowledge", "public.t"), 0, "acknowledged")
	wantExit(t, r.Run("retry", "--acknowledge", "t"), 0, "nothing to acknowledge")
}

func TestHistoriesAndChangelogsShareNoNameWithATable(t *testing.T) {
	r := captured(t, pairs("a", "b", "c", "d", "a__history", "b__history", "c__changelog", "d__changelog"), `tables:
  a: {mode: snapshot, history: true}
  b__history:
  c: {mode: cdc, changelog: true}
  d: {mode: cdc}
  d__changelog:`, rig.OwnPostgres())
	r.Push()
	r.Config("tables: {a__history: , b: {mode: snapshot, history: true}, c__changelog: , d: {mode: cdc, changelog: true}}")
	applySetup(t, r)
	before := shippedObjects(r)
	wantRefusals(t, r, map[string]string{
		"a__history":    "holds the history of the target a",
		"b":             "would hold this table's history",
		"c__changelog":  "holds the changelog of the target c",
		"d (changelog)": "would hold this table's changelog",
	})
	wantExit(t, r.Run("push", "--full", "--confirm", "a__history", "b", "c__changelog"), 1, "`target:`")
	isOfD := func(name string) bool { return strings.HasPrefix(name, batch.TablesPrefix+"d/") }
	wantRows(t, "the shipped objects", slices.DeleteFunc(shippedObjects(r), isOfD), slices.DeleteFunc(before, isOfD))
}

func TestWaitCallsALandedTableVerifiedWhileAnotherIsLocked(t *testing.T) {
	r := captured(t, bothPlain, captureBoth)
	r.Exec(writeBoth)
	migration := r.Connect()
	migration.Exec("BEGIN; LOCK TABLE b")
	push := r.Start("push", "--wait")
	r.Until("the other table's row", func() bool { return len(r.Query("SELECT id FROM a")) == 1 })
	r.Settle()
	migration.Exec("COMMIT")
	result := push.Wait()
	wantExit(t, result, 0)
	if strings.Count(result.Stdout, "verified") != 3 {
		t.Errorf("want both tables and the changelog verified: %s", result)
	}
}

func TestBareConfirmForAnotherTableTakesNoTargetOver(t *testing.T) {
	r := setUp(t, "", "", rig.OwnPostgres())
	firstDatabase(r, pairs("t"), "tables: [t]").use().Push()
	before := targetText(r, "t")
	namesake(t, r, pairs("t", "own"), "tables: [t, own]").use().Push("own")
	r.Exec(`DROP TABLE own`)
	failures := pushErrors(t, r, "--confirm")
	if len(failures) != 1 || !strings.Contains(failures["t"], "a different database") {
		t.Errorf("want t alone to be refused: %v", failures)
	}
	wantRows(t, "the other database's objects", targetText(r, "t"), before)
}

func TestUnreachableSourceIsRecordedInItsOwnHeartbeatsAlone(t *testing.T) {
	r := setUp(t, "", "", rig.OwnPostgres())
	a := firstDatabase(r, pairs("mine"), "tables: [public.*]")
	b := otherDatabase(t, r, pairs("theirs", "older"), "tables: [public.*]")
	b.use().Push()
	dropFromHeartbeat(t, r, "older", "source")
	a.use().Push("mine")
	if err := r.Postgres.Stop(); err != nil {
		t.Fatal(err)
	}
	wantExit(t, r.Run("push"), 1)
	for target, recorded := range map[string]bool{"mine": true, "theirs": false, "older": false} {
		cause := document[batch.Heartbeat](t, r, batch.HeartbeatName(target)).Error
		if (cause != "") != recorded {
			t.Errorf("the heartbeat of %s has the error %q", target, cause)
		}
	}
}

func TestFollowRecordsAnUnreachableSource(t *testing.T) {
	r := captured(t, pairs("t"), "tables: {t: {mode: cdc}}", rig.OwnPostgres())
	beat := func() batch.Heartbeat { return document[batch.Heartbeat](t, r, batch.HeartbeatName("t")) }
	pushed := beat().At
	follow := r.Start("push", "--follow")
	r.Until("a round has ended", func() bool { return beat().At.After(pushed) })
	if err := r.Postgres.Stop(); err != nil {
		t.Fatal(err)
	}
	r.Until("two runs have failed", func() bool { return strings.Count(follow.Stderr(), "run failed") >= 2 })
	wantExit(t, r.Run("status"), 1, "connect to PostgreSQL")

	if err := r.Postgres.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.Until("the error is gone", func() bool { return beat().Error == "" })
	wantExit(t, follow.Stop(syscall.SIGTERM), 0)
}

func TestDamageInAnUnrelatedTargetStopsNoTable(t *testing.T) {
	r := setUp(t, "CREATE SCHEMA s;"+pairs("s.t", "a", "b"), "tables: [a, b]")
	r.Push()
	r.Write(batch.ProgressName("a"), []byte("{"))
	r.Write(batch.HeartbeatName("b"), []byte(`{"version": 99}`))
	r.Config("tables: {s.*: {exclude: n}}")
	r.Push()
	wantValues(t, r, "SELECT id, a FROM s.t", "s__t")
	for _, command := range []string{"check", "audit", "status"} {
		wantExit(t, r.Run(command), 0)
	}
}

func TestAuditFailsATableThatNeverLanded(t *testing.T) {
	r := setUp(t, pairs("refused", "landed")+`UPDATE refused SET a = 'x'`, "tables: {refused: {key: a}, landed: }")
	wantExit(t, r.Run("audit", "landed"), 1, "never landed", "it has not been pushed")
	cause := pushErrors(t, r)["refused"]
	wantExit(t, r.Run("audit"), 1, "never landed", "its last push failed: "+cause)
	wantExit(t, r.Run("audit", "landed"), 0)
}
