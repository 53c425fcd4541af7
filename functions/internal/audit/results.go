package audit

import (
	"slices"

	"waybill.invalid/shared/batch"
)

// totalsRow is the row of bqsql.Ledger.Totals.
type totalsRow struct {
	Unmarked         int64 `bigquery:"unmarked"`
	Marked           int64 `bigquery:"marked"`
	RecordedUnmarked int64 `bigquery:"recorded_unmarked"`
	RecordedMarked   int64 `bigquery:"recorded_marked"`
}

// resultRow is a row of bqsql.Audit.SQL.
type resultRow struct {
	Bin            int    `bigquery:"bin"`
	Kind           string `bigquery:"kind"`
	Sample         string `bigquery:"sample"`
	Source         int64  `bigquery:"sourced"`
	Stored         int64  `bigquery:"stored"`
	Versions       int64  `bigquery:"versions"`
	Unpushed       int64  `bigquery:"unpushed"`
	Early          int64  `bigquery:"unpushed_early"`
	EarlyDifferent int64  `bigquery:"different_early"`
	Gone           int64  `bigquery:"gone"`
	Missing        int64  `bigquery:"missing"`
	Extra          int64  `bigquery:"extra"`
	Doubled        int64  `bigquery:"doubled"`
	Different      int64  `bigquery:"different"`
}

// comparisons adds up the rows into one comparison for each span.
func comparisons(spans []batch.Span, rows []resultRow) []batch.Comparison {
	all := make([]batch.Comparison, len(spans))
	bounds := batch.Bounds(spans)
	byBin := map[int]*batch.Comparison{}
	for i, span := range spans {
		first, _ := span.Bins(bounds)
		byBin[first] = &all[i]
	}
	for _, r := range rows {
		r.addTo(byBin[r.Bin])
	}
	return all
}

func (r resultRow) addTo(c *batch.Comparison) {
	c.Source += r.Source
	c.Stored += r.Stored
	c.Versions += r.Versions
	c.Unpushed += r.Unpushed
	c.Gone += r.Gone
	c.Early += r.Early
	c.EarlyDifferent += r.EarlyDifferent
	c.Missing.Rows += r.Missing
	c.Extra.Rows += r.Extra
	c.Doubled.Rows += r.Doubled
	c.Different.Rows += r.Different
	// Only a damaged row has a sample, and so a kind.
	if r.Sample != "" {
		finding := c.Findings()[slices.Index(batch.DamageKinds, r.Kind)]
		finding.Keys = append(finding.Keys, r.Sample)
		slices.Sort(finding.Keys)
	}
}
