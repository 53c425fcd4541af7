package e2e

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

func TestAuditTellsUnpushedChangesFromDamage(t *testing.T) {
	// Other tests' transactions would hold the horizon back, and with it which keys can be named.
	r := setUp(t, auditKinds, auditKindsConfig, rig.OwnPostgres())
	wantAudit(t, runAudit(t, r, 1)["keyed"], "failed")
	late := r.Connect()
	late.Exec("BEGIN; INSERT INTO keyed VALUES (0, 'secret', 0)")
	r.Push()
	late.Exec("COMMIT")
	r.Exec(`INSERT INTO named VALUES ('k50', 50, 'secret', 0)`)
	for _, table := range []string{"keyed", "keyless", "under"} {
		r.Exec("INSERT INTO " + table + " VALUES (50, 'secret', 0); UPDATE " + table + " SET note = 'secret' WHERE id = 20; DELETE FROM " + table + " WHERE id = 21")
	}
	results := runAudit(t, r, 0)
	for table, changes := range map[string]int64{"keyed": 4, "named": 1, "keyless": 4} {
		if wantAudit(t, results[table], "not pushed yet"); results[table].Unpushed != changes {
			t.Fatalf("want %d changes: %+v", changes, results[table])
		}
	}
	wantAudit(t, results["viewed"], "not judged")
	wantAuditNote(t, results["viewed"], "the snapshot has changed")

	for _, table := range auditTables {
		r.Query("UPDATE " + table + " SET amount = -1 WHERE id = 5")
		plantCopy(r, table, 9, map[string]string{"named": "code = 'k9x', "}[table]+"id = 21")
	}
	r.Query("DELETE FROM keyed WHERE id IN (3, 21)")
	results = runAudit(t, r, 1)
	// Row 21 was never marked, so BigQuery was its only copy. Only the stamp shows that it is lost.
	wantAudit(t, results["keyed"], "differs: 2 missing id=3, 1 different id=5")
	wantAudit(t, results["named"], `differs: 1 extra code="k9x", 1 different code="k5"`)
	wantAudit(t, results["keyless"], "differs: 1 missing, 2 extra")
	wantAudit(t, results["viewed"], "differs: 1 doubled id=21")
}

func TestAuditSeesPastUnpushedSchemaChanges(t *testing.T) {
	r := setUp(t, auditKinds, auditKindsConfig)
	r.Push()
	r.Exec("ALTER TABLE keyed ADD COLUMN added int DEFAULT 7; ALTER TABLE named RENAME note TO remark")
	r.Config(`tables: {public.keyed: {}, public.named: {}, public.keyless: {where: "id > 10"}}`)
	results := runAudit(t, r, 0)
	wantAudit(t, results["keyed"], "not judged")
	wantAudit(t, results["named"], "equal")
	wantAudit(t, results["keyless"], "not judged")
	runAudit(t, r, 1, "public.keyed", "--before", "10")

	r.Query("UPDATE keyed SET note = '' WHERE id = 5; UPDATE named SET note = '' WHERE id = 5; DELETE FROM keyless WHERE id = 5")
	results = runAudit(t, r, 1)
	wantAudit(t, results["keyed"], "differs: 1 different id=5")
	wantAudit(t, results["named"], `differs: 1 different code="k5"`)
	wantAudit(t, results["keyless"], "differs: 1 missing")
}

func TestAuditLooksBehindAFailedBatch(t *testing.T) {
	r := setUp(t, auditKinds, "tables: {public.keyed: {}}", rig.OwnPostgres())
	r.Push()
	r.Query("DELETE FROM keyed WHERE id = 3")
	r.Exec("INSERT INTO keyed VALUES (41, 'secret', 0)")
	wantExit(t, r.Run("push", "--wait"), 1, "table check")
	result := runAudit(t, r, 0, "--repair")["keyed"]
	wantAudit(t, result, "repaired: 1 missing id=3")
	wantAuditNote(t, result, "batch 2 is ERROR")
	wantSame(t, r, "keyed", "id, note")
}

