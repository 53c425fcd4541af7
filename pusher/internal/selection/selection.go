package selection

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/encode"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Selection is what is copied of one table, as one snapshot has it.
type Selection struct {
	Entry
	Relation source.Relation
	// From is the SQL of the relation, and Filter of the condition on its rows.
	From, Filter string
	// Fields are the shipped columns, in the order of Shape's.
	Fields []Field
	// Shape has no partitioning yet, since that depends on the rows.
	Shape schema.Table
	// KeyProven says that an index keeps the key unique and never NULL.
	KeyProven bool
	Origin    batch.Origin
	// partitionBy is the shipped name of the `partition_by:` column.
	partitionBy string
}

// Field is one shipped column.
type Field struct {
	Source source.Column
	// SQL gives the value in PostgreSQL.
	SQL   string
	Codec encode.Codec
}

// Select describes an entry in a snapshot. Previous is the origin of the table's last batch, or zero.
func Select(ctx context.Context, s *source.Snapshot, e Entry, previous batch.Origin) (*Selection, error) {
	sel := &Selection{Entry: e, Filter: "true"}
	var err error
	if e.Query != "" {
		// The line breaks end a trailing comment.
		sel.From = "(\n" + strings.TrimRight(e.Query, "; \t\r\n") + "\n) AS " + source.Ident(e.Relation)
		if sel.Relation.Columns, err = s.DescribeQuery(ctx, "SELECT * FROM "+sel.From); err != nil {
			return nil, fmt.Errorf("query: %w", err)
		}
	} else {
		sel.From = e.Listed.SQL()
		if sel.Relation, err = s.Describe(ctx, *e.Listed); err != nil {
			return nil, err
		}
	}
	if e.Where != "" {
		sel.Filter = "(\n" + e.Where + "\n)"
		if _, err := s.DescribeQuery(ctx, "SELECT FROM "+sel.From+" WHERE "+sel.Filter); err != nil {
			return nil, fmt.Errorf("where: %w: correct the condition", err)
		}
	}
	sel.Origin = batch.Origin{
		Name: e.Name, Mode: string(e.Mode), System: s.System, Database: s.Database, Timeline: s.Timeline, LSN: s.LSN, Next: s.Next,
		Started: s.Started(), Relation: sel.Relation.OID, HasUnfit: previous.HasUnfit,
	}
	candidates := identify(sel.Relation, sel.Origin, previous)
	for _, c := range e.Computed {
		sql := "(\n" + c.SQL + "\n)"
		columns, err := s.DescribeQuery(ctx, "SELECT "+sql+" FROM "+sel.From)
		if err != nil {
			return nil, fmt.Errorf("computed column %q: %w: correct the expression", c.Name, err)
		}
		if len(columns) != 1 {
			return nil, fmt.Errorf("computed column %q must be one expression", c.Name)
		}
		// PostgreSQL takes in a condition only what gives one value from one row.
		if _, err := s.DescribeQuery(ctx, "SELECT FROM "+sel.From+" WHERE "+sql+" IS NULL"); err != nil {
			return nil, fmt.Errorf("computed column %q must give one value for each row, and has a set-returning, aggregate or window function: "+
				"use a function such as regexp_match that gives one value, or a `query:` (%w)", c.Name, err)
		}
		columns[0].Name, columns[0].Number = c.Name, 0
		candidates = append(candidates, newCandidate(computedMark+c.Name, columns[0], sql))
	}
	if err := sel.choose(candidates); err != nil {
		return nil, err
	}
	sel.Origin.Definition = digest(s.System, s.Database, s.Timeline, sel.Relation.OID, e.Where, e.Query)
	layout := []string{string(e.Mode)}
	for _, name := range append([]string{sel.Shape.Cursor}, sel.Shape.Key...) {
		var c schema.Column
		if name != "" {
			c = sel.Shape.Columns[sel.Shape.Index(name)]
		}
		layout = append(layout, c.ID, string(c.Type))
	}
	sel.Origin.Layout = digest(layout)
	return sel, sel.Shape.Validate()
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return fmt.Sprintf("%x", sum[:8])
}

// Field returns the shipped column with this name in BigQuery.
func (s *Selection) Field(name string) Field { return s.Fields[s.Shape.Index(name)] }

// Movable reports whether a row can change its window and keep its key.
func (s *Selection) Movable() bool {
	t := s.Shape
	return len(t.Key) > 0 && t.Cursor != "" && t.Cursor != schema.HashColumn && !slices.Contains(t.Key, t.Cursor)
}

// Deletes returns what becomes of a row that has left the source.
func (s *Selection) Deletes() batch.Deletes {
	if s.Mode == config.Snapshot || s.Entry.Deletes == config.Apply {
		return batch.Apply
	}
	return batch.Mark
}

// Encoder returns a new encoder of the selection's records.
func (s *Selection) Encoder() *encode.Encoder {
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
func (s *Selection) KeyHash() string {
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
