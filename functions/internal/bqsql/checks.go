package bqsql

import (
	"fmt"
	"strings"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Check names one of the transaction's proofs.
type Check string

// The checks, as their errors name them.
const (
	CheckLedger Check = "ledger"
	CheckTable  Check = "table"
	CheckValues Check = "values"
	CheckWindow Check = "window"
)

var checks = []Check{CheckLedger, CheckTable, CheckValues, CheckWindow}

// BigQuery wraps an error's text in its own, so both ends are marked.
func (c Check) opening() string { return "<<" + string(c) + " check: " }

const closing = ">>"

// FailedCheck finds a check's verdict in a job's error message.
func FailedCheck(message string) (check Check, cause string, found bool) {
	for _, check := range checks {
		if _, rest, found := strings.Cut(message, check.opening()); found {
			cause, _, _ = strings.Cut(rest, closing)
			return check, string(check) + " check: " + cause, true
		}
	}
	return "", "", false
}

// raise formats an error whose text is made of SQL expressions.
func (c Check) raise(pieces ...string) string {
	return fmt.Sprintf("ERROR(CONCAT(%s, %s, %s))", String(c.opening()), strings.Join(pieces, ", "), String(closing))
}

func text(number string) string { return "CAST(" + number + " AS STRING)" }

// checkPredecessor proves that the table is as the last batch left it.
func (a Apply) checkPredecessor() string {
	l := a.Ledger
	return fmt.Sprintf(`SELECT CASE
  WHEN l.batch != %d THEN %s
  WHEN f.n != l.table_rows THEN %s
  ELSE 0 END
FROM (
  SELECT IFNULL(MAX(e.batch), 0) AS batch, IFNULL(MAX(e.table_rows), 0) AS table_rows
  FROM (SELECT b.batch, b.table_rows FROM %s) AS e) AS l
CROSS JOIN (SELECT COUNT(*) AS n FROM %s) AS f`,
		l.Predecessor,
		CheckLedger.raise(String("the ledger's last batch is "), text("l.batch"), String(", not "+number(l.Predecessor))),
		CheckTable.raise(String("the final table has "), text("f.n"), String(" rows, but the ledger records "), text("l.table_rows"),
			String(": it was dropped, restored or written to")),
		l.between(l.Predecessor, l.Entries[len(l.Entries)-1].Batch)+newestFirst, a.from())
}

// checkUnapplied keeps a batch that trusts no predecessor from running again, over later ones, if the progress has gone back.
func (a Apply) checkUnapplied() string {
	first := a.Ledger.Entries[0]
	return fmt.Sprintf("SELECT IF(COUNT(*) > 0, %s, 0)\nFROM %s AND b.manifest_id = %s",
		CheckLedger.raise(String("the ledger already has batch "+number(first.Batch))),
		a.Ledger.between(first.Batch, first.Batch), String(first.ManifestID))
}

// checkValues proves that each row written is in the table once, with the staged values.
func (a Apply) checkValues() string {
	staged := a.staged("c")
	stored := a.stored()
	return fmt.Sprintf(`SELECT IF(COUNT(*) > 0, %s, 0)
FROM (
  SELECT r.id
  FROM (
    SELECT c.id, c.version, c.gone, %s AS body, 1 AS weight FROM %s AS c WHERE c.id IS NOT NULL
    UNION ALL
    SELECT %s, %s, NOT (%s), %s, -1 FROM %s WHERE %s AND %[4]s > %[10]d) AS r
  GROUP BY r.id, r.version, r.gone, r.body
  HAVING SUM(r.weight) != 0) AS d`,
		CheckValues.raise(text("COUNT(DISTINCT d.id)"), String(" staged rows are not in their windows once with equal values")),
		staged.body(), a.changes(), stored.id, stored.version, live, stored.body(), a.from(), a.within(a.Written), a.FirstRow)
}

// checkWindows proves that each window's unmarked rows equal the source's in
// count and in sum of versions, and that no key is among them twice.
func (a Apply) checkWindows() string {
	spans := a.Verify.Spans()
	bounds := batch.Bounds(spans)
	rows := make([][]string, len(a.Verify))
	for i, w := range a.Verify {
		first, _ := w.Bins(bounds)
		rows[i] = []string{number(first), number(w.Rows), number(w.Versions)}
	}
	stored := a.stored()
	identity := own(schema.RowColumn)
	if len(a.Key) > 0 {
		identity = a.key(stored)
	}
	return fmt.Sprintf(`SELECT IF(COUNT(*) > 0, %s, 0)
FROM (
  SELECT w.n AS source_rows, w.versions AS source_versions,
    IFNULL(f.n, 0) AS n, IFNULL(f.distinct_keys, 0) AS distinct_keys, IFNULL(f.versions, 0) AS versions
  FROM %s AS w
  LEFT JOIN (
    SELECT r.bin, COUNT(*) AS n, COUNT(DISTINCT r.identity) AS distinct_keys, SUM(r.version) AS versions
    FROM (SELECT %s AS bin, %s AS identity, %s AS version FROM %s WHERE %s AND %s) AS r
    GROUP BY r.bin) AS f ON f.bin = w.bin) AS d
WHERE d.n != d.source_rows OR d.distinct_keys != d.n OR d.versions != d.source_versions`,
		CheckWindow.raise(String("in "), text("COUNT(*)"), String(" windows the source's count is "), text("SUM(d.source_rows)"),
			String(", but BigQuery would have "), text("SUM(d.n)"), String(" rows with "), text("SUM(d.distinct_keys)"),
			String(" keys"), "IF(COUNTIF(d.versions != d.source_versions) > 0, ' and other versions', '')"),
		inline([]string{"bin", "n", "versions"}, rows),
		bin(a.cursor(stored), a.Axis(), bounds), identity, stored.version, a.from(), live, a.within(spans))
}

// CountRows counts a table's rows, which BigQuery does without reading any.
func CountRows(t Table) string { return "SELECT COUNT(*) AS n FROM " + t.String() + " AS " + target }
