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

// arrange settles the key, the cursor and the clustering.
func (s *Projection) arrange(all candidates) error {
	if err := s.chooseKey(all); err != nil {
		return err
	}
	if s.Mode != config.Snapshot {
		if err := s.chooseCursor(all); err != nil {
			return err
		}
	}
	if s.PartitionBy.Column != "" {
		names, err := s.shippedNames(all, "partition_by", s.PartitionBy.Column)
		if err != nil {
			return err
		}
		s.partitionBy = strings.Join(names, "")
	}
	var err error
	s.Shape.Cluster, err = s.shippedNames(all, "cluster_by", s.ClusterBy...)
	if s.ClusterBy == nil {
		for _, name := range s.Shape.Key {
			if s.Shape.TypeOf(name).Clusterable() && len(s.Shape.Cluster) < schema.MaxClusterColumns {
				s.Shape.Cluster = append(s.Shape.Cluster, name)
			}
		}
	}
	return err
}

func (s *Projection) chooseKey(all candidates) error {
	var keys [][]string
	for _, index := range s.Relation.Unique {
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
	declared, err := s.shippedNames(all, "key", s.Key...)
	s.Shape.Key = declared
	if declared == nil && len(keys) > 0 && (s.Key == nil || len(s.Key) > 0) {
		// A key stays while it is valid, whatever becomes of the indexes: another would have the table shipped again.
		s.Shape.Key = keys[max(0, slices.IndexFunc(keys, s.wasKey))]
	}
	for _, name := range s.Shape.Key {
		t := s.Shape.TypeOf(name)
		if _, isArray := t.Element(); isArray || t == schema.JSON || t == schema.Geography {
			return problem.New(
				fmt.Sprintf("types: column %q is in the key, and BigQuery's %s may alter values or make two alike", s.Field(name).Source.Name, t),
				"take it out of `types:`, or choose another `key:`")
		}
	}
	nullable := slices.ContainsFunc(s.Shape.Key, func(name string) bool { return !s.Field(name).Source.NotNull })
	s.KeyProven = !s.Inherited() && !nullable && slices.ContainsFunc(keys, func(key []string) bool {
		return !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(s.Shape.Key, name) })
	})
	return err
}

func (s *Projection) wasKey(names []string) bool {
	return slices.EqualFunc(names, s.formerKey, func(name, id string) bool { return s.Shape.Columns[s.Shape.Index(name)].ID == id })
}

// Inherited reports whether other tables inherit from this one. Its indexes do not cover their rows.
func (s *Projection) Inherited() bool {
	return s.Relation.Partitions != "" && s.Listed.Kind != catalog.Partitioned
}

func (s *Projection) chooseCursor(all candidates) error {
	t := &s.Shape
	if s.Cursor != "" {
		names, err := s.shippedNames(all, "cursor", s.Cursor)
		if err != nil {
			return err
		}
		if t.Cursor = strings.Join(names, ""); t.Cursor != "" && !s.Field(t.Cursor).BoundsWindows() {
			return problem.New(
				fmt.Sprintf("cursor: %q is %s here and %s in BigQuery", s.Cursor, s.Field(t.Cursor).Source.Type.Name, t.TypeOf(t.Cursor)),
				"choose an integer, date, timestamp or uuid column, or leave `cursor:` out")
		}
	}
	if t.Cursor != "" || len(t.Key) == 0 {
		return nil
	}
	if s.Field(t.Key[0]).BoundsWindows() {
		t.Cursor = t.Key[0]
		return nil
	}
	integer := pg.Type{PGType: encode.PGType{OID: pgtype.Int8OID, Name: "int8", Typmod: -1}}
	codec, err := encode.For(integer.PGType, "")
	s.Fields = append(s.Fields, Field{
		Source: pg.Column{Name: schema.HashColumn, Type: integer, NotNull: s.KeyProven},
		SQL:    fmt.Sprintf("(%s & %d)", s.KeyHash(), schema.HashRange-1), Codec: codec,
	})
	t.Columns = append(t.Columns, schema.Column{
		ID: schema.HashColumn, Name: schema.HashColumn, Type: schema.Int64, Description: "A hash of the key, which cuts the table into windows.",
	})
	t.Cursor = schema.HashColumn
	return err
}

// PartitionColumn returns the column by which a new final table is partitioned, or "".
func (s *Projection) PartitionColumn() string {
	switch {
	case s.PartitionBy.Unit == config.NoPartition:
		return ""
	case s.partitionBy != "":
		return s.partitionBy
	case s.Shape.Axis().Type == schema.String:
		return ""
	default:
		return s.Shape.Cursor
	}
}
