package source

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Kind is a relation's pg_class.relkind.
type Kind string

// The kinds of relation that have rows.
const (
	Table            Kind = "r"
	Partitioned      Kind = "p"
	View             Kind = "v"
	MaterializedView Kind = "m"
	Foreign          Kind = "f"
)

// Versioned reports whether the relation's rows have an xmin that changes only with them.
func (k Kind) Versioned() bool { return k == Table || k == Partitioned }

func (k Kind) lockable() bool { return k.Versioned() || k == View }

// Listed is a relation as a listing of the database shows it.
type Listed struct {
	Schema, Name string
	Kind         Kind
	// Inner marks a partition, or an extension's own relation. A pattern passes over these.
	Inner    bool
	Readable bool
	Columns  []string
	LockDemand
}

// SQL returns the relation's quoted name.
func (l Listed) SQL() string { return Ident(l.Schema, l.Name) }

// String returns the relation's name for people.
func (l Listed) String() string { return l.Schema + "." + l.Name }

// List returns every relation outside the system's schemas, in order.
func (db *DB) List(ctx context.Context) ([]Listed, error) {
	const list = `WITH RECURSIVE tree(top, oid) AS (
  SELECT oid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
  UNION SELECT tree.top, i.inhrelid FROM pg_inherits AS i JOIN tree ON i.inhparent = tree.oid),
demands AS (
  SELECT top, count(DISTINCT tree.oid) AS tables, count(DISTINCT tree.oid) + count(i.indrelid) AS locks
  FROM tree LEFT JOIN pg_index AS i ON i.indrelid = tree.oid GROUP BY top)
SELECT n.nspname::text, c.relname::text, c.relkind::text,
  c.relispartition OR EXISTS (SELECT FROM pg_depend AS d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e'),
  has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
  ARRAY(SELECT a.attname::text FROM pg_attribute AS a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum),
  d.tables, d.locks,
  current_setting('max_locks_per_transaction')::int8 * (current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int)
FROM demands AS d JOIN pg_class AS c ON c.oid = d.top JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE n.nspname !~ '^pg_' AND n.nspname != 'information_schema'
ORDER BY n.nspname, c.relname`
	var listed []Listed
	err := db.WithSnapshot(ctx, nil, func(ctx context.Context, s *Snapshot) error {
		var err error
		listed, err = Collect[Listed](ctx, s.Reader, list)
		return err
	})
	db.noteHeavy(listed)
	return listed, err
}

// Collect runs a query and scans each row into T's fields, in order.
func Collect[T any](ctx context.Context, r *Reader, sql string, args ...any) ([]T, error) {
	rows, err := r.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// Relation is a relation, or a query's result, as one snapshot sees it.
type Relation struct {
	OID     uint32
	Comment string
	// Partitions is a digest of the tables below this one. It is empty if there are none.
	Partitions string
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
	Comment   string
	// Indexed says that an index finds a range of the column.
	Indexed bool
	// Correlation says how closely rows are stored in the column's order. It is nil if not known.
	Correlation *float64
	Type        Type `db:"-"`
}

// Describe reads a relation's definition.
func (r *Reader) Describe(ctx context.Context, table Listed) (Relation, error) {
	const relation = `WITH RECURSIVE tree(oid) AS (
  SELECT $1::text::regclass::oid UNION SELECT i.inhrelid FROM pg_inherits AS i JOIN tree ON i.inhparent = tree.oid)
SELECT $1::text::regclass::oid, coalesce(obj_description($1::text::regclass, 'pg_class'), ''),
  CASE WHEN count(*) > 1 THEN left(encode(sha256(string_agg(oid::text, ',' ORDER BY oid)::bytea), 'hex'), 12) ELSE '' END,
  coalesce(sum(pg_relation_size(oid)), 0)::int8 / current_setting('block_size')::int8,
  coalesce(max(pg_relation_size(oid)), 0) / current_setting('block_size')::int8, coalesce(sum(pg_table_size(oid)), 0)::int8
FROM tree`
	const columns = `SELECT a.attnum, a.attname::text, a.atttypid, a.atttypmod, a.attnotnull, a.attgenerated != '',
  coalesce((SELECT d.description FROM pg_description AS d WHERE d.objoid = a.attrelid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum), ''),
  EXISTS (SELECT FROM pg_index AS i WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND i.indisvalid AND i.indpred IS NULL),
  s.correlation::float8
FROM pg_attribute AS a
LEFT JOIN (SELECT attname, min(correlation) AS correlation FROM pg_stats WHERE schemaname = $2::name AND tablename = $3::name GROUP BY 1) AS s USING (attname)
WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`
	// information_schema would hide keys from a role that only reads.
	const unique = `SELECT ARRAY(SELECT k FROM unnest(indkey::int2[]) WITH ORDINALITY AS u(k, n) WHERE n <= indnkeyatts ORDER BY n)
FROM pg_index WHERE indrelid = $1::oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
ORDER BY indisprimary DESC, indnkeyatts, indexrelid`

	var rel Relation
	err := r.QueryRow(ctx, relation, table.SQL()).Scan(&rel.OID, &rel.Comment, &rel.Partitions, &rel.Pages, &rel.LongestHeap, &rel.Bytes)
	if err != nil {
		return rel, fmt.Errorf("describe the table: %w", err)
	}
	if rel.Columns, err = Collect[Column](ctx, r, columns, rel.OID, table.Schema, table.Name); err != nil {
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
