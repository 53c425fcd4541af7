package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/rig"
)

const (
	hundredRows = `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT g, 'confidential ' || g FROM generate_series(1, 100) AS g`
	purgeSixty  = `DELETE FROM t WHERE id <= 60`
)

// withSixtyMarked starts with 40 rows that the source has, and 60 that only BigQuery has.
func withSixtyMarked(t *testing.T) *rig.Rig {
	t.Helper()
	r := setUp(t, hundredRows, "tables: [t]")
	r.Push()
	r.Exec(purgeSixty)
	r.Push()
	r.Settle()
	return r
}

// pushTwice lets one batch meet the damage, and the next repair it.
func pushTwice(r *rig.Rig) {
	r.Run("push", "--wait")
	r.Push()
	r.Settle()
}

// restoreTime returns the time at which the command in status copies the table.
func restoreTime(t *testing.T, r *rig.Rig, table string) time.Time {
	t.Helper()
	status := r.Run("status")
	command := fmt.Sprintf("`bq cp '%s:%s.%s@(\\d+)' '%[1]s:%[4]s.%[3]s_at_\\d+'`", r.Env.ID, r.Env.Dataset, table, r.Env.StagingDataset)
	match := regexp.MustCompile(command).FindStringSubmatch(status.Stdout)
	if match == nil {
		t.Fatalf("want %s: %s", command, status)
	}
	millis, err := strconv.ParseInt(match[1], 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return time.UnixMilli(millis)
}

// wantAlertUntilAcknowledged checks that status and each sweep tell of one loss, until a person accepts it.
func wantAlertUntilAcknowledged(t *testing.T, r *rig.Rig, cause string) {
	t.Helper()
	wantExit(t, r.Run("status"), 1, "rows lost", cause, "bq cp", "--acknowledge")
	wantSweepAlerts(t, r, "rows_lost", cause)
	wantExit(t, r.Run("retry", "--acknowledge"), 0, "acknowledged")
	r.Push()
	wantSweepAlerts(t, r, "rows_lost")
	wantExit(t, r.Run("status"), 0)
}

func wantNoLoss(t *testing.T, r *rig.Rig) {
	t.Helper()
	r.Sweep()
	wantExit(t, r.Run("status"), 0)
	if alerts := functionEvents(t, r, "rows_lost"); len(alerts) > 0 {
		t.Errorf("want no alert: %+v", alerts)
	}
}

func TestDroppedMarkedRowsAlertEverywhere(t *testing.T) {
	const cause = "t has lost 60 rows in BigQuery"
	r := withSixtyMarked(t)
	written := r.Table("t").LastModifiedTime
	dropped := time.Now()
	r.Query(`DROP TABLE t`)
	r.Exec(`INSERT INTO t VALUES (101, 'new')`)
	pushTwice(r)
	wantSame(t, r, "t", "id, v")
	if alerts := functionEvents(t, r, "rows_lost"); len(alerts) != 1 {
		t.Errorf("want one alert from the loader: %+v", alerts)
	}

	r.Exec(`INSERT INTO t VALUES (102, 'later')`)
	r.Push()
	if at := restoreTime(t, r, "t"); !at.After(written) || at.After(dropped) {
		t.Errorf("the command copies the table at %s, but it was whole from %s to %s", at, written, dropped)
	}
	wantExit(t, r.Run("status", "--json"), 1, `"lost_rows": 60`, cause, "bq cp")
	wantExit(t, r.Run("status", "--prometheus"), 0,
		`waybill_table_lost_rows{table="public.t",target="t"} 60`, `waybill_table_bad{table="public.t",target="t"} 1`)
	wantExit(t, r.Run("report", "--out", "-"), 0, cause, "<code>bq cp")
	wantAlertUntilAcknowledged(t, r, cause)

	// An acknowledgement does not cover the next loss, which counts only its own rows.
	r.Exec(`DELETE FROM t WHERE id > 100`)
	r.Push()
	r.Query(`DROP TABLE t`)
	r.Push("--full")
	wantAlertUntilAcknowledged(t, r, "t has lost 2 rows")
}

func TestEveryRepairTellsOfRemovedMarkedRows(t *testing.T) {
	t.Parallel()
	sweepAndPush := func(r *rig.Rig) {
		r.Sweep()
		r.Push()
	}
	full := func(r *rig.Rig) { r.Push("--full") }
	audit := func(r *rig.Rig) { r.Run("audit", "--repair") }
	for name, c := range map[string]struct {
		damage string
		repair func(*rig.Rig)
		cause  string
	}{
		"dropped":         {`DROP TABLE t`, sweepAndPush, "lost 60 rows"},
		"emptied":         {`DELETE FROM t WHERE TRUE`, sweepAndPush, "lost 60 rows"},
		"some deleted":    {`DELETE FROM t WHERE id <= 7`, sweepAndPush, "lost 7 rows"},
		"before an audit": {`DELETE FROM t WHERE id IN (1, 2, 99)`, audit, "lost 2 rows"},
		"as many added":   {`DELETE FROM t WHERE id = 1; INSERT INTO t (id) VALUES (500)`, full, "lost 1 row "},
		"a column":        {`ALTER TABLE t DROP COLUMN v`, full, `column "v" was dropped from t, with its values in 60 rows`},
	} {
		t.Run(name, func(t *testing.T) {
			r := withSixtyMarked(t)
			r.Query(c.damage)
			c.repair(r)
			wantSame(t, r, "t", "id, v")
			wantAlertUntilAcknowledged(t, r, c.cause)
		})
	}
}

// A pusher that is down must not use up the days of time travel.
func TestSweepTellsOfRemovedRowsBeforeAnyPush(t *testing.T) {
	r := withSixtyMarked(t)
	r.Query(`DROP TABLE t`)
	r.Sweep()
	wantExit(t, r.Run("status"), 1, "the final table was dropped", "lost 60 rows", "bq cp")
}

// The rows were never marked: they left the source between the last batch and the reload.
func TestRowsPurgedAroundADropAlert(t *testing.T) {
	t.Parallel()
	const refill = `; INSERT INTO t SELECT g, 'new' FROM generate_series(101, 200) AS g`
	for name, c := range map[string]struct{ config, change, cause string }{
		"one batch":    {"tables: [t]", purgeSixty, "at least 60 rows"},
		"many batches": {"batch_rows: 10\ntables: [t]", purgeSixty, "at least 60 rows"},
		"refilled":     {"tables: [t]", purgeSixty + refill, "some may have left the source"},
		"cdc":          {"tables: {t: {mode: cdc}}", purgeSixty, "at least 60 rows"},
		"inserts only": {"tables: {t: {mode: cdc, inserts_only: true}}", purgeSixty, "at least 60 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, hundredRows, c.config)
			if strings.Contains(c.config, "cdc") {
				applySetup(t, r)
			}
			r.Push()
			r.Query(`DROP TABLE t`)
			r.Sweep()
			r.Exec(c.change)
			r.Push()
			wantAlertUntilAcknowledged(t, r, c.cause)
		})
	}
}