func TestAuditIsRelativeToTheAppliedBatch(t *testing.T) {
	r := setUp(t, auditKinds, "tables: {public.keyed: {merge_every: 1h}}")
	r.Push()
	r.Exec("UPDATE keyed SET note = 'secret' WHERE id = 1")
	wantExit(t, r.Run("push"), 0, "shipped")
	wantAudit(t, runAudit(t, r, 0)["keyed"], "not pushed yet")
	runAudit(t, r, 1, "--before", "10")
}

func TestAuditOvertakenByAPushComparesAgain(t *testing.T) {
	r := setUp(t, auditKinds, "tables: {public.keyed: {}}")
	r.Push()
	r.Settle()
	r.Hold()
	running := r.Start("audit")
	r.Until("the audit is asked", func() bool { return len(r.List(batch.AuditsPrefix("keyed"))) > 0 })
	r.Exec("DELETE FROM keyed WHERE id = 1; UPDATE keyed SET note = 'new' WHERE id = 2; INSERT INTO keyed VALUES (0, 'new', 0)")
	wantExit(t, r.Run("push"), 0, "shipped")
	r.Deliver(batch.Ref{Target: "keyed", Batch: 2}.Manifest())
	r.Until("the batch is applied", func() bool { return document[batch.Progress](t, r, batch.ProgressName("keyed")).Applied == 2 })
	r.Release()
	wantExit(t, running.Wait(), 0, "equal")
}

func TestAuditSurvivesLostEventsAndFailedJobs(t *testing.T) {
	r := setUp(t, auditKinds, "tables: {public.keyed: {}}")
	r.Push()
	r.Settle()
	r.Drop()
	wantExit(t, r.Run("audit", "--timeout", "500ms"), 1, "no answer came in time")

	r.Query("DELETE FROM keyed WHERE id = 3")
	r.InjectJob(faults.JobRule{Match: "_compare", Times: 1, Reason: "backendError"})
	running := r.Start("audit", "--timeout", "20s")
	r.Until("the audit is asked", func() bool { return len(r.List(batch.AuditsPrefix("keyed"))) > 0 })
	r.Settle()
	r.Release()
	wantExit(t, running.Wait(), 1, "comparing again", "1 missing", "id=3")
}

func TestUnusableAuditIsAnsweredWithItsCause(t *testing.T) {
	r := setUp(t, auditKinds, "tables: {public.keyed: {}}")
	for id, c := range map[string]struct{ request, cause string }{
		"cut":   {`{"version": 1`, "not valid JSON"},
		"newer": {`{"version": 99}`, "upgrade the functions"},
		"early": {`{"version": 1, "id": "early", "lineage": "a", "target": "keyed", "batch": 1,
			"schema": {"columns": [{"id": "1", "name": "id", "type": "INT64"}]},
			"windows": [{"from": "-9223372036854775808", "to": "9223372036854775807"}]}`, "batch 1 is not applied"},
	} {
		ref := batch.AuditRef{Target: "keyed", ID: id}
		r.Write(ref.Request(), []byte(c.request))
		r.Settle()
		if answer := document[batch.Answer](t, r, ref.Answer()); !strings.Contains(answer.Error, c.cause) {
			t.Errorf("%s: answer %+v, want it to say %q", id, answer, c.cause)
		}
	}
}

const auditPayments = `CREATE TABLE payments (id int PRIMARY KEY, created_at timestamptz, note text);
INSERT INTO payments SELECT i, '2026-01-01Z'::timestamptz + i * interval '1 day', 'secret' FROM generate_series(1, 60) AS i;
INSERT INTO payments VALUES (0, NULL, 'secret')`

// manualsPurge returns the SQL of the purge script in the manual.
func manualsPurge(t *testing.T, cutoff string, horizon uint64) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/audit.md")
	mustSucceed(t, err)
	sql := regexp.MustCompile(`(?s)<<'SQL'\n(.*?)\nSQL\n`).FindSubmatch(page)[1]
	return strings.NewReplacer(":'cutoff'", "'"+cutoff+"'", ":'horizon'", "'"+strconv.FormatUint(horizon, 10)+"'").Replace(string(sql))
}

