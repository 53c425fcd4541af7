package scan

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// After a truncation a key may be given to another row, which must not overwrite the one that has left.
// A new file alone does not prove a truncation: VACUUM FULL keeps the rows, with their versions,
// and ALTER TABLE writes them all again.

// Truncated returns the heaps (the table, or its partitions) that have been emptied or replaced since a batch.
// Restarted says that the server may have crashed since, which empties unlogged tables.
func (t *Table) Truncated(ctx context.Context, previous batch.Manifest, restarted bool) ([]uint32, error) {
	var xmin uint64
	for _, w := range previous.Windows {
		xmin = max(xmin, w.Xmin)
	}
	restarted = restarted && t.Snapshot.Booted != previous.Origin.Started
	filesChanged := previous.Origin.Files != t.Relation.Files
	if xmin == 0 || (!filesChanged && !restarted) {
		return nil, nil
	}
	xmin = max(xmin, t.Snapshot.Xmax-min(t.Snapshot.Xmax, batch.MaxXminAge))
	xmax := max(xmin, previous.Origin.Xmax)
	heaps, err := t.Snapshot.Heaps(ctx, *t.Listed)
	if err != nil {
		return nil, err
	}
	change := tableChange{swapped: previous.Origin.Relation != t.Relation.OID, migrated: t.Migrated(previous.Origin)}
	if t.Relation.Partitions == "" {
		change.rows = previous.Windows.Rows()
	}
	var (
		joined   []uint32
		suspects []pg.Heap
	)
	for _, h := range heaps {
		renewed := filesChanged && h.Filing != pg.FiledByCreate && t.Snapshot.Since(h.Changer, xmin)
		switch {
		case change.swapped:
			suspects = append(suspects, h)
		case t.Snapshot.Since(h.Joiner, xmax):
			joined = append(joined, h.OID)
		case restarted && h.Unlogged:
			h.Filing = pg.FiledByTruncate
			suspects = append(suspects, h)
		case renewed:
			suspects = append(suspects, h)
		}
	}
	var truncated []uint32
	// A partition that is only added takes no other's keys, though an update may move rows to it.
	if previous.Origin.Heaps+len(joined) > len(heaps) {
		truncated = joined
	}
	counts, err := t.countHeaps(ctx, suspects, xmin, xmax)
	if err != nil {
		return nil, fmt.Errorf("look for a truncation: %w", err)
	}
	for _, h := range suspects {
		var count heapCount
		i := slices.IndexFunc(counts, func(c heapCount) bool { return c.OID == h.OID })
		if i >= 0 {
			count = counts[i]
		}
		if !change.kept(h.Filing, count) {
			truncated = append(truncated, h.OID)
		}
	}
	return truncated, nil
}

// tableChange is what has become of a table since its last batch.
type tableChange struct {
	// swapped says that another table has taken its name, and migrated that its columns have changed as in a rewrite.
	swapped, migrated bool
	// rows is how many it had, or 0 if that is not known for each heap.
	rows int64
}

// heapCount sorts the rows of a heap by their versions.
type heapCount struct {
	OID  uint32
	Rows int64
	// Old rows were there at the last batch. Altered ones were written by a transaction that altered a column.
	Old, Altered int64
	// Carried rows are older than the heap's last change, and Early ones than the end of the last batch's snapshot too.
	Carried, Early int64
}

// kept reports whether a heap's rows continue those of the last batch. In doubt they do not, which loses nothing.
func (t tableChange) kept(filing pg.Filing, c heapCount) bool {
	switch {
	case c.Old > 0:
		return true
	case t.swapped:
		return t.migrated || 2*c.Early > c.Rows
	case filing == pg.FiledByTruncate:
		return false
	case t.migrated || c.Altered > 0 || 2*c.Early > c.Rows:
		return true
	default:
		// A table that was truncated, refilled and clustered is told only by having fewer rows.
		shrunk := 2*c.Carried > c.Rows && 10*c.Rows < 9*t.rows
		return filing == pg.FiledByRewrite && !shrunk
	}
}

func (t *Table) countHeaps(ctx context.Context, heaps []pg.Heap, xmin, xmax uint64) ([]heapCount, error) {
	if len(heaps) == 0 {
		return nil, nil
	}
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
	return collectAll[heapCount](ctx, t, rows, func(r *pg.Reader, p pass) string {
		files := make([]string, len(heaps))
		for i, h := range heaps {
			files[i] = fmt.Sprintf("(%d::oid, %d)", h.OID, r.Age(uint64(h.Changer)))
		}
		return fmt.Sprintf(`SELECT heap, count(*), count(*) FILTER (WHERE old), count(*) FILTER (WHERE altered),
  count(*) FILTER (WHERE a > filed), count(*) FILTER (WHERE a > filed AND a > %d)
FROM (SELECT tableoid AS heap, age(xmin) AS a, NOT %s AS old, %s AS altered FROM %s WHERE %s) AS versions
JOIN (VALUES %s) AS files(heap, filed) USING (heap) GROUP BY heap`,
			r.Age(xmax), t.rowWrittenSince(r, xmin), altered, t.From, p.only, strings.Join(files, ", "))
	})
}

func inHeaps(oids []uint32) string {
	texts := make([]string, len(oids))
	for i, oid := range oids {
		texts[i] = strconv.FormatUint(uint64(oid), 10)
	}
	return "tableoid = ANY ('{" + strings.Join(texts, ",") + "}'::oid[])"
}
