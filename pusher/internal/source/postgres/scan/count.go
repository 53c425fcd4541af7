package scan

import (
	"context"
	"fmt"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

type binCount struct {
	Bin  int
	Rows int64
}

// CountRows counts the rows of each window. Unlike a stamp, that hashes and gathers nothing.
func (t *Table) CountRows(ctx context.Context, windows batch.Windows) (map[batch.Span]int64, error) {
	passes := t.passes(windows)
	found, err := collect[binCount](ctx, t, passes, t.countSQL)
	if err != nil {
		return nil, fmt.Errorf("count: %w", err)
	}
	counts := make(map[batch.Span]int64, len(windows))
	for i, p := range passes {
		byBin := map[int]int64{}
		for _, count := range found[i] {
			byBin[count.Bin] = count.Rows
		}
		bins := binsOf(p.windows)
		for _, w := range p.windows {
			counts[w.Span] += byBin[bins.of(w)]
		}
	}
	return counts, nil
}

func (t *Table) countSQL(_ *pg.Reader, p pass) string {
	sql := "SELECT " + t.bin(binsOf(p.windows)) + ", count(*) " + t.from(p)
	if len(p.windows) > 1 {
		sql += " GROUP BY 1"
	}
	return sql
}
