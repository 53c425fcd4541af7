package pg

import (
	"context"
	"fmt"

	"waybill.invalid/pusher/internal/source"
)

// A query finds relations by today's catalog, and reads their rows by the snapshot. If a relation was swapped,
// truncated or redefined in between, that mixture is a state which the database never had.
// The snapshot then knows it by another name or file, or sees a row about it that a later commit has replaced.
const changedSinceSQL = `WITH used AS (
  SELECT DISTINCT l.relation, today.identity
  FROM pg_catalog.pg_locks AS l, pg_catalog.pg_identify_object('pg_catalog.pg_class'::regclass, l.relation, 0) AS today
  WHERE l.pid = pg_catalog.pg_backend_pid() AND l.locktype = 'relation' AND today.type NOT LIKE '%index'),
described AS (
  SELECT r.xmax AS replacer FROM pg_catalog.pg_rewrite AS r JOIN used ON r.ev_class = used.relation
  UNION ALL SELECT i.xmax FROM pg_catalog.pg_inherits AS i JOIN used ON i.inhparent = used.relation
  UNION ALL SELECT a.xmax FROM pg_catalog.pg_attribute AS a JOIN used ON a.attrelid = used.relation),
replacers AS (
  SELECT DISTINCT $1::int8 + ((replacer::text::int8 - $1::int8) & 4294967295) AS id FROM described WHERE replacer::text != '0')
SELECT EXISTS (SELECT FROM used WHERE NOT EXISTS (
    SELECT FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
    WHERE c.oid = used.relation AND pg_catalog.format('%I.%I', n.nspname, c.relname) = used.identity
      AND c.relfilenode IN (0, pg_catalog.pg_relation_filenode(c.oid))))
  OR EXISTS (SELECT FROM replacers
    WHERE CASE WHEN id - $1::int8 < 2147483648 THEN pg_catalog.pg_xact_status(id::text::xid8) = 'committed' END)`

// CheckUnaltered fails if any relation that the reader has locked was altered after the snapshot was taken.
// It is for those that could not be locked before: what a query, a condition or a function reads.
func (r *Reader) CheckUnaltered(ctx context.Context, s *Snapshot) error {
	var altered bool
	if err := r.QueryRow(ctx, changedSinceSQL, int64(s.Xmin)).Scan(&altered); err != nil {
		return fmt.Errorf("see that the relations read are unaltered: %w", err)
	}
	if altered {
		return fmt.Errorf("%w: a relation that it reads was swapped, truncated or altered meanwhile", source.ErrInterrupted)
	}
	return nil
}
