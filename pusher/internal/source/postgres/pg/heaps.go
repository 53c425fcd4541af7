package pg

import (
	"context"
	"fmt"

	"waybill.invalid/pusher/internal/catalog"
)

// Filing is what last gave a heap a new file.
type Filing string

// The filings. The catalog does not always tell.
const (
	FiledByUnknown  Filing = ""
	FiledByCreate   Filing = "create"
	FiledByTruncate Filing = "truncate"
	// FiledByRewrite is VACUUM FULL, CLUSTER or ALTER TABLE.
	FiledByRewrite Filing = "rewrite"
)

// Heap is a table or a partition that has rows of its own.
type Heap struct {
	OID uint32
	// Changer is the transaction that last changed its description, or gave it a new file.
	Changer uint32
	Filing  Filing
	// Joiner is the newest of the transactions that have put it into the table, or 0 for the table itself.
	Joiner   uint32
	Unlogged bool
	// Alterers are the transactions that have last altered its columns.
	Alterers []string
	// Condition holds for all its rows, and lets a query pass over the other partitions.
	Condition string
}

// Files and types are numbered from one counter, so the gaps between numbers tell what made a file.
// TRUNCATE gives the next number to the TOAST table or an index. A rewrite first makes a temporary
// table, whose two types take the next numbers. Other sessions can take numbers too, so a gap counts
// as a rewrite only if reltuples is set: a rewrite sets it, and TRUNCATE resets it.
//
// The catalog rows of system columns are never updated, so made.xmin is the transaction that created the heap.
const heapsSQL = `WITH RECURSIVE tree(oid, joiner) AS (
  SELECT $1::text::regclass::oid, NULL::xid
  UNION ALL SELECT i.inhrelid, CASE WHEN age(tree.joiner) BETWEEN $2::int AND age(i.xmin) THEN tree.joiner ELSE i.xmin END
  FROM pg_inherits AS i JOIN tree ON i.inhparent = tree.oid)
SELECT DISTINCT ON (c.oid) c.oid, c.xmin::text::int8,
  (SELECT CASE WHEN c.relfilenode = c.oid THEN 'create'
      WHEN bool_or(f.relfilenode::int8 - c.relfilenode::int8 IN (1, 2)) THEN 'truncate'
      WHEN c.reltuples < 0 THEN ''
      WHEN bool_or(f.relfilenode > c.relfilenode AND (f.relkind = 't' OR (f.xmin = c.xmin AND f.relfilenode != f.oid))) THEN 'rewrite'
      ELSE '' END
    FROM pg_class AS f WHERE f.oid = ANY (ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid) || c.reltoastrelid)),
  coalesce(tree.joiner::text::int8, 0), c.relpersistence = 'u',
  ARRAY(SELECT DISTINCT a.xmin::text FROM pg_attribute AS a
    WHERE ((a.attrelid = c.oid AND a.attnum > 0) OR a.attrelid = c.reltoastrelid) AND a.xmin != made.xmin),
  CASE WHEN c.oid = $1::text::regclass THEN 'true' ELSE coalesce(pg_get_partition_constraintdef(c.oid), 'true') END
FROM tree JOIN pg_class AS c USING (oid) JOIN pg_attribute AS made ON made.attrelid = c.oid AND made.attnum = -1
WHERE c.relkind = 'r'
ORDER BY c.oid`

// Heaps returns a table's heaps.
func (s *Snapshot) Heaps(ctx context.Context, table catalog.Listed) ([]Heap, error) {
	heaps, err := Collect[Heap](ctx, s.Reader, heapsSQL, Name(table), s.Age(s.Xmax))
	if err != nil {
		return nil, fmt.Errorf("describe the table's files: %w", err)
	}
	return heaps, nil
}

// Since reports whether a transaction ID is at least first, and below the snapshot's xmax.
func (s *Snapshot) Since(transaction uint32, first uint64) bool {
	return transaction != 0 && uint64(transaction-uint32(first)) < s.Xmax-first
}
