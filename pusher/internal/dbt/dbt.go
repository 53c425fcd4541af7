// Package dbt describes the final tables to dbt: as sources, and as base models over them.
//
// dbt reads YAML, then renders Jinja, then sends SQL. Text from the database is
// quoted for each of these in turn, so that it stays text.
package dbt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/store"
)

// Relation is a table in BigQuery.
type Relation struct {
	// Name is the one in BigQuery, and Target that under which the status view has its time.
	Name, Target string
	Description  string
	// Columns are those of the base model.
	Columns []schema.Column
	// Marks says that rows which have left the source stay in the table.
	Marks bool
	// Allowed is the lag that the table's settings permit. It is zero for a table that is not expected to move.
	Allowed time.Duration
}

// ErrNothingLoaded is a bucket none of whose tables is in BigQuery yet.
var ErrNothingLoaded = problem.New("no table is in BigQuery yet", "run `waybill push --wait` first")

// Read returns the relations of the tables that are in BigQuery, and the names of those that are not yet.
// Another database's target is in neither. It fails if any table cannot be read, since to leave one out would delete its model.
func Read(ctx context.Context, bucket *store.Bucket, tables []status.Table) (relations []Relation, absent []string, err error) {
	found := make([][]Relation, len(tables))
	failures := make([]error, len(tables))
	err = status.Each(ctx, len(tables), func(i int) {
		found[i], failures[i] = read(ctx, bucket, tables[i])
	})
	if err != nil {
		return nil, nil, err
	}
	var notes format.Notes
	for i, failure := range failures {
		if failure != nil {
			notes.Add(strconv.Quote(tables[i].Name), failure.Error()+"; see `waybill status`")
		}
	}
	lines := notes.Lines()
	if len(lines) > 0 {
		return nil, nil, errors.New(strings.Join(lines, "\n"))
	}
	var refusals []error
	for i, t := range tables {
		switch {
		case t.Refusal != nil:
			refusals = append(refusals, t.Refusal)
		case found[i] == nil:
			absent = append(absent, t.Name)
		}
	}
	relations = slices.Concat(found...)
	if len(relations) == 0 {
		return nil, nil, errors.Join(append(refusals, ErrNothingLoaded)...)
	}
	return relations, absent, nil
}

func read(ctx context.Context, bucket *store.Bucket, t status.Table) ([]Relation, error) {
	if t.Unsure() {
		return nil, t.Refusal
	}
	if t.Unreadable != nil || t.Progress.Ledgered == 0 {
		return nil, t.Unreadable
	}
	// A waiting batch may have columns that BigQuery lacks so far, or lack some that it has.
	m, err := t.Manifest(ctx, bucket, t.Progress.Ledgered)
	if err != nil {
		return nil, err
	}
	if t.Last > m.Batch {
		newest, err := t.Manifest(ctx, bucket, t.Last)
		if err != nil && !errors.Is(err, store.ErrInvalid) && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if err == nil {
			takeDescriptions(&m.Table, newest.Table)
		}
	}
	return relationsOf(t, m)
}

func takeDescriptions(t *schema.Table, newer schema.Table) {
	descriptions := map[string]string{}
	for _, c := range newer.Columns {
		descriptions[c.ID] = c.Description
	}
	t.Description = newer.Description
	for i, c := range t.Columns {
		if description, remains := descriptions[c.ID]; remains {
			t.Columns[i].Description = description
		}
	}
}

// datedBy are the columns without which a table of dated copies could not be read.
var datedBy = []schema.Column{
	{Name: schema.Reserved + "valid_from", Type: schema.Date, Description: "The first UTC day for which this copy stands."},
	{Name: schema.Reserved + "valid_to", Type: schema.Date, Description: "The day of the next copy. NULL on the newest."},
}

func relationsOf(t status.Table, m batch.Manifest) ([]Relation, error) {
	final := Relation{Name: t.Target, Target: t.Target, Description: m.Table.Description, Marks: true}
	if t.Condition != batch.Paused {
		final.Allowed = batch.Promise + t.Heartbeat.Slack.Duration()
	}
	var err error
	final.Columns, err = mappedColumns(m.Table, t.Progress.ColumnMaps[final.Name])
	if err != nil {
		return nil, err
	}
	dated := final
	dated.Name = t.Target + schema.HistorySuffix
	dated.Marks = false
	columnMap, exists := t.Progress.ColumnMaps[dated.Name]
	if m.History == nil || !exists {
		return []Relation{final}, nil
	}
	dated.Columns, err = mappedColumns(m.Table, columnMap)
	dated.Columns = append(dated.Columns, datedBy...)
	return []Relation{final, dated}, err
}

// mappedColumns returns the source's present columns under their names in BigQuery.
func mappedColumns(source schema.Table, columnMap batch.ColumnMap) ([]schema.Column, error) {
	byID := map[string]batch.MappedColumn{}
	for _, p := range columnMap.Columns {
		if !p.Mirror {
			byID[p.ID] = p
		}
	}
	var columns []schema.Column
	for _, c := range source.Columns {
		p, exists := byID[c.ID]
		if !exists || c.Name == schema.HashColumn {
			continue
		}
		if p.Name != c.Name && (p.Name == "" || schema.ColumnName(p.Name) != p.Name) {
			return nil, fmt.Errorf("its progress.json has the invalid column name %.80q", p.Name)
		}
		c.Name = p.Name
		c.Type = p.Type
		columns = append(columns, c)
	}
	if len(columns) == 0 {
		return nil, errors.New("its progress.json records none of its columns")
	}
	return columns, nil
}
