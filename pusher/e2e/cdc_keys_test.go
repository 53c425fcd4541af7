package e2e

import (
	"strings"
	"testing"

	"waybill.invalid/shared/sandbox/faults"
)

const (
	unprovenKey     = "CREATE TABLE t (id int, v text); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 'real'), (2, 'other')"
	insertDuplicate = "INSERT INTO t VALUES (1, 'duplicate')"
	deleteDuplicate = "DELETE FROM t WHERE v = 'duplicate'"
)

func TestCDCDuplicateThatGoesLeavesTheRealRow(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		stops    bool
	}{
		"within the stream":               {"", false},
		"while stopped":                   {"", true},
		"deletes applied":                 {"deletes: apply", false},
		"inserts only, within the stream": {"inserts_only: true", false},
		"inserts only, while stopped":     {"inserts_only: true", true},
	} {
		t.Run(name, func(t *testing.T) {
			// So large a table is not counted in every run.
			r := captured(t, unprovenKey, "recheck_all_below: 1\ntables: {t: {mode: cdc, key: [id], "+c.settings+"}}")
			r.Exec(insertDuplicate)
			if c.stops {
				wantExit(t, r.Run("push", "--wait"), 1, "must be unique")
				r.Want(allRowsOfT, "1|real|true", "2|other|true")
			}
			r.Exec(deleteDuplicate)
			r.Push()
			wantSame(t, r, "t", "id, v")
			wantStreamed(t, r, "t")
			r.Want("SELECT COUNT(*) FROM t WHERE v = 'real'", "1")
		})
	}
}

func TestCDCRowThatOutlastsItsKeysFirstRow(t *testing.T) {
	r := captured(t, unprovenKey, "recheck_all_below: 1\ntables: {t: {mode: cdc, key: [id]}}")
	r.Exec("INSERT INTO t VALUES (1, 'successor')")
	r.Exec("DELETE FROM t WHERE v = 'real'")
	r.Push()
	r.Want(allRowsOfT, "1|real|false", "1|successor|true", "2|other|true")
	if counted := manifest(t, r, "t", batches(r, "t")).SourceRows; counted != 2 {
		t.Errorf("the batch counts %d rows, want 2", counted)
	}
}

func TestCDCUpdateThatBorrowsAKey(t *testing.T) {
	r := captured(t, `CREATE TABLE t (id int, v text, day date); ALTER TABLE t REPLICA IDENTITY FULL;
		INSERT INTO t VALUES (1, 'real', '2020-01-01'), (2, 'other', '2024-01-01')`, "recheck_all_below: 1\ntables: {t: {mode: cdc, key: [id], cursor: day}}")
	r.Exec("UPDATE t SET id = 1 WHERE v = 'other'")
	r.Exec("UPDATE t SET id = 2 WHERE v = 'other'")
	r.Push()
	wantSame(t, r, "t", "id, v, day")
	wantStreamed(t, r, "t")
}

func TestCDCInsertsOnlyIgnoresUpdatesUnderAnUnprovenKey(t *testing.T) {
	r := captured(t, unprovenKey, "tables: {t: {mode: cdc, key: [id], inserts_only: true}}")
	r.Exec("INSERT INTO t VALUES (3, 'inserted')")
	r.Exec("UPDATE t SET v = 'updated'")
	r.Push()
	r.Want(allRowsOfT, "1|real|true", "2|other|true", "3|inserted|true")
}

func TestCDCInsertsOnlyFindsAKeyThatChangesDuringTheFirstLoad(t *testing.T) {
	r := setUp(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 300)",
		"batch_rows: 100\ntables: {t: {mode: cdc, inserts_only: true}}")
	applySetup(t, r)
	r.Inject(faults.Rule{Service: faults.Storage, Method: "POST", Match: "manifest.json", Skip: 1, Effect: faults.Refuse, Status: 403, Times: faults.Always})
	wantExit(t, r.Run("push"), 1)
	r.Heal()
	r.Exec("UPDATE t SET id = 1005 WHERE id = 5")
	r.Push()
	wantSame(t, r, "t", "id")
}

func TestCDCTableThatIsDroppedAlertsAndStopsNoSetup(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY)",
		"tables: {t: {mode: cdc, changelog: true}, other: {mode: cdc}}")
	r.Exec("INSERT INTO t VALUES (1)")
	r.Exec("DROP TABLE t")
	wantExit(t, r.Run("push"), 1, "its changes since the last push would be lost")
	r.Push("--confirm", "t")
	r.Until("the alert", func() bool { return strings.Contains(r.FunctionLog(), "capture_gap") })
	wantExit(t, r.Run("cdc", "setup"), 0)
	wantExit(t, r.Run("check"), 0)
}
