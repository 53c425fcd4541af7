package e2e

import (
	"encoding/json"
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

func TestBareConfirmFollowsAMovedDatabase(t *testing.T) {
	r := setUp(t, "", "", rig.OwnPostgres())
	firstDatabase(r, pairs("t", "u"), "tables: [t, u]").use().Push()
	namesake(t, r, pairs("t", "u")+`INSERT INTO t VALUES (3)`, "tables: [t, u]").use()
	wantRefusals(t, r, map[string]string{"t": "a different database", "u": "a different database"})
	r.Push("--confirm")
	wantValues(t, r, "TABLE t", "t")
	wantIdlePush(t, r)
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
	r.Until("two rounds have failed", func() bool { return strings.Count(follow.Stderr(), "round failed") >= 2 })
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
