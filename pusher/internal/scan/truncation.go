package scan

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// After a truncation a key may be given to another row, which must not overwrite the one that has left.
// A new file alone does not tell one: VACUUM FULL keeps the rows, with their versions, and ALTER TABLE writes them all again.

// Truncated returns the table, or those of its partitions, whose rows have all left since a batch.
func (t *Table) Truncated(ctx context.Context, previous batch.Manifest) ([]uint32, error) {
	var horizon uint64
	for _, w := range previous.Windows {
		horizon = max(horizon, w.Horizon)
	}
	if horizon == 0 || previous.Origin.Files == t.Relation.Files {
		return nil, nil
	}
	horizon = max(horizon, t.Snapshot.Next-min(t.Snapshot.Next, batch.OldestHorizon))
	heaps, err := t.Snapshot.RenewedHeaps(ctx, *t.Listed, horizon)
	if err != nil {
		return nil, err
	}
	swapped := previous.Origin.Relation != t.Relation.OID
	// An update can move a row to a new partition, unless an index holds the partition's column in the key.
	newHeapsCount := swapped || (t.KeyProven && t.Relation.Partitions != "")
	migrated := t.Migrated(previous.Origin)
	heaps = slices.DeleteFunc(heaps, func(h source.Heap) bool {
		return (h.New && !newHeapsCount) || (migrated && !h.Unaltered)
	})
	if len(heaps) == 0 {
		return nil, nil
	}
	counts, err := t.countHeaps(ctx, heaps, horizon, max(horizon, previous.Origin.Next))
	if err != nil {
		return nil, fmt.Errorf("look for a truncation: %w", err)
	}
	var rowsBefore int64
	if t.Relation.Partitions == "" {
		rowsBefore = previous.Windows.Rows()
	}
	var truncated []uint32
	for _, h := range heaps {
		if !slices.ContainsFunc(counts, func(c heapCount) bool { return c.OID == h.OID && c.keptItsRows(rowsBefore) }) {
			truncated = append(truncated, h.OID)
		}
	}
	return truncated, nil
}

// heapCount sorts the rows of a heap by their versions.
type heapCount struct {
	OID  uint32
	Rows int64
	// Old rows were there at the last batch, or were written by an ALTER TABLE.
	Old int64
	// Carried rows are older than the heap's file, and Early ones than the end of the last batch's snapshot too.
	Carried, Early int64
}

// keptItsRows reports whether the new file holds the rows of the old one.
// A few rows can be older than a truncation: those of transactions that waited for it.
func (c heapCount) keptItsRows(rowsBefore int64) bool {
	// All rows were updated before a VACUUM FULL, unless too few are left for that.
	updated := 2*c.Carried > c.Rows && 10*c.Carried >= 9*rowsBefore
	return c.Old > 0 || 2*c.Early > c.Rows || updated
}

func (t *Table) countHeaps(ctx context.Context, heaps []source.Heap, horizon, next uint64) ([]heapCount, error) {
	var (
		oids                 []uint32
		alterers, conditions []string
	)
	for _, h := range heaps {
		oids = append(oids, h.OID)
		alterers = append(alterers, h.Alterers...)
		conditions = append(conditions, h.Condition)
	}
	slices.Sort(alterers)
	altered := "xmin = ANY ('{" + strings.Join(slices.Compact(alterers), ",") + "}'::xid[])"
	rows := pass{only: inHeaps(oids)}
	const fewHeaps = 20
	if len(heaps) <= fewHeaps {
		rows = rows.and("(" + strings.Join(conditions, " OR ") + ")")
	}
	return collectAll[heapCount](ctx, t, rows, func(r *source.Reader, p pass) string {
		files := make([]string, len(heaps))
		for i, h := range heaps {
			files[i] = fmt.Sprintf("(%d::oid, %d)", h.OID, r.Age(uint64(h.Filer)))
		}
		return fmt.Sprintf(`SELECT heap, count(*), count(*) FILTER (WHERE old),
  count(*) FILTER (WHERE a > filed), count(*) FILTER (WHERE a > filed AND a > %d)
FROM (SELECT tableoid AS heap, age(xmin) AS a, NOT %s OR %s AS old FROM %s WHERE %s) AS versions
JOIN (VALUES %s) AS files(heap, filed) USING (heap) GROUP BY heap`,
			r.Age(next), t.rowWrittenSince(r, horizon), altered, t.From, p.only, strings.Join(files, ", "))
	})
}

func inHeaps(oids []uint32) string {
	texts := make([]string, len(oids))
	for i, oid := range oids {
		texts[i] = strconv.FormatUint(uint64(oid), 10)
	}
	return "tableoid = ANY ('{" + strings.Join(texts, ",") + "}'::oid[])"
}
