package projection

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/schema"
)

// arrange chooses the key, the cursor and the clustering.
func (p *Projection) arrange(all candidates) error {
	if err := p.chooseKey(all); err != nil {
		return err
	}
	if p.Mode != config.Snapshot {
		if err := p.chooseCursor(all); err != nil {
			return err
		}
	}
	if p.PartitionBy.Column != "" {
		names, err := p.shippedNames(all, "partition_by", p.PartitionBy.Column)
		if err != nil {
			return err
		}
		p.partitionBy = strings.Join(names, "")
	}
	var err error
	p.Shape.Cluster, err = p.shippedNames(all, "cluster_by", p.ClusterBy...)
	if p.ClusterBy == nil {
		for _, name := range p.Shape.Key {
			if p.Shape.TypeOf(name).Clusterable() && len(p.Shape.Cluster) < schema.MaxClusterColumns {
				p.Shape.Cluster = append(p.Shape.Cluster, name)
			}
		}
	}
	return err
}

func (p *Projection) chooseKey(all candidates) error {
	keys := p.uniqueKeys(all)
	declared, err := p.shippedNames(all, "key", p.Key...)
	p.Shape.Key = declared
	if declared == nil && len(keys) > 0 && (p.Key == nil || len(p.Key) > 0) {
		// A key stays while it is valid, whatever becomes of the indexes: another would have the table shipped again.
		p.Shape.Key = keys[max(0, slices.IndexFunc(keys, p.wasKey))]
	}
	for _, name := range p.Shape.Key {
		t := p.Shape.TypeOf(name)
		_, isArray := t.Element()
		if isArray || t == schema.JSON || t == schema.Geography {
			return problem.New(
				fmt.Sprintf("types: column %q is in the key, and BigQuery's %s may alter values or make two alike",
					p.Field(name).Source.Name, t),
				"take it out of `types:`, or choose another `key:`")
		}
	}
	nullable := slices.ContainsFunc(p.Shape.Key, func(name string) bool { return !p.Field(name).Source.NotNull })
	outsideKey := func(name string) bool { return !slices.Contains(p.Shape.Key, name) }
	indexed := slices.ContainsFunc(keys, func(key []string) bool { return !slices.ContainsFunc(key, outsideKey) })
	p.KeyProven = indexed && !nullable && !p.Inherited()
	return err
}

// uniqueKeys returns the shipped names of each unique index whose columns are all shipped and NOT NULL.
func (p *Projection) uniqueKeys(all candidates) [][]string {
	var keys [][]string
	for _, index := range p.Relation.Unique {
		var names []string
		for _, c := range index {
			i := slices.IndexFunc(all, func(other *candidate) bool { return other.Source.Number == c })
			if i >= 0 && all[i].Source.NotNull && all[i].shipped != "" {
				names = append(names, all[i].shipped)
			}
		}
		if len(names) == len(index) {
			keys = append(keys, names)
		}
	}
	return keys
}

func (p *Projection) wasKey(names []string) bool {
	return slices.EqualFunc(names, p.formerKey, func(name, id string) bool { return p.Shape.Columns[p.Shape.Index(name)].ID == id })
}

// Inherited reports whether other tables inherit from this one. Its indexes do not cover their rows.
func (p *Projection) Inherited() bool {
	return p.Relation.Partitions != "" && p.Listed.Kind != catalog.Partitioned
}

func (p *Projection) chooseCursor(all candidates) error {
	t := &p.Shape
	if p.Cursor != "" {
		names, err := p.shippedNames(all, "cursor", p.Cursor)
		if err != nil {
			return err
		}
		t.Cursor = strings.Join(names, "")
		if t.Cursor != "" && !p.Field(t.Cursor).BoundsWindows() {
			return problem.New(
				fmt.Sprintf("cursor: %q is %s here and %s in BigQuery", p.Cursor, p.Field(t.Cursor).Source.Type.Name, t.TypeOf(t.Cursor)),
				"choose an integer, date, timestamp or uuid column, or leave `cursor:` out")
		}
	}
	if t.Cursor != "" || len(t.Key) == 0 {
		return nil
	}
	if p.Field(t.Key[0]).BoundsWindows() {
		t.Cursor = t.Key[0]
		return nil
	}
	return p.addHashCursor()
}

// addHashCursor adds a hash of the key as the last field, and makes that the cursor.
func (p *Projection) addHashCursor() error {
	t := &p.Shape
	integer := pg.Type{PGType: encode.PGType{OID: pgtype.Int8OID, Name: "int8", Typmod: -1}}
	codec, err := encode.For(integer.PGType, "")
	p.Fields = append(p.Fields, Field{
		Source: pg.Column{Name: schema.HashColumn, Type: integer, NotNull: p.KeyProven},
		SQL:    fmt.Sprintf("(%s & %d)", p.KeyHash(), schema.HashRange-1),
		Codec:  codec,
	})
	t.Columns = append(t.Columns, schema.Column{
		ID:          schema.HashColumn,
		Name:        schema.HashColumn,
		Type:        schema.Int64,
		Description: "A hash of the key, which cuts the table into windows.",
	})
	t.Cursor = schema.HashColumn
	return err
}

// PartitionColumn returns the column by which a new final table is partitioned, or "".
func (p *Projection) PartitionColumn() string {
	switch {
	case p.PartitionBy.Unit == config.NoPartition:
		return ""
	case p.partitionBy != "":
		return p.partitionBy
	case p.Shape.Axis().Type == schema.String:
		return ""
	default:
		return p.Shape.Cursor
	}
}
