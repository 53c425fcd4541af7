package warehouse

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/shared/schema"
)

// Table is a table's definition.
type Table struct {
	Description string
	Columns     []schema.Column
	Partition   *schema.Partition
	Cluster     []string
	Expires     time.Time
	// TagsFrom names, for a column that is added, the stored column whose policy tags it takes.
	TagsFrom map[string]string
}

// Stored is a table that exists.
type Stored struct {
	Table
	Rows     int64
	name     bqsql.Table
	metadata *bigquery.TableMetadata
}

// The API has older names for three types.
var apiNames = map[schema.Type]bigquery.FieldType{
	schema.Bool: bigquery.BooleanFieldType, schema.Int64: bigquery.IntegerFieldType, schema.Float64: bigquery.FloatFieldType,
}

func toField(c schema.Column) *bigquery.FieldSchema {
	element, repeated := c.Type.Element()
	name, renamed := apiNames[element]
	if !renamed {
		name = bigquery.FieldType(element)
	}
	return &bigquery.FieldSchema{Name: c.Name, Type: name, Repeated: repeated, Description: c.Description}
}

func fromField(f *bigquery.FieldSchema) schema.Column {
	t := schema.Type(f.Type)
	for own, name := range apiNames {
		if name == f.Type {
			t = own
		}
	}
	if f.Repeated {
		t = schema.ArrayOf(t)
	}
	return schema.Column{Name: f.Name, Type: t, Description: f.Description}
}

// Get returns a table, or nil if there is none.
func (w *Warehouse) Get(ctx context.Context, name bqsql.Table) (*Stored, error) {
	metadata, err := call(ctx, func(ctx context.Context) (*bigquery.TableMetadata, error) { return w.handle(name).Metadata(ctx) })
	if hasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("look up table %s: %w", name.Name, err)
	}
	t := &Stored{Rows: int64(metadata.NumRows), name: name, metadata: metadata}
	t.Description = metadata.Description
	for _, f := range metadata.Schema {
		t.Columns = append(t.Columns, fromField(f))
	}
	if p := metadata.TimePartitioning; p != nil {
		t.Partition = &schema.Partition{Column: p.Field}
	}
	if p := metadata.RangePartitioning; p != nil {
		t.Partition = &schema.Partition{Column: p.Field}
	}
	if metadata.Clustering != nil {
		t.Cluster = metadata.Clustering.Fields
	}
	return t, nil
}

// Create makes a table unless it exists.
func (w *Warehouse) Create(ctx context.Context, name bqsql.Table, t Table) error {
	metadata := &bigquery.TableMetadata{Description: t.Description, ExpirationTime: t.Expires}
	for _, c := range t.Columns {
		metadata.Schema = append(metadata.Schema, toField(c))
	}
	p := t.Partition
	switch {
	case p == nil:
	case p.Unit != "":
		metadata.TimePartitioning = &bigquery.TimePartitioning{Field: p.Column, Type: bigquery.TimePartitioningType(p.Unit)}
	default:
		metadata.RangePartitioning = &bigquery.RangePartitioning{
			Field: p.Column, Range: &bigquery.RangePartitioningRange{Start: p.Start, End: p.End, Interval: p.Interval},
		}
	}
	if len(t.Cluster) > 0 {
		metadata.Clustering = &bigquery.Clustering{Fields: t.Cluster}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := w.handle(name).Create(ctx, metadata); err != nil && !exists(err) {
		return fmt.Errorf("create table %s: %w", name.Name, err)
	}
	return nil
}

// Differs reports whether Update would change the table.
func (s *Stored) Differs(t Table) bool {
	return t.Description != s.Description || !slices.Equal(t.Columns, s.Columns) || !slices.Equal(t.Cluster, s.Cluster)
}

// Column returns the named column, which BigQuery finds in any letter case, or nil.
func (t Table) Column(name string) *schema.Column {
	if i := slices.IndexFunc(t.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// Update sets descriptions and clustering, and adds the columns that t has
// after the stored ones. All else, such as policy tags, stays. It fails if the
// table has changed since it was read.
func (w *Warehouse) Update(ctx context.Context, s *Stored, t Table) error {
	var update bigquery.TableMetadataToUpdate
	if t.Description != s.Description {
		update.Description = t.Description
	}
	if !slices.Equal(t.Cluster, s.Cluster) {
		update.Clustering = &bigquery.Clustering{Fields: t.Cluster}
	}
	for i, c := range t.Columns {
		field := toField(c)
		if i < len(s.metadata.Schema) {
			*field = *s.metadata.Schema[i]
			field.Description = c.Description
		} else {
			field.PolicyTags = s.policyTags(t.TagsFrom[c.Name])
		}
		update.Schema = append(update.Schema, field)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := w.handle(s.name).Update(ctx, update, s.metadata.ETag); err != nil {
		return fmt.Errorf("update table %s: %w", s.name.Name, err)
	}
	return nil
}

func (s *Stored) policyTags(column string) *bigquery.PolicyTagList {
	for _, field := range s.metadata.Schema {
		if strings.EqualFold(field.Name, column) {
			return field.PolicyTags
		}
	}
	return nil
}

// Drop deletes a table if it exists.
func (w *Warehouse) Drop(ctx context.Context, name bqsql.Table) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := w.handle(name).Delete(ctx); err != nil && !hasStatus(err, http.StatusNotFound) {
		return fmt.Errorf("drop table %s: %w", name.Name, err)
	}
	return nil
}
