package source

import (
	"context"
	"fmt"
)

// Heap is a table or a partition that has got a new file.
type Heap struct {
	OID uint32
	// New says that it has had no other file.
	New bool
	// Condition holds for all its rows, and lets a query pass over the other partitions.
	Condition string
	// Alterers are the transactions that last altered its columns.
	Alterers []string
}

// RenewedHeaps returns the heaps of a table that may have been made, truncated or rewritten from a transaction on.
func (s *Snapshot) RenewedHeaps(ctx context.Context, table Listed, since uint64) ([]Heap, error) {
	const renewed = treeSQL + `SELECT c.oid, c.relfilenode = c.oid,
  CASE WHEN c.oid = $1::text::regclass THEN 'true' ELSE coalesce(pg_get_partition_constraintdef(c.oid), 'true') END,
  ARRAY(SELECT DISTINCT a.xmin::text FROM pg_attribute AS a WHERE a.attrelid = c.oid AND a.attnum > 0
    AND a.xmin != (SELECT made.xmin FROM pg_attribute AS made WHERE made.attrelid = c.oid AND made.attnum = -1))
FROM tree JOIN pg_class AS c USING (oid)
WHERE c.relkind = 'r' AND age(c.xmin) BETWEEN $2::int AND $3::int ORDER BY 1`
	heaps, err := Collect[Heap](ctx, s.Reader, renewed, table.SQL(), s.Age(s.Next), s.Age(since))
	if err != nil {
		return nil, fmt.Errorf("look for a truncation: %w", err)
	}
	return heaps, nil
}
