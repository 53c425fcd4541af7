package loader

import (
	"context"
	"slices"
	"strings"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/columns"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/store"
)

// destination is a BigQuery table that follows the source's columns.
type destination struct {
	table  bqsql.Table
	wanted schema.Table
	// own are the columns that Waybill adds.
	own []schema.Column
}

func (t *table) finalTable() bqsql.Table { return t.Warehouse.Final(t.target) }

// destinations returns the tables that a batch writes, the final one first.
func (t *table) destinations(m batch.Manifest) []destination {
	all := []destination{{t.finalTable(), m.Table, columns.AddedToFinal}}
	if m.History != nil {
		dated := m.Table
		dated.Partition = &schema.Partition{Column: schema.ValidFromColumn, Unit: "MONTH"}
		dated.Cluster = []string{schema.ValidFromColumn}
		all = append(all, destination{t.historyTable(), dated, columns.AddedToHistory})
	}
	return all
}

// planColumns compares a destination with the first waiting batch.
func (t *table) planColumns(ctx context.Context, d destination, waiting queue) (columns.Change, error) {
	stored, err := t.Warehouse.Get(ctx, d.table)
	if err != nil {
		return columns.Change{}, failure.FromBigQuery(err)
	}
	isFinal := d.table.Name == t.target
	var actual columns.Actual
	if stored != nil {
		actual.Columns = stored.Columns
		actual.HasUnfit = isFinal && t.progress.Unfit > 0
		if stored.Partition != nil {
			actual.PartitionColumn = stored.Partition.Column
		}
	}
	change := columns.Plan(actual, t.progress.ColumnMaps[d.table.Name].Columns, d.wanted, waiting[0].Batch)
	if change.Missing != "" && isFinal && !waiting.acceptsTable() {
		if stored == nil {
			return change, failure.New(batch.Reload, "the final table was dropped")
		}
		return change, failure.New(batch.Reload, "column %q was dropped from the final table", change.Missing)
	}
	if change.Missing != "" && stored != nil {
		if err := t.noteDroppedColumn(ctx, d.table, change.Missing, waiting[0].Manifest); err != nil {
			return change, err
		}
	}
	if !change.Alters() {
		return change, nil
	}
	return change, t.updateTable(ctx, stored, beforeAlter(stored.Table, change))
}

// beforeAlter returns the definition that a table must have for a change's script to run.
func beforeAlter(ready warehouse.Table, change columns.Change) warehouse.Table {
	if slices.ContainsFunc(ready.Cluster, change.Touches) {
		// BigQuery alters no clustering column. The next step sets the clustering again.
		ready.Cluster = nil
	}
	if kept := change.KeptExact; kept != "" && ready.Column(kept) == nil {
		ready.TagsFrom = map[string]string{kept: schema.ExactColumn}
		ready.Columns = append(slices.Clone(ready.Columns), schema.Column{
			Name: kept, Type: schema.String, Description: schema.ExactColumn + " as it was when a column stopped being written.",
		})
	}
	return ready
}

// ensureTables readies every table that a batch writes.
func (t *table) ensureTables(ctx context.Context, m batch.Manifest) error {
	for _, d := range t.destinations(m) {
		if err := t.ensureTable(ctx, d); err != nil {
			return err
		}
	}
	return t.ensureLedger(ctx)
}

// ensureTable creates a destination, or gives it the columns, descriptions and clustering that it lacks.
func (t *table) ensureTable(ctx context.Context, d destination) error {
	stored, err := t.Warehouse.Get(ctx, d.table)
	if err != nil {
		return failure.FromBigQuery(err)
	}
	definition, columnMap := d.define(stored, t.progress.ColumnMaps[d.table.Name])
	if stored == nil {
		err = failure.FromBigQuery(t.Warehouse.Create(ctx, d.table, definition))
	} else {
		err = t.updateTable(ctx, stored, definition)
	}
	if err != nil {
		return err
	}
	// A table's row count can lag, so the progress must agree that it is empty.
	if stored == nil || (stored.Rows == 0 && t.progress.Rows == 0) {
		for i := range d.wanted.Columns {
			columnMap.Columns[i].Filled = true
		}
	}
	setColumnMap(&t.progress, d.table.Name, columnMap)
	return nil
}

