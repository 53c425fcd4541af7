package loader

import (
	"slices"
	"strings"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// maxRemovals bounds those that the progress keeps. The oldest go first.
const maxRemovals = 50

// rowCounts counts a final table's rows, marked ones too.
type rowCounts struct {
	Rows   int64 `bigquery:"n"`
	Marked int64 `bigquery:"marked"`
}

func (c rowCounts) unmarked() int64 { return c.Rows - c.Marked }

// onlyInBigQuery counts the rows that the source is known not to have: a changelog's, or else the marked ones.
func (c rowCounts) onlyInBigQuery(target string) int64 {
	if strings.HasSuffix(target, schema.ChangelogSuffix) {
		return c.Rows
	}
	return c.Marked
}

// removedFrom counts the rows that were in BigQuery alone, and are not among those found.
// A row that has only lost its mark is still there, and the reload marks it again.
func removedFrom(target string, recorded, found rowCounts) int64 {
	missing := recorded.onlyInBigQuery(target) - found.onlyInBigQuery(target)
	return max(0, min(missing, recorded.Rows-found.Rows))
}

// rowsMayHaveLeft reports whether the source may have lost rows that the batches were to ship again.
// replaced says that the batches have failed, and so were taken before the reload began.
func (q queue) rowsMayHaveLeft(replaced bool) bool {
	for _, e := range q {
		streamed := e.Gap || (e.Changes != nil && e.Changes.Deletes)
		untraced := e.LayoutChanged || (e.Replaces > 0 && !e.NoRowsLost)
		// A reload ships windows whole. Any other window is verified row by row, so BigQuery had those that left it.
		stamped := slices.ContainsFunc(e.Windows.Shipped(), func(w batch.Window) bool {
			return w.MayHaveDeletes && (replaced || w.Content == batch.AllRows)
		})
		if streamed || untraced || stamped {
			return true
		}
	}
	return false
}

// withShortfall adds a shortfall, or joins it to the one that an earlier attempt has found.
func withShortfall(open []batch.Shortfall, s batch.Shortfall) []batch.Shortfall {
	i := slices.IndexFunc(open, func(o batch.Shortfall) bool { return o.IntactAt.Equal(s.IntactAt) })
	if i < 0 {
		return append(open, s)
	}
	open[i].Rows = max(open[i].Rows, s.Rows)
	open[i].Unmarked = open[i].Unmarked || s.Unmarked
	return open
}

// judgeShortfall returns what a step of the reload shows to be lost. tableRows counts the table afterwards.
func judgeShortfall(s batch.Shortfall, step batch.Step, tableRows int64) batch.Removal {
	r := batch.Removal{IntactAt: s.IntactAt, More: s.Unmarked && step.RowsLeft}
	if step.Completes {
		// Where deletes are marked, no batch makes a table smaller.
		r.Rows = max(0, s.Rows-tableRows)
	}
	return r
}

// withRemoval adds a removal if it holds news. One that is known and has grown is found anew, and so alerts again.
func withRemoval(known []batch.Removal, r batch.Removal, now time.Time) []batch.Removal {
	if r.Rows == 0 && !r.More {
		return known
	}
	r.FoundAt = now
	if n := len(known); n > 0 && !now.After(known[n-1].FoundAt) {
		r.FoundAt = known[n-1].FoundAt.Add(time.Microsecond)
	}
	i := slices.IndexFunc(known, func(k batch.Removal) bool {
		return k.Table == r.Table && k.Column == r.Column && k.IntactAt.Equal(r.IntactAt)
	})
	if i >= 0 {
		r.Rows = max(r.Rows, known[i].Rows)
		r.More = r.More || known[i].More
		if r.Rows == known[i].Rows && r.More == known[i].More {
			return known
		}
		known = slices.Delete(known, i, i+1)
	}
	known = append(known, r)
	return known[max(0, len(known)-maxRemovals):]
}
