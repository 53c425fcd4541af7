package scan

import (
	"slices"
	"testing"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

func evenSample(rows, from, to int64) source.Sample {
	s := source.Sample{Rows: rows}
	for i := range int64(quantiles + 1) {
		s.Quantiles = append(s.Quantiles, from+(to-from)*i/quantiles)
	}
	return s
}

func TestMergedSampleWeighsSlicesByTheirRows(t *testing.T) {
	all := merged([]source.Sample{evenSample(3000, 1000, 1999), {Rows: 7, Nulls: 7}, evenSample(1000, 0, 999)})
	if all.Rows != 4007 || all.Nulls != 7 || *all.Extent() != (batch.KeyRange{Min: 0, Max: 1999}) {
		t.Fatalf("%d rows, %d NULLs, extent %v", all.Rows, all.Nulls, all.Extent())
	}
	cuts := all.Cuts(batch.Span{From: batch.Lowest, To: batch.Highest}, 1000)
	near := func(got, want int64) bool { return max(got-want, want-got) < 5 }
	if !slices.EqualFunc(cuts, []int64{1000, 1333, 1666}, near) {
		t.Errorf("cuts are %v", cuts)
	}
}