// define returns the definition that a destination is to have, and its column map then.
// stored is nil if there is no table yet. What a user has set in it stays.
func (d destination) define(stored *warehouse.Stored, known batch.ColumnMap) (warehouse.Table, batch.ColumnMap) {
	known.Columns = slices.Clone(known.Columns)
	nameOf := func(name string) string {
		if i := d.wanted.Index(name); i >= 0 {
			return known.Columns[i].Name
		}
		return name
	}
	var want warehouse.Table
	if stored != nil {
		want = stored.Table
		want.Columns = slices.Clone(stored.Columns)
	} else if d.wanted.Partition != nil {
		want.Partition = new(*d.wanted.Partition)
		want.Partition.Column = nameOf(want.Partition.Column)
	}
	want.TagsFrom = map[string]string{}
	leftBehind := known.Columns[len(d.wanted.Columns):]
	for i, c := range d.wanted.Columns {
		mapped := &known.Columns[i]
		if want.Column(mapped.Name) == nil {
			want.TagsFrom[mapped.Name] = columns.Predecessor(leftBehind, *mapped)
			want.Columns = append(want.Columns, schema.Column{Name: mapped.Name, Type: mapped.Type})
		}
		followComment(&want.Column(mapped.Name).Description, &mapped.Description, c.Description)
	}
	for _, c := range d.own {
		if want.Column(c.Name) == nil {
			want.Columns = append(want.Columns, c)
		}
	}
	followComment(&want.Description, &known.Description, d.wanted.Description)
	var cluster []string
	for _, name := range d.wanted.Cluster {
		cluster = append(cluster, nameOf(name))
	}
	if len(want.Cluster) == 0 || !slices.Equal(cluster, known.Cluster) {
		want.Cluster = cluster
		known.Cluster = cluster
	}
	return want, known
}

// maxDescription is BigQuery's limit for a column.
const maxDescription = 1024

// followComment moves a description to the source's comment, unless a user has written their own.
func followComment(description, lastSet *string, comment string) {
	if len(comment) > maxDescription {
		comment = strings.ToValidUTF8(comment[:maxDescription], "")
	}
	if *description == "" || *description == *lastSet {
		*description = comment
	}
	*lastSet = comment
}

// updateTable changes a table only while this invocation's view of the progress is
// current, so that a slow one cannot undo what a later step has done.
func (t *table) updateTable(ctx context.Context, stored *warehouse.Stored, want warehouse.Table) error {
	if !stored.Differs(want) {
		return nil
	}
	if t.generation != store.Absent {
		current, err := t.Bucket.Stat(ctx, batch.ProgressName(t.target))
		if err != nil {
			return err
		}
		if current.Generation != t.generation {
			return store.ErrChanged
		}
	}
	return failure.FromBigQuery(t.Warehouse.Update(ctx, stored, want))
}

// comparableColumns returns the columns for which stored rows already hold the source's values.
func (t *table) comparableColumns(wanted schema.Table) []int {
	var found []int
	for i, mapped := range t.progress.ColumnMaps[t.target].Columns[:len(wanted.Columns)] {
		if mapped.Filled || mapped.CopyFrom != "" {
			found = append(found, i)
		}
	}
	return found
}

// matchesByKey reports whether stored rows can be found by the table's key.
func (t *table) matchesByKey(wanted schema.Table) bool {
	filled := t.comparableColumns(wanted)
	for _, name := range wanted.Key {
		if !slices.Contains(filled, wanted.Index(name)) {
			return false
		}
	}
	return len(wanted.Key) > 0
}

// columnNames returns what a destination calls each of a batch's columns.
func (t *table) columnNames(destination string, wanted schema.Table) []string {
	names := make([]string, len(wanted.Columns))
	for i := range names {
		names[i] = t.progress.ColumnMaps[destination].Columns[i].Name
	}
	return names
}