func TestDamageThatTheSourceMakesGoodRaisesNoLoss(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, before, damage, change string }{
		"dropped, and grown":   {"", "SELECT", `DROP TABLE t`, `INSERT INTO t VALUES (101, 'new')`},
		"dropped, and updated": {"", "SELECT", `DROP TABLE t`, `UPDATE t SET v = 'new' WHERE id < 5`},
		"after a mixed batch":  {"", `UPDATE t SET v = 'new' WHERE id = 1; INSERT INTO t VALUES (101, 'new')`, `DROP TABLE t`, "SELECT"},
		"cdc":                  {"mode: cdc", "SELECT", `DROP TABLE t`, `UPDATE t SET v = 'new' WHERE id < 5; INSERT INTO t VALUES (101, 'new')`},
		"deletes are applied":  {"deletes: apply", purgeSixty, `DROP TABLE t`, `DELETE FROM t WHERE id = 99`},
		"unmarked rows":        {"", purgeSixty, `DELETE FROM t WHERE id > 90`, `INSERT INTO t VALUES (101, 'new')`},
		"only the marks":       {"", purgeSixty, `UPDATE t SET _waybill_deleted_at = NULL WHERE TRUE`, "SELECT"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, hundredRows, "tables: {t: {"+c.settings+"}}")
			if strings.Contains(c.settings, "cdc") {
				applySetup(t, r)
			}
			r.Push()
			r.Exec(c.before)
			r.Push()
			r.Query(c.damage)
			r.Exec(c.change)
			pushTwice(r)
			r.Push("--full")
			wantSame(t, r, "t", "id, v")
			wantNoLoss(t, r)
		})
	}
}

func TestDroppedChangelogAlerts(t *testing.T) {
	r := captured(t, hundredRows, "tables: {t: {mode: cdc, changelog: true}}")
	r.Exec(`UPDATE t SET v = 'new' WHERE id <= 3`)
	r.Push()
	r.Query(`DROP TABLE t__changelog`)
	r.Exec(`UPDATE t SET v = 'newer' WHERE id <= 10`)
	pushTwice(r)
	restoreTime(t, r, "t__changelog")
	wantAlertUntilAcknowledged(t, r, "t__changelog has lost 3 rows")
}

