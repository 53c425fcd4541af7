package loader

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/layout"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/store"
)

// destination is a BigQuery table that follows the source's columns.
type destination struct {
	name   bqsql.Table
	wanted schema.Table
	// own are the columns that Waybill adds.
	own []schema.Column
}

var exactColumn = schema.Column{
	Name: schema.ExactColumn, Type: schema.String,
	Description: "JSON: the source's exact text for each value of this row that its column cannot hold.",
}

var finalColumns = []schema.Column{
	{Name: schema.DeletedAtColumn, Type: schema.Timestamp, Description: "When the row was found gone from the source. NULL while it is there."},
	exactColumn,
	{Name: schema.VersionColumn, Type: schema.Int64, Description: "The row's xmin in PostgreSQL."},
	{Name: schema.BatchColumn, Type: schema.Int64, Description: "The batch that last wrote the row's values."},
	{Name: schema.LoadedAtColumn, Type: schema.Timestamp, Description: "When that batch was merged."},
	{Name: schema.RowColumn, Type: schema.Int64, Description: "Tells the row from every other. It changes with each write."},
}

var historyColumns = slices.Concat(schema.ValidityColumns, []schema.Column{exactColumn})

// destinations returns the tables that a batch writes, the final one first.
func (t *table) destinations(m batch.Manifest) []destination {
	all := []destination{{t.Warehouse.Final(t.target), m.Table, finalColumns}}
	if m.History != nil {
		dated := m.Table
		dated.Partition, dated.Cluster = &schema.Partition{Column: schema.ValidFromColumn, Unit: "MONTH"}, []string{schema.ValidFromColumn}
		all = append(all, destination{t.historyTable(), dated, historyColumns})
	}
	return all
}

func (t *table) setLayout(name string, l batch.ColumnMap) {
	if t.progress.ColumnMaps == nil {
		t.progress.ColumnMaps = map[string]batch.ColumnMap{}
	}
	t.progress.ColumnMaps[name] = l
}

// planColumns compares a destination with the first waiting batch.
func (t *table) planColumns(ctx context.Context, d destination, waiting queue) (layout.Change, error) {
	stored, err := t.Warehouse.Get(ctx, d.name)
	if err != nil {
		return layout.Change{}, explain(err)
	}
	var actual layout.Actual
	if stored != nil {
		actual.Columns, actual.HasUnfit = stored.Columns, d.name.Name == t.target && t.progress.Unfit > 0
		if stored.Partition != nil {
			actual.Pinned = stored.Partition.Column
		}
	}
	change := layout.Plan(actual, t.progress.ColumnMaps[d.name.Name].Columns, d.wanted, waiting[0].Batch)
	if change.Missing != "" && d.name.Name == t.target && !waiting.rebases() {
		cause := fmt.Sprintf("column %q was dropped from the final table", change.Missing)
		if stored == nil {
			cause = "the final table was dropped"
		}
		return change, &fault{cause: cause, remedy: batch.Reload}
	}
	if change.Missing != "" && stored != nil {
		if err := t.noteDroppedColumn(ctx, d.name, change.Missing, waiting[0].Manifest); err != nil {
			return change, err
		}
	}
	if !change.Alters() {
		return change, nil
	}
	ready := stored.Table
	if slices.ContainsFunc(stored.Cluster, change.Touches) {
		// BigQuery alters no clustering column. The next step sets the clustering again.
		ready.Cluster = nil
	}
	if kept := change.KeptExact; kept != "" && ready.Column(kept) == nil {
		ready.TagsFrom = map[string]string{kept: schema.ExactColumn}
		ready.Columns = append(slices.Clone(ready.Columns), schema.Column{
			Name: kept, Type: schema.String, Description: schema.ExactColumn + " as it was when a column stopped being written.",
		})
	}
	return change, t.update(ctx, stored, ready)
}

// conform creates a destination, or gives it the columns, descriptions and
// clustering that it lacks. What a user has set there instead stays.
func (t *table) conform(ctx context.Context, d destination) error {
	known := t.progress.ColumnMaps[d.name.Name]
	known.Columns = slices.Clone(known.Columns)
	nameOf := func(name string) string {
		if i := d.wanted.Index(name); i >= 0 {
			return known.Columns[i].Name
		}
		return name
	}
	stored, err := t.Warehouse.Get(ctx, d.name)
	if err != nil {
		return explain(err)
	}
	var want warehouse.Table
	if stored != nil {
		want = stored.Table
		want.Columns = slices.Clone(stored.Columns)
	}
	want.TagsFrom = map[string]string{}
	for i, c := range d.wanted.Columns {
		placed := &known.Columns[i]
		if want.Column(placed.Name) == nil {
			want.TagsFrom[placed.Name] = layout.Predecessor(known.Columns[len(d.wanted.Columns):], *placed)
			want.Columns = append(want.Columns, schema.Column{Name: placed.Name, Type: placed.Type})
		}
		placed.Filled = placed.Filled || stored == nil || (stored.Rows == 0 && t.progress.Rows == 0)
		follow(&want.Column(placed.Name).Description, &placed.Description, c.Description)
	}
	for _, c := range d.own {
		if want.Column(c.Name) == nil {
			want.Columns = append(want.Columns, c)
		}
	}
	follow(&want.Description, &known.Description, d.wanted.Description)
	var cluster []string
	for _, name := range d.wanted.Cluster {
		cluster = append(cluster, nameOf(name))
	}
	if len(want.Cluster) == 0 || !slices.Equal(cluster, known.Cluster) {
		want.Cluster, known.Cluster = cluster, cluster
	}
	if stored != nil {
		err = t.update(ctx, stored, want)
	} else {
		if p := d.wanted.Partition; p != nil {
			want.Partition = new(*p)
			want.Partition.Column = nameOf(p.Column)
		}
		err = explain(t.Warehouse.Create(ctx, d.name, want))
	}
	if err == nil {
		t.setLayout(d.name.Name, known)
	}
	return err
}

// maxDescription is BigQuery's limit for a column.
const maxDescription = 1024

// follow moves a description to the source's comment, unless a user has written their own.
func follow(description, lastSet *string, comment string) {
	if len(comment) > maxDescription {
		comment = strings.ToValidUTF8(comment[:maxDescription], "")
	}
	if *description == "" || *description == *lastSet {
		*description = comment
	}
	*lastSet = comment
}

// update changes a table only while this invocation's view of the progress is
// current, so that a slow one cannot undo what a later step has done.
func (t *table) update(ctx context.Context, stored *warehouse.Stored, want warehouse.Table) error {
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
	return explain(t.Warehouse.Update(ctx, stored, want))
}

// comparable returns the columns for which stored rows already hold the source's values.
func (t *table) comparable(wanted schema.Table) []int {
	var columns []int
	for i, placed := range t.progress.ColumnMaps[t.target].Columns[:len(wanted.Columns)] {
		if placed.Filled || placed.CopyFrom != "" {
			columns = append(columns, i)
		}
	}
	return columns
}

func (t *table) matchesByKey(wanted schema.Table) bool {
	held := t.comparable(wanted)
	return len(wanted.Key) > 0 && !slices.ContainsFunc(wanted.Key, func(name string) bool { return !slices.Contains(held, wanted.Index(name)) })
}
