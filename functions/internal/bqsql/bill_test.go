package bqsql

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/bill"
	"waybill.invalid/shared/schema"
)

// A statement that comes to read another table must say so in package bill, or `push --dry-run` would be wrong.
func TestStatementsReadTheTablesThatArePriced(t *testing.T) {
	table := schema.Table{Key: []string{"id"}, Columns: []schema.Column{{Name: "id", Type: schema.Int64}}}
	a := applyTo(table, batch.Windows{{Span: batch.Everything(table)[0]}})
	final := a.Final.String() + " AS "
	mentions := map[bill.Input]string{
		bill.StagingTable: a.Staging.String() + " AS ",
		bill.TypedRows:    " staged AS s",
		bill.PlanTable:    " plan AS p",
		bill.Ledger:       a.Ledger.Table.String() + " AS ",
		bill.FinalName:    final,
		bill.FinalBefore:  final,
		bill.FinalAfter:   final,
		bill.FinalKeys:    final,
	}
	for _, onlyInserts := range []bool{true, false} {
		a.OnlyInserts = onlyInserts
		for _, query := range bill.Transaction(onlyInserts) {
			sql := strings.Join(a.sql(query.Statement), ";")
			if query.Statement == bill.AppendToLedger {
				// It also counts the final table, which the estimate leaves out.
				sql = strings.ReplaceAll(sql, CountRows(a.Final), "")
			}
			var priced []string
			for _, input := range query.Reads {
				priced = append(priced, mentions[input])
			}
			for mention := range maps.Values(mentions) {
				if strings.Contains(sql, mention) != slices.Contains(priced, mention) {
					t.Errorf("%s, with OnlyInserts %t: the SQL and the bill disagree on %q", query.Statement, onlyInserts, mention)
				}
			}
		}
	}
}
