package pg

import (
	"context"
	"fmt"

	"waybill.invalid/pusher/internal/catalog"
)

// Relation is a relation, or a query's result, as one snapshot sees it.
type Relation struct {
	OID     uint32
	Comment string
	// Partitions is a digest of the tables below this one. It is empty if there are none.
	Partitions string
	// Files is a digest of the files that hold the rows. TRUNCATE and every rewrite change it.
	Files string
	// Heaps counts the tables and partitions that have rows of their own.
	Heaps int
	// Foreign names a foreign table among those below this one.
	Foreign string
	// Unusual says that some rows may be stored by an extension: by another access method, or in inheriting tables.
	Unusual bool
	// Pages is the size of all heaps and LongestHeap of the largest. Bytes includes long values.
	Pages, LongestHeap, Bytes int64
	Columns                   []Column
	// Unique holds the column numbers of each unique index that covers every row, the primary key first.
	Unique [][]int16
}

// Column is one column of a relation, or one expression.
type Column struct {
	// Number is the column's in its table. In a query it is that of the column selected, or 0.
	Number  int16
	Name    string
	TypeOID uint32
	Typmod  int32
	NotNull bool
	// Generated says that replication leaves the column out.
	Generated bool
	// Virtual is the expression of a column that is worked out when it is read.
	Virtual string
	// Backfilled says that adding the column to a table with rows would have rewritten them.
	Backfilled bool
	Comment    string
	// Indexed says that an index finds a range of the column.
	Indexed bool
	// Correlation says how closely rows are stored in the column's order. It is nil if not known.
	Correlation *float64
	Type        Type `db:"-"`
}

// treeSQL lists a table and all that inherit from it, partitions among them. Unlike pg_partition_tree, it takes no locks.
const treeSQL = `WITH RECURSIVE tree(oid) AS (
  SELECT $1::text::regclass::oid UNION SELECT i.inhrelid FROM pg_inherits AS i JOIN tree ON i.inhparent = tree.oid)
`

// Describe reads a relation's definition.
func (r *Reader) Describe(ctx context.Context, table catalog.Listed) (Relation, error) {
	const relation = treeSQL + `SELECT $1::text::regclass::oid, coalesce(obj_description($1::text::regclass, 'pg_class'), ''),
  CASE WHEN count(*) > 1 THEN left(encode(sha256(string_agg(oid::text, ',' ORDER BY oid)::bytea), 'hex'), 12) ELSE '' END,
  left(encode(sha256(string_agg(oid || '.' || relfilenode, ',' ORDER BY oid)::bytea), 'hex'), 12),
  count(*) FILTER (WHERE relkind = 'r'),
  concat(min(oid::regclass::text) FILTER (WHERE relkind = 'f')),
  bool_or(relkind = 'r' AND (relam != (SELECT oid FROM pg_am WHERE amname = 'heap')
    OR (oid != $1::text::regclass AND NOT relispartition))),
  coalesce(sum(pg_relation_size(oid)), 0)::int8 / current_setting('block_size')::int8,
  coalesce(max(pg_relation_size(oid)), 0) / current_setting('block_size')::int8, coalesce(sum(pg_table_size(oid)), 0)::int8
FROM tree JOIN pg_class USING (oid)`
	const columns = `SELECT a.attnum, a.attname::text, a.atttypid, a.atttypmod, a.attnotnull, a.attgenerated != '',
  concat((SELECT d.adbin FROM pg_attrdef AS d WHERE a.attgenerated = 'v' AND d.adrelid = a.attrelid AND d.adnum = a.attnum)),
  a.attidentity != '' OR (a.atthasdef AND NOT a.atthasmissing),
  coalesce((SELECT d.description FROM pg_description AS d
    WHERE d.objoid = a.attrelid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum), ''),
  EXISTS (SELECT FROM pg_index AS i
    WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND i.indisvalid AND i.indpred IS NULL),
  s.correlation::float8
FROM pg_attribute AS a
LEFT JOIN (SELECT attname, min(correlation) AS correlation FROM pg_stats
  WHERE schemaname = $2::name AND tablename = $3::name GROUP BY 1) AS s USING (attname)
WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`
	// information_schema would hide keys from a role that only reads.
	const unique = `SELECT ARRAY(SELECT k FROM unnest(indkey::int2[]) WITH ORDINALITY AS u(k, n) WHERE n <= indnkeyatts ORDER BY n)
FROM pg_index WHERE indrelid = $1::oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
ORDER BY indisprimary DESC, indnkeyatts, 1`

	var rel Relation
	err := r.QueryRow(ctx, relation, Name(table)).Scan(
		&rel.OID, &rel.Comment, &rel.Partitions, &rel.Files, &rel.Heaps,
		&rel.Foreign, &rel.Unusual, &rel.Pages, &rel.LongestHeap, &rel.Bytes)
	if err != nil {
		return rel, fmt.Errorf("describe the table: %w", err)
	}
	rel.Columns, err = Collect[Column](ctx, r, columns, rel.OID, table.Schema, table.Name)
	if err != nil {
		return rel, fmt.Errorf("describe the columns: %w", err)
	}
	indexes, err := Collect[struct{ Columns []int16 }](ctx, r, unique, rel.OID)
	if err != nil {
		return rel, fmt.Errorf("describe the keys: %w", err)
	}
	for _, index := range indexes {
		rel.Unique = append(rel.Unique, index.Columns)
	}
	return rel, r.resolveTypes(ctx, rel.Columns)
}

// DescribeQuery returns the columns of a query without running it. It refuses more than one statement.
func (r *Reader) DescribeQuery(ctx context.Context, query string) ([]Column, error) {
	described, err := r.conn.Conn().PgConn().Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, parseError{err}
	}
	columns := make([]Column, len(described.Fields))
	for i, f := range described.Fields {
		columns[i] = Column{Number: int16(f.TableAttributeNumber), Name: f.Name, TypeOID: f.DataTypeOID, Typmod: f.TypeModifier}
	}
	return columns, r.resolveTypes(ctx, columns)
}

// CheckVersions fails if the table's rows have no xmin and ctid that a query can read.
func (r *Reader) CheckVersions(ctx context.Context, table catalog.Listed) error {
	err := r.Briefly(ctx, func() error {
		_, err := r.conn.Exec(ctx, "SELECT xmin, ctid FROM "+Name(table)+" LIMIT 1")
		return err
	})
	return explainVersions(err)
}