func TestPurgeTakesTheFrozenRowsOfAnOldServer(t *testing.T) {
	r := setUp(t, auditPayments, "tables: {public.payments: {cursor: created_at}}", rig.OwnPostgres())
	mustSucceed(t, r.Postgres.Age(t.Context(), 3<<30))
	r.Session = r.Connect()
	const cutoff = "2026-02-01T00:00:00Z"
	r.Push()
	horizon := runAudit(t, r, 0, "--before", cutoff)["payments"].Horizon
	r.Exec("UPDATE payments SET note = 'later' WHERE id = 4")
	r.Exec(manualsPurge(t, cutoff, horizon))
	wantRows(t, "rows left", r.Select("SELECT id FROM payments WHERE created_at < '"+cutoff+"'").Lines(), []string{"4"})
}

func TestPurgeAfterAuditLosesNoRow(t *testing.T) {
	r := setUp(t, auditPayments, "tables: {public.payments: {cursor: created_at}}", rig.OwnPostgres())
	const cutoff = "2026-02-01T00:00:00Z"
	runAudit(t, r, 1, "--before", cutoff)
	r.Push()
	r.Exec("UPDATE payments SET note = 'secret too' WHERE id IN (0, 31)")
	runAudit(t, r, 0, "--before", cutoff)
	for _, change := range []string{"UPDATE payments SET note = 'secret too' WHERE id = 30", "INSERT INTO payments VALUES (100, '-infinity')"} {
		r.Exec(change)
		result := runAudit(t, r, 1, "--before", cutoff)["payments"]
		if wantAuditNote(t, result, "not pushed yet: 1"); result.Horizon != 0 {
			t.Fatalf("a failed audit gives a horizon: %+v", result)
		}
		r.Push()
	}
	r.Query("UPDATE payments SET note = '' WHERE id = 2")
	runAudit(t, r, 1, "--before", cutoff)

	late := r.Connect()
	late.Exec("BEGIN; INSERT INTO payments VALUES (101, '2026-01-05Z', 'late')")
	horizon := runAudit(t, r, 0, "--before", cutoff, "--repair")["payments"].Horizon
	late.Exec("COMMIT; UPDATE payments SET note = 'later' WHERE id = 4")
	all := r.Select("SELECT id, note FROM payments").Lines()
	r.Exec(manualsPurge(t, cutoff, horizon))
	wantRows(t, "rows left", r.Select("SELECT id FROM payments WHERE created_at < '"+cutoff+"'").Lines(), []string{"4", "101"})
	r.Push()
	wantRows(t, "BigQuery", r.Query("SELECT id, note FROM payments").Lines(), all)
}

func TestAuditBeforeVouchesOnlyForWhatIsCopied(t *testing.T) {
	r := setUp(t, auditPayments+"; CREATE TABLE part AS TABLE payments; CREATE VIEW viewed AS TABLE payments",
		`tables: {public.payments: {cursor: created_at}, public.part: {cursor: id, where: "id != 20"}, public.viewed: {}}`)
	r.Push("public.part", "public.viewed")
	r.Push("public.payments", "--from", "2026-01-10", "--to", "2026-02-10")
	wantAudit(t, runAudit(t, r, 0, "public.payments")["payments"], "not pushed yet")
	wantAuditNote(t, runAudit(t, r, 1, "public.payments", "--before", "2026-01-05")["payments"], "not pushed yet: 3")
	runAudit(t, r, 0, "public.part", "--before", "20")
	wantAuditNote(t, runAudit(t, r, 1, "public.part", "--before", "21")["part"], "`where:` leaves out")

	wantExit(t, r.Run("audit", "public.viewed", "--before", "5"), 2, "needs a `cursor:`")
	wantExit(t, r.Run("audit", "public.part", "--before", "soon"), 2, "is an integer")
	wantExit(t, r.Run("audit", "--before", ""), 2, "--before is empty")
	wantExit(t, r.Run("audit", "--before", "5", "--quick"), 2, "leave out --quick")
}
