package pg

import (
	"context"

	"github.com/jackc/pgx/v5"

	"waybill.invalid/pusher/internal/catalog"
)

// AnyQuery stands for a `query:`, which may read any relation.
var AnyQuery = &catalog.Listed{}

// Name returns a relation's quoted name.
func Name(l catalog.Listed) string { return Ident(l.Schema, l.Name) }

// List returns every relation outside the system's schemas, in order.
func (db *DB) List(ctx context.Context) ([]catalog.Listed, error) {
	const list = `WITH RECURSIVE tree(top, oid) AS (
  SELECT oid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
  UNION SELECT tree.top, i.inhrelid FROM pg_inherits AS i JOIN tree ON i.inhparent = tree.oid),
demands AS (
  SELECT top, count(DISTINCT tree.oid) AS tables, count(DISTINCT tree.oid) + count(i.indrelid) AS locks
  FROM tree LEFT JOIN pg_index AS i ON i.indrelid = tree.oid GROUP BY top)
SELECT n.nspname::text, c.relname::text,
  CASE c.relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned table'
    WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' ELSE 'foreign table' END,
  c.relispartition
    OR EXISTS (SELECT FROM pg_depend AS d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e'),
  has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
  ARRAY(SELECT a.attname::text FROM pg_attribute AS a
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum),
  d.tables, d.locks,
  ` + roomSQL + `
FROM demands AS d JOIN pg_class AS c ON c.oid = d.top JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE n.nspname !~ '^pg_' AND n.nspname != 'information_schema'
ORDER BY n.nspname, c.relname`
	var listed []catalog.Listed
	err := db.WithSnapshot(ctx, nil, func(ctx context.Context, s *Snapshot) error {
		var err error
		listed, err = Collect[catalog.Listed](ctx, s.Reader, list)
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
