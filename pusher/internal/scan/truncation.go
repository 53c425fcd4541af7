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
	var since uint64
	for _, w := range previous.Windows {
		since = max(since, w.Horizon)
	}
	if since == 0 || previous.Origin.Files == t.Relation.Files || t.Migrated(previous.Origin) {
		return nil, nil
	}
	since = max(since, t.Snapshot.Next-min(t.Snapshot.Next, batch.OldestHorizon))
	heaps, err := t.Snapshot.RenewedHeaps(ctx, *t.Listed, since)
	if err != nil {
		return nil, err
	}
	if previous.Origin.Relation == t.Relation.OID && (!t.KeyProven || t.Relation.Partitions == "") {
		// An update can move a row to a new partition, unless an index holds the partition's column in the key.
		heaps = slices.DeleteFunc(heaps, func(h source.Heap) bool { return h.New })
	}
	if len(heaps) == 0 {
		return nil, nil
	}
	var truncated []uint32
	for _, h := range heaps {
		truncated = append(truncated, h.OID)
	}
	kept, err := t.heapsWithKeptRows(ctx, heaps, truncated, since)
	return slices.DeleteFunc(truncated, func(oid uint32) bool { return slices.Contains(kept, heapRow{oid}) }), err
}

type heapRow struct{ OID uint32 }

// heapsWithKeptRows returns those that have a row from before a transaction, or one that an ALTER TABLE has written.
func (t *Table) heapsWithKeptRows(ctx context.Context, heaps []source.Heap, oids []uint32, since uint64) ([]heapRow, error) {
	var alterers, conditions []string
	for _, h := range heaps {
		alterers = append(alterers, h.Alterers...)
		conditions = append(conditions, h.Condition)
	}
	slices.Sort(alterers)
	rows := pass{only: inHeaps(oids)}
	const fewHeaps = 20
	if len(heaps) <= fewHeaps {
		rows = rows.and("(" + strings.Join(conditions, " OR ") + ")")
	}
	limit := ""
	if len(heaps) == 1 {
		limit = " LIMIT 1"
	}
	kept, err := collectAll[heapRow](ctx, t, rows, func(r *source.Reader, p pass) string {
		return fmt.Sprintf("SELECT DISTINCT oid FROM (SELECT tableoid AS oid FROM %s WHERE %s AND (NOT %s OR xmin = ANY ('{%s}'::xid[]))%s) AS kept",
			t.From, p.only, t.rowWrittenSince(r, since), strings.Join(slices.Compact(alterers), ","), limit)
	})
	if err != nil {
		return nil, fmt.Errorf("look for a truncation: %w", err)
	}
	return kept, nil
}

func inHeaps(oids []uint32) string {
	texts := make([]string, len(oids))
	for i, oid := range oids {
		texts[i] = strconv.FormatUint(uint64(oid), 10)
	}
	return "tableoid = ANY ('{" + strings.Join(texts, ",") + "}'::oid[])"
}
