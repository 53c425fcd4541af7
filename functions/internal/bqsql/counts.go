package bqsql

import (
	"fmt"
	"slices"
	"time"

	"waybill.invalid/shared/schema"
)

func hasColumn(columns []schema.Column, name string) bool {
	return slices.ContainsFunc(columns, func(c schema.Column) bool { return c.Name == name })
}

// CountWritten counts the rows of a final table that Waybill has written, and the marked ones among them.
// A row that someone has inserted or copied has no id of its own. Someone may also have dropped either column.
func CountWritten(t Table, columns []schema.Column) string {
	rows := "COUNT(*)"
	marked := "0"
	if hasColumn(columns, schema.RowColumn) {
		rows = fmt.Sprintf("COUNT(DISTINCT %s)", own(schema.RowColumn))
		if hasColumn(columns, schema.DeletedAtColumn) {
			marked = fmt.Sprintf("COUNT(DISTINCT IF(%s, NULL, %s))", live, own(schema.RowColumn))
		}
	}
	return fmt.Sprintf("SELECT %s AS n, %s AS marked FROM %s AS %s", rows, marked, t, target)
}

// CountCopies counts a history table's rows, and those dated on the day of takenAt or later. It reads only the latter's partitions.
func CountCopies(t Table, columns []schema.Column, takenAt time.Time) string {
	recent := "TRUE"
	if hasColumn(columns, schema.ValidFromColumn) {
		recent = own(schema.ValidFromColumn) + " >= " + day(takenAt)
	}
	return fmt.Sprintf("SELECT (%s) AS n, (%[1]s WHERE %s) AS recent", CountRows(t), recent)
}

// Restore formats the command that copies a table, as it was at a time, to another.
// It is a copy because no query can read the past of a dropped table.
func Restore(from Table, at time.Time, to Table) string {
	// A table's name may hold spaces, but no quote.
	return fmt.Sprintf("bq cp '%s:%s.%s@%d' '%s:%s.%s'", from.Project, from.Dataset, from.Name, at.UnixMilli(), to.Project, to.Dataset, to.Name)
}
