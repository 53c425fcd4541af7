package bqsql

import (
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/bill"
	"waybill.invalid/shared/schema"
)

// Apply describes the transaction that merges one or more batches and proves the result.
type Apply struct {
	Shape
	Staging Table
	Ledger  Ledger
	Deletes batch.Deletes
	// Parts are those whose records are taken from Staging.
	Parts []batch.Part
	// FirstRow is above every row id in the table.
	FirstRow int64

	// Written is where the staged rows lie.
	Written []batch.Span
	// ExtraScanSpans is where else their keys may be stored.
	ExtraScanSpans []batch.Span
	Listings       []Listing
	NotInSketch    NotInSketch
	// Verify holds the windows whose stamps the result must equal.
	Verify batch.Windows

	// ByContent matches rows by the Comparable columns, for want of a key that stored rows have.
	ByContent  bool
	Comparable []int
	// OnlyInserts says that no staged row can match a stored one, so none is read or changed.
	OnlyInserts bool
	// MayReturn says that a staged row could equal a marked one.
	MayReturn bool
	// Refills says that some records are record.Refill.
	Refills bool
	// Unsent has columns if some records are record.Update.
	Unsent batch.Unsent

	// Spread says that the rows lie in more partitions than one statement may change.
	Spread bool

	// Repair and DropMarked are as in batch.Manifest.
	Repair, DropMarked bool
	Mirror             *Mirror
	Copies             []Copy
	History            *History
}

// Mirror is a partition column that is written from a column of another name or type.
type Mirror struct {
	Name   string
	Type   schema.Type
	Column int
}

// Copy starts a new column with the values of an old one.
type Copy struct {
	From   string
	Column int
}

// Script returns the transaction. Any failed check ends it with an error, which rolls it back.
func (a Apply) Script() string {
	statements := []string{"BEGIN TRANSACTION"}
	for _, query := range bill.Transaction(a.OnlyInserts) {
		statements = append(statements, a.sql(query.Statement)...)
	}
	statements = append(statements, "COMMIT TRANSACTION")
	return strings.Join(statements, ";\n\n") + ";\n"
}

// sql returns the SQL for one of the transaction's statements: none if this step has no need of it.
func (a Apply) sql(statement bill.Statement) []string {
	switch statement {
	case bill.CheckPredecessor:
		if a.Ledger.AcceptTable {
			return []string{a.checkUnapplied()}
		}
		return []string{a.checkPredecessor()}
	case bill.FixStoredRows:
		return a.fixStoredRows()
	case bill.Cast:
		return a.stage()
	case bill.Plan:
		return []string{a.plan()}
	case bill.Merge:
		return a.merges()
	case bill.CheckValues:
		return []string{a.checkValues()}
	case bill.CheckWindows:
		if len(a.Verify) == 0 {
			return nil
		}
		return []string{a.checkWindows()}
	case bill.CopyToHistory:
		if a.History == nil {
			return nil
		}
		return a.History.statements(a.Shape)
	case bill.AppendToLedger:
		return []string{a.appendToLedger()}
	default:
		panic("no SQL for the statement " + statement)
	}
}

func (a Apply) scanSpans() []batch.Span { return slices.Concat(a.Written, a.ExtraScanSpans) }

func (a Apply) fixStoredRows() []string {
	var statements []string
	if a.DropMarked {
		statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE NOT (%s)", a.from(), live))
	}
	for _, c := range a.Copies {
		name := Ident(a.Names[c.Column])
		statements = append(statements, fmt.Sprintf("UPDATE %s SET %s = CAST(%s.%s AS %s) WHERE %[3]s.%[2]s IS NULL",
			a.from(), name, target, Ident(c.From), a.Columns[c.Column].Type))
	}
	if a.Repair {
		// Rows that someone inserted or copied lack an id of their own. Negative ids are never staged.
		statements = append(statements, fmt.Sprintf(`UPDATE %[1]s SET %[2]s = -1 - (FARM_FINGERPRINT(GENERATE_UUID()) & %[3]d)
WHERE %[4]s AND IFNULL(%[5]s, 0) IN (
  SELECT IFNULL(%[5]s, 0) FROM %[1]s WHERE %[4]s GROUP BY %[5]s HAVING COUNT(*) > 1 OR COUNT(%[5]s) = 0)`,
			a.from(), schema.RowColumn, int64(1<<62-1), a.within(a.scanSpans()), own(schema.RowColumn)))
	}
	return statements
}

