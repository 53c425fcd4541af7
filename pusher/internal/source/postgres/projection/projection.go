// Package projection works out which of a PostgreSQL table's columns are copied, under which
// names and by which SQL. A column that it leaves out is in no query.
package projection

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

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

// Field is one shipped column.
type Field struct {
	Source pg.Column
	// SQL gives the value in PostgreSQL.
	SQL   string
	Codec encode.Codec
	// Unsteady says that the value can change while its row is not written.
	Unsteady bool
	// functions holds the bodies of the functions that a computed column calls.
	functions []string
	// roleClock says that the value is read under the role's own time zone and styles.
	roleClock bool
}

// MayRead reports whether a computed field's expression may name a column or a table.
func (f Field) MayRead(name string) bool { return mentions(f.SQL, name) }

// Copied spells what COPY must send of the field.
func (f Field) Copied() string {
	sql := f.Codec.Select(f.SQL)
	if f.roleClock && f.Source.Type.Temporal && sql != f.SQL {
		return pg.PrintedAsUsual(sql)
	}
	return sql
}

// Select describes an entry in a snapshot. Last is the table's last batch, or nil.
func Select(ctx context.Context, s *pg.Snapshot, e selection.Entry, last *batch.Manifest) (*Projection, error) {
	sel := &Projection{Entry: e, Filter: "true"}
	var previous batch.Origin
	if last != nil {
		previous = last.Origin
		for _, name := range last.Table.Key {
			sel.formerKey = append(sel.formerKey, last.Table.Columns[last.Table.Index(name)].ID)
		}
	}
	if err := sel.usePath(ctx, s); err != nil {
		return nil, err
	}
	if err := sel.describe(ctx, s); err != nil {
		return nil, err
	}
	sel.Origin = batch.Origin{
		Name: e.Name, Mode: string(e.Mode), System: s.System, Database: s.Database, Timeline: s.Timeline, LSN: s.LSN, Xmax: s.Xmax,
		Started: s.Started(), Relation: sel.Relation.OID, HasUnfit: previous.HasUnfit,
	}
	candidates := identify(sel.Relation, sel.Origin, previous)
	for _, c := range e.Computed {
		computed, err := sel.describeComputed(ctx, s, c)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, computed)
	}
	if err := sel.choose(candidates); err != nil {
		return nil, err
	}
	if err := sel.checkFollowable(); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context, *pg.Snapshot) error{sel.checkNames, sel.useClock, sel.allowFunctions} {
		if err := step(ctx, s); err != nil {
			return nil, err
		}
	}
	sel.Origin.Definition = selection.Digest(s.System, s.Database, s.Timeline, sel.Relation.OID, e.Where+sel.virtualInputs(e.Where), e.Query)
	layout := []string{string(e.Mode)}
	for _, name := range append([]string{sel.Shape.Cursor}, sel.Shape.Key...) {
		var c schema.Column
		if name != "" {
			c = sel.Shape.Columns[sel.Shape.Index(name)]
		}
		layout = append(layout, c.ID, string(c.Type))
	}
	sel.Origin.Layout = selection.Digest(layout)
	return sel, sel.Shape.Validate()
}

// Field returns the shipped column with this name in BigQuery.
func (s *Projection) Field(name string) Field { return s.Fields[s.Shape.Index(name)] }

// Encoder returns a new encoder of the selection's records.
func (s *Projection) Encoder() *encode.Encoder {
	columns := make([]encode.Column, len(s.Fields))
	for i, f := range s.Fields {
		name := s.Shape.Columns[i].Name
		columns[i] = encode.Column{Name: name, Codec: f.Codec, Key: slices.Contains(s.Shape.Key, name)}
	}
	if s.Unfit == config.UnfitFail {
		return encode.NewEncoder(columns, encode.Refuse)
	}
	return encode.NewEncoder(columns, encode.KeepExact)
}

// KeyHash returns SQL for a 64-bit hash of a row's key. Keys hash alike just if BigQuery has them alike.
func (s *Projection) KeyHash() string {
	hash := "0"
	for _, name := range s.Shape.Key {
		switch f := s.Field(name); {
		case f.Codec.Type == schema.Int64:
			// The function folds its input to 32 bits, so the value is the seed as well.
			value := f.SQL + "::int8"
			if hash == "0" {
				hash = fmt.Sprintf("hashint8extended(%s, %[1]s)", value)
			} else {
				hash = fmt.Sprintf("hashint8extended(%s, %s # %[1]s)", value, hash)
			}
		case f.isUUID():
			hash = fmt.Sprintf("uuid_hash_extended(%s, %s)", f.SQL, hash)
		case f.Source.NotNull && (f.Source.Type.OID == pgtype.TextOID || f.Source.Type.OID == pgtype.VarcharOID):
			// The same hash as below, without a copy of the text.
			hash = fmt.Sprintf(`hashtextextended(%s COLLATE "C", %s)`, f.SQL, hash)
		default:
			hash = fmt.Sprintf(`hashtextextended(concat(%s) COLLATE "C", %s)`, f.canonical(), hash)
		}
	}
	return hash
}

// canonical spells the value so that its text is one for all that BigQuery has alike, such as 1.0 and 1.00.
func (f Field) canonical() string {
	switch oid := f.Source.Type.OID; {
	case f.Codec.Type == schema.String:
		return f.SQL
	case oid == pgtype.NumericOID:
		return "trim_scale(" + f.SQL + ")"
	case oid == encode.MoneyOID:
		return "cash_send(" + f.SQL + ")"
	case f.Codec.Type == schema.Float64:
		return f.SQL + " + 0"
	default:
		return f.SQL
	}
}
