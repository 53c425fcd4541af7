package scan

import "testing"

func TestHeapThatHadAHundredRowsKeptThem(t *testing.T) {
	for name, c := range map[string]struct {
		count heapCount
		kept  bool
	}{
		"truncated and refilled":                        {heapCount{Rows: 100}, false},
		"the same, with rows of waiting transactions":   {heapCount{Rows: 100, Carried: 3, Early: 1}, false},
		"truncated, partly refilled and then clustered": {heapCount{Rows: 60, Carried: 60}, false},
		"vacuumed, with one row as it was":              {heapCount{Rows: 100, Old: 1}, true},
		"vacuumed after an update of all":               {heapCount{Rows: 100, Carried: 100}, true},
		"purged and vacuumed behind a long transaction": {heapCount{Rows: 10, Carried: 10, Early: 10}, true},
	} {
		if got := c.count.keptItsRows(100); got != c.kept {
			t.Errorf("%s: kept is %t", name, got)
		}
	}
}
