package e2e

import "testing"

func TestCDCBothZerosAreOneKey(t *testing.T) {
	r := captured(t, "CREATE TABLE t (id float8 PRIMARY KEY, n int); INSERT INTO t VALUES ('-0', 1), (1, 1)", captureT)
	for _, zero := range []string{"0", "-0"} {
		r.Exec("UPDATE t SET id = '" + zero + "', n = n + 1 WHERE id = 0")
		r.Push()
		wantStreamed(t, r, "t")
	}
	r.Want("SELECT n, _waybill_deleted_at IS NULL FROM t WHERE id = 0", "3|true")
}
