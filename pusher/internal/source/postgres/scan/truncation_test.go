package scan

import (
	"testing"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

func TestHeapThatHadAHundredRowsKeptThem(t *testing.T) {
	const (
		truncate = pg.FiledByTruncate
		rewrite  = pg.FiledByRewrite
		unknown  = pg.FiledByUnknown
	)
	for name, c := range map[string]struct {
		filing pg.Filing
		count  heapCount
		kept   bool
	}{
		"truncated and refilled":                        {truncate, heapCount{Rows: 100}, false},
		"the same, and altered in that transaction":     {truncate, heapCount{Rows: 100, Altered: 100}, false},
		"the same, and indexed afresh":                  {unknown, heapCount{Rows: 100, Carried: 100}, false},
		"truncated, partly refilled and then clustered": {rewrite, heapCount{Rows: 60, Carried: 60}, false},
		"truncated long ago":                            {truncate, heapCount{Rows: 100, Old: 1}, true},
		"vacuumed after an update of all":               {rewrite, heapCount{Rows: 100, Carried: 100}, true},
		"vacuumed before an update of all":              {rewrite, heapCount{Rows: 100}, true},
		"purged and vacuumed behind a long transaction": {rewrite, heapCount{Rows: 10, Carried: 10, Early: 10}, true},
	} {
		got := (tableChange{rows: 100}).kept(c.filing, c.count)
		if got != c.kept {
			t.Errorf("%s: kept is %t", name, got)
		}
	}
}
