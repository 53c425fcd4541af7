package source

import (
	"context"
	"fmt"
)

// Heap is a table or a partition that may have got a new file.
type Heap struct {
	OID uint32
	// Filer is the transaction that gave it that file.
	Filer uint32
	// New says that it has had no other file.
	New bool
	// Unaltered says that no ALTER TABLE has rewritten it lately. That would have made it a new TOAST table.
	Unaltered bool
	// Alterers are transactions that may have been such an ALTER TABLE.
	Alterers []string
	// Condition holds for all its rows, and lets a query pass over the other partitions.
	Condition string
}

// A relation's system columns are described once, by the transaction that makes it.
// Its indexes get new files together with it, and are less likely to have been altered since.
const renewedSQL = treeSQL + `SELECT c.oid,
  (SELECT f.xmin::text::int8 FROM pg_class AS f
    WHERE f.oid = ANY (ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid) || c.oid) AND age(f.xmin) BETWEEN $2::int AND $3::int
    ORDER BY age(f.xmin) DESC LIMIT 1),
  c.relfilenode = c.oid,
  coalesce(age(toast.xmin) NOT BETWEEN $2::int AND $3::int, false),
  ARRAY(SELECT DISTINCT a.xmin::text FROM pg_attribute AS a
    WHERE ((a.attrelid = c.oid AND a.attnum > 0) OR a.attrelid = c.reltoastrelid) AND a.xmin != made.xmin),
  CASE WHEN c.oid = $1::text::regclass THEN 'true' ELSE coalesce(pg_get_partition_constraintdef(c.oid), 'true') END
FROM tree JOIN pg_class AS c USING (oid)
JOIN pg_attribute AS made ON made.attrelid = c.oid AND made.attnum = -1
LEFT JOIN pg_attribute AS toast ON toast.attrelid = c.reltoastrelid AND toast.attnum = -1
WHERE c.relkind = 'r' AND age(c.xmin) BETWEEN $2::int AND $3::int
ORDER BY 1`

// RenewedHeaps returns the heaps of a table that may have been made, truncated or rewritten from a transaction on.
func (s *Snapshot) RenewedHeaps(ctx context.Context, table Listed, since uint64) ([]Heap, error) {
	heaps, err := Collect[Heap](ctx, s.Reader, renewedSQL, table.SQL(), s.Age(s.Next), s.Age(since))
	if err != nil {
		return nil, fmt.Errorf("look for a truncation: %w", err)
	}
	return heaps, nil
}