// changes is each row to write, mark or delete, with its staged values.
func (a Apply) changes() string {
	if a.OnlyInserts {
		return "(SELECT FALSE AS gone, s.* FROM staged AS s)"
	}
	return "(SELECT p.target, p.gone, s.* FROM plan AS p LEFT JOIN staged AS s ON s.id = p.source)"
}

// merges returns one MERGE or, under Spread, several that each change a share of the partitions.
func (a Apply) merges() []string {
	p := a.Partition
	if !a.Spread || p == nil || p.Unit == "" {
		return []string{a.merge(a.changes())}
	}
	// A prime, so that weekly or hourly rows fall evenly too.
	const shares = 11
	axis, _ := schema.AxisOf(a.TypeOf(p.Column))
	partitionValue := a.staged("c").values[a.Index(p.Column)]
	var statements []string
	for i := range shares {
		share := fmt.Sprintf("(SELECT c.* FROM %s AS c WHERE IFNULL(MOD(ABS(DIV(%s, %d)), %d), 0) = %d)",
			a.changes(), position(partitionValue, axis.Type), p.Width(axis), shares, i)
		statements = append(statements, a.merge(share))
	}
	return statements
}

func (a Apply) merge(changes string) string {
	const change = schema.Reserved + "m"
	staged := a.staged(change)
	names := []string{
		schema.RowColumn, schema.VersionColumn, schema.ExactColumn,
		schema.BatchColumn, schema.LoadedAtColumn, schema.DeletedAtColumn,
	}
	values := []string{
		staged.id, staged.version, staged.exact,
		change + ".batch", "CURRENT_TIMESTAMP()", "IF(" + change + ".gone, CURRENT_TIMESTAMP(), NULL)",
	}
	values = append(values, staged.values...)
	for _, name := range a.Names {
		names = append(names, Ident(name))
	}
	updates := slices.Clone(values)
	if m := a.Mirror; m != nil {
		names = append(names, Ident(m.Name))
		values = append(values, change+".mirror")
		update := change + ".mirror"
		if m.Type != a.Columns[m.Column].Type {
			update = fmt.Sprintf("IFNULL(%s.%s, %s)", target, Ident(m.Name), update)
		}
		updates = append(updates, update)
	}
	insert := fmt.Sprintf("INSERT (%s)\n  VALUES (%s)", strings.Join(names, ", "), strings.Join(values, ", "))
	head := fmt.Sprintf("MERGE INTO %s\nUSING %s AS %s\n", a.from(), changes, change)
	if a.OnlyInserts {
		// With no other clause, BigQuery does not bill for the partitions that change.
		return head + "ON FALSE\nWHEN NOT MATCHED THEN " + insert
	}
	for i, name := range names {
		updates[i] = name + " = " + updates[i]
	}
	leave := "UPDATE SET " + schema.DeletedAtColumn + " = CURRENT_TIMESTAMP()"
	if a.Deletes == batch.Apply {
		leave = "DELETE"
	}
	return head + fmt.Sprintf(`ON %s = %s.target AND %s
WHEN MATCHED AND %s IS NULL THEN %s
WHEN MATCHED THEN UPDATE SET %s
WHEN NOT MATCHED AND %[4]s IS NOT NULL THEN %[7]s`,
		own(schema.RowColumn), change, a.within(a.scanSpans()), staged.id, leave, strings.Join(updates, ", "), insert)
}
