package pg

import (
	"context"
	"fmt"
	"strings"

	"waybill.invalid/pusher/internal/catalog"
)

// A query locks each partition that it cannot rule out, with all its indexes. A table of
// thousands is therefore read a slice at a time, and each slice's locks are let go before the next.

// branch is a partition that a condition can single out, with those below it.
type branch struct {
	Condition string
	Locks     int
}

// A condition does not rule out hash partitions, so a branch ends where they begin.
const branchesSQL = `WITH RECURSIVE tree(oid, branch) AS (
  SELECT $1::text::regclass::oid, $1::text::regclass::oid
  UNION ALL
  SELECT i.inhrelid, CASE WHEN tree.branch = tree.oid AND p.partstrat != 'h' THEN i.inhrelid ELSE tree.branch END
  FROM tree JOIN pg_inherits AS i ON i.inhparent = tree.oid LEFT JOIN pg_partitioned_table AS p ON p.partrelid = tree.oid
  WHERE NOT i.inhdetachpending)
SELECT CASE WHEN branch = $1::text::regclass THEN 'true' ELSE coalesce(pg_get_partition_constraintdef(branch), 'true') END, count(*)
FROM tree JOIN pg_class AS c USING (oid), LATERAL (SELECT UNION ALL SELECT FROM pg_index WHERE indrelid = c.oid) AS locked
WHERE c.relkind != 'p'
GROUP BY branch ORDER BY branch`

// Slices returns conditions that share out the rows of a table with very many partitions. It is nil for any other.
func (s *Snapshot) Slices(ctx context.Context, table *catalog.Listed) ([]string, error) {
	if !s.db.Heavy(table) || !table.Kind.Versioned() {
		return nil, nil
	}
	branches, err := Collect[branch](ctx, s.Reader, branchesSQL, Name(*table))
	if err != nil {
		return nil, fmt.Errorf("describe the partitions: %w", err)
	}
	if len(branches) == 1 {
		return []string{branches[0].Condition}, Afford(table.LockDemand, table.Locks)
	}
	for _, b := range branches {
		if err := Afford(table.LockDemand, min(table.Locks, table.Tables+b.Locks)); err != nil {
			return nil, err
		}
	}
	return sliceUp(branches), nil
}

func sliceUp(branches []branch) []string {
	// The planner takes long over a long condition, such as a default partition's.
	const (
		mostLocks = 100
		longest   = 4000
	)
	var (
		slices, conditions []string
		locks, length      int
	)
	for _, b := range branches {
		if len(conditions) > 0 && (locks+b.Locks > mostLocks || length+len(b.Condition) > longest) {
			slices = append(slices, "("+strings.Join(conditions, " OR ")+")")
			conditions = nil
			locks = 0
			length = 0
		}
		conditions = append(conditions, b.Condition)
		locks += b.Locks
		length += len(b.Condition)
	}
	return append(slices, "("+strings.Join(append(conditions, "false"), " OR ")+")")
}