const datedView = `CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 1), (2, 2); CREATE VIEW v AS TABLE t`

const withHistory = `tables: {v: {mode: snapshot, history: true}}`

// withTwoPastCopies starts with two dated copies of two rows each.
func withTwoPastCopies(t *testing.T) *rig.Rig {
	t.Helper()
	r := setUp(t, datedView, withHistory, rig.HoldEvents())
	pushOn(t, r, 2)
	r.Exec(`UPDATE t SET n = n + 10`)
	pushOn(t, r, 3)
	r.Release()
	r.Settle()
	return r
}

func TestRemovedHistoryAlerts(t *testing.T) {
	t.Parallel()
	change := func(r *rig.Rig) { r.Exec(`UPDATE t SET n = n + 10`) }
	for name, c := range map[string]struct {
		damage string
		then   func(*rig.Rig)
		cause  string
	}{
		"dropped before a change": {`DROP TABLE v__history`, change, "v__history has lost 4 rows"},
		"dropped while idle":      {`DROP TABLE v__history`, (*rig.Rig).Sweep, "v__history has lost 4 rows"},
		"one day":                 {`DELETE FROM v__history WHERE n < 10`, change, "v__history has lost 2 rows"},
		"a column":                {`ALTER TABLE v__history DROP COLUMN n`, change, "its values in 4 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			r := withTwoPastCopies(t)
			r.Query(c.damage)
			c.then(r)
			r.Push()
			r.Want(`SELECT COUNT(*) FROM v__history WHERE _waybill_valid_to IS NULL`, "2")
			restoreTime(t, r, "v__history")
			wantAlertUntilAcknowledged(t, r, c.cause)
		})
	}
}

func TestHistoryOfTodayAloneHealsWithNoLoss(t *testing.T) {
	r := setUp(t, datedView, withHistory)
	r.Push()
	r.Query(`DROP TABLE v__history`)
	r.Sweep()
	r.Push()
	r.Want(`SELECT COUNT(*) FROM v__history`, "2")
	wantNoLoss(t, r)
}

func TestHistoryThatIsTurnedOffMayBeDropped(t *testing.T) {
	r := withTwoPastCopies(t)
	r.Config(`tables: {v: {mode: snapshot}}`)
	r.Push()
	r.Sweep()
	r.Query(`DROP TABLE v__history`)
	wantNoLoss(t, r)
}

// editProgress changes the fields of a table's stored progress.
func editProgress(t *testing.T, r *rig.Rig, target string, edit func(map[string]json.RawMessage)) {
	t.Helper()
	fields := document[map[string]json.RawMessage](t, r, batch.ProgressName(target))
	edit(fields)
	r.Write(batch.ProgressName(target), marshalled(t, fields))
}

func TestIdleTableIsRestoredFromWithinTimeTravel(t *testing.T) {
	r := withSixtyMarked(t)
	editProgress(t, r, "t", func(fields map[string]json.RawMessage) {
		fields["intact_at"] = marshalled(t, time.Now().AddDate(0, -1, 0))
	})
	r.Sweep()
	dropped := time.Now()
	r.Query(`DROP TABLE t`)
	r.Sweep()
	if age := dropped.Sub(restoreTime(t, r, "t")); age < 0 || age > time.Hour {
		t.Errorf("the command copies the table as it was %s before the drop", age)
	}
}

// An earlier release stored neither the time at which a table was intact, nor a count of its history.
func TestLossIsToldFromAnOlderProgress(t *testing.T) {
	t.Parallel()
	older := func(fields map[string]json.RawMessage) {
		delete(fields, "intact_at")
		delete(fields, "history")
	}
	t.Run("marked rows", func(t *testing.T) {
		r := withSixtyMarked(t)
		editProgress(t, r, "t", older)
		written := r.Table("t").LastModifiedTime
		r.Query(`DROP TABLE t`)
		r.Push("--full")
		if at := restoreTime(t, r, "t"); !at.After(written) {
			t.Errorf("the command copies the table at %s, before its last batch at %s", at, written)
		}
	})
	t.Run("history", func(t *testing.T) {
		r := withTwoPastCopies(t)
		editProgress(t, r, "v", older)
		r.Sweep()
		r.Query(`DROP TABLE v__history`)
		r.Sweep()
		wantExit(t, r.Run("status"), 1, "v__history has lost 4 rows")
	})
}
