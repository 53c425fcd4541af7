package e2e

import "testing"

// New rows are compared with the marked ones, which reads their partition. The rows are wide, so that this shows in the bill.
func TestDryRunForetellsAnAppendBesideMarkedRows(t *testing.T) {
	const insert = `INSERT INTO t SELECT i, md5(i::text) || repeat('x', 3000) FROM generate_series`
	r := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, note text); `+insert+`(1, 30000) AS i`, `tables: [t]`)
	r.Push()
	r.Exec(`DELETE FROM t WHERE id = 1`)
	r.Push()
	r.Exec(insert + `(30001, 30100) AS i`)
	before := storedProgress(t, r).BytesBilled
	planned := onlyResult(t, r.Run("push", "--dry-run", "--json"))
	r.Push()
	billed := storedProgress(t, r).BytesBilled - before
	ratio := float64(planned.Billed) / float64(billed)
	t.Logf("the estimate is %.2f of %d MiB billed", ratio, billed>>20)
	if ratio < 0.67 || ratio > 1.5 {
		t.Error("want the estimate within half of the bill")
	}
}
