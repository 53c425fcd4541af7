package bqsql

import (
	"fmt"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// LedgerTable is the table in which each transaction records its batches. It
// is only ever appended to, so that tables do not cancel each other's transactions.
const LedgerTable = schema.Reserved + "batches"

// LedgerColumns are the ledger's columns, in the order in which they are written.
var LedgerColumns = []schema.Column{
	{Name: "target", Type: schema.String, Description: "The final table."},
	{Name: "lineage", Type: schema.String, Description: "Shared by one bucket's batches for the table."},
	{Name: "batch", Type: schema.Int64},
	{Name: "manifest_id", Type: schema.String},
	{Name: "replaced_by", Type: schema.Int64, Description: "Set where the batch failed, and only its intact parts were loaded."},
	{Name: "source_rows", Type: schema.Int64, Description: "The source's count over the batch's windows."},
	{Name: "shipped_rows", Type: schema.Int64},
	{Name: "table_rows", Type: schema.Int64, Description: "The final table's rows after the transaction, marked ones too."},
	{Name: "marked_rows", Type: schema.Int64},
	{Name: "taken_at", Type: schema.Timestamp},
	{Name: "verified_through", Type: schema.Timestamp, Description: "Every commit before this time is in the table."},
	{Name: "applied_at", Type: schema.Timestamp},
	{Name: "step", Type: schema.String, Description: "Starts the IDs of the jobs that applied the batch."},
}

// Ledger is one table's rows in the ledger, and what a transaction adds to them.
type Ledger struct {
	Table           Table
	Target, Lineage string

	Step string
	// Predecessor is the last batch recorded so far, and Marked its count of marked rows.
	Predecessor, Marked int64
	// AcceptTable trusts neither.
	AcceptTable bool
	Entries     []batch.Receipt
	// Unmarked is how many unmarked rows the transaction leaves. It is nil if the stamps do not tell.
	Unmarked *int64
}

func (l Ledger) between(first, last int64) string {
	return fmt.Sprintf("%s AS b WHERE b.target = %s AND b.lineage = %s AND b.batch >= %d AND b.batch <= %d",
		l.Table, String(l.Target), String(l.Lineage), first, last)
}

// newestFirst goes by time, since a bucket that was restored uses batch numbers again.
const newestFirst = " ORDER BY b.applied_at DESC, b.batch DESC LIMIT 1"

// Newest finds the last recorded batch from first to last.
func (l Ledger) Newest(first, last int64) string {
	return `SELECT b.batch, b.manifest_id, b.replaced_by, b.source_rows, b.shipped_rows, b.table_rows, b.marked_rows,
  b.taken_at, b.applied_at
FROM ` + l.between(first, last) + newestFirst
}

func micros(t time.Time) string {
	if t.IsZero() {
		return "0"
	}
	return number(t.UnixMicro())
}

func (a Apply) appendToLedger() string {
	l := a.Ledger
	rows := make([][]string, len(l.Entries))
	for i, e := range l.Entries {
		rows[i] = []string{number(e.Batch), String(e.ManifestID), number(e.ReplacedBy),
			number(e.SourceRows), number(e.ShippedRows), micros(e.TakenAt), micros(e.Through)}
	}
	// Counting the marks would read every partition, so the count is carried forward where it can be.
	marked := number(l.Marked)
	switch {
	case l.AcceptTable || a.DropMarked:
		marked = fmt.Sprintf("(SELECT COUNTIF(NOT (%s)) FROM %s)", live, a.from())
	case a.Deletes == batch.Mark && !a.OnlyInserts:
		marked += " + (SELECT COUNTIF(p.gone) - COUNTIF(p.was_marked) FROM plan AS p)"
		if l.Unmarked != nil {
			// A row whose mark someone has cleared is marked again, and must not count twice.
			marked = fmt.Sprintf("LEAST(%s, (%s) - %d)", marked, CountRows(a.Final), *l.Unmarked)
		}
	}
	return fmt.Sprintf(`INSERT INTO %s (%s)
SELECT %s, %s, e.batch, e.manifest_id, NULLIF(e.replaced_by, 0), e.source_rows, e.shipped_rows,
  (%s), %s,
  TIMESTAMP_MICROS(e.taken), TIMESTAMP_MICROS(NULLIF(e.through, 0)), CURRENT_TIMESTAMP(), %s
FROM %s AS e`,
		l.Table, list(LedgerColumns, ", ", func(c schema.Column) string { return c.Name }),
		String(l.Target), String(l.Lineage), CountRows(a.Final), marked, String(l.Step),
		inline([]string{"batch", "manifest_id", "replaced_by", "source_rows", "shipped_rows", "taken", "through"}, rows))
}
