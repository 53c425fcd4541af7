package e2e

import "testing"

func TestMarksThatWereClearedAreCountedOnce(t *testing.T) {
	for _, mode := range []string{"cdc", "incremental"} {
		t.Run(mode, func(t *testing.T) {
			r := setUp(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 100)", "tables: {t: {mode: "+mode+"}}")
			if mode == "cdc" {
				applySetup(t, r)
			}
			r.Push()
			r.Exec("DELETE FROM t WHERE id <= 60")
			r.Push()
			r.Query("UPDATE t SET _waybill_deleted_at = NULL WHERE id <= 10")
			r.Exec("DELETE FROM t WHERE id = 61")
			// This batch may fail its count, and the next push then mends the table.
			r.Run("push", "--wait")
			r.Settle()
			r.Push()
			r.Want("SELECT COUNTIF(_waybill_deleted_at IS NOT NULL) FROM t", "61")
			r.Want("SELECT marked_rows FROM _waybill_batches ORDER BY batch DESC LIMIT 1", "61")
			wantExit(t, r.Run("audit"), 0)
		})
	}
}
