// Package projection works out which of a PostgreSQL table's columns are copied, under which
// names and by which SQL. A column that it leaves out is in no query.
package projection

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Projection is what is copied of one table, as one snapshot has it.
type Projection struct {
	selection.Entry
	Relation pg.Relation
	// From is the SQL of the relation, and Filter of the condition on its rows.
	From, Filter string
	// Fields are the shipped columns, in the order of Shape's.
	Fields []Field
	// Shape has no partitioning yet, since that depends on the rows.
	Shape schema.Table
	// KeyProven says that an index keeps the key unique and never NULL.
	KeyProven bool
	Origin    batch.Origin
	// Slices are conditions by which a table of very many partitions is read. See pg.Snapshot.Slices.
	Slices []string
	// formerKey holds the ids of the columns that the last batch had for its key.
	formerKey []string
	// partitionBy is the shipped name of the `partition_by:` column.
	partitionBy string
}

// Select describes an entry in a snapshot. Last is the table's last batch, or nil.
func Select(ctx context.Context, s *pg.Snapshot, e selection.Entry, last *batch.Manifest) (*Projection, error) {
	p := &Projection{Entry: e, Filter: "true"}
	var previous batch.Origin
	if last != nil {
		previous = last.Origin
		for _, name := range last.Table.Key {
			p.formerKey = append(p.formerKey, last.Table.Columns[last.Table.Index(name)].ID)
		}
	}
	if err := p.usePath(ctx, s); err != nil {
		return nil, err
	}
	if err := p.describe(ctx, s); err != nil {
		return nil, err
	}
	p.Origin = batch.Origin{
		Name:     e.Name,
		Mode:     string(e.Mode),
		System:   s.System,
		Database: s.Database,
		Timeline: s.Timeline,
		LSN:      s.LSN,
		Xmax:     s.Xmax,
		Started:  s.Started(),
		Relation: p.Relation.OID,
		HasUnfit: previous.HasUnfit,
	}
	candidates := identify(p.Relation, p.Origin, previous)
	for _, c := range e.Computed {
		computed, err := p.describeComputed(ctx, s, c)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, computed)
	}
	if err := p.choose(candidates); err != nil {
		return nil, err
	}
	if err := p.checkFollowable(); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context, *pg.Snapshot) error{p.checkNames, p.useClock, p.allowFunctions} {
		if err := step(ctx, s); err != nil {
			return nil, err
		}
	}
	p.Origin.Definition = p.definitionDigest()
	p.Origin.Layout = p.layoutDigest()
	return p, p.Shape.Validate()
}

// Field returns the shipped column with this name in BigQuery.
func (p *Projection) Field(name string) Field { return p.Fields[p.Shape.Index(name)] }

// Encoder returns a new encoder of the projection's records.
func (p *Projection) Encoder() *encode.Encoder {
	columns := make([]encode.Column, len(p.Fields))
	for i, f := range p.Fields {
		name := p.Shape.Columns[i].Name
		columns[i] = encode.Column{Name: name, Codec: f.Codec, Key: slices.Contains(p.Shape.Key, name)}
	}
	if p.Unfit == config.UnfitFail {
		return encode.NewEncoder(columns, encode.Refuse)
	}
	return encode.NewEncoder(columns, encode.KeepExact)
}
