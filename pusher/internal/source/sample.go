package source

import (
	"slices"

	"waybill.invalid/shared/batch"
)

// Sample estimates how a column's values are spread.
type Sample struct {
	Rows, Nulls int64
	// Quantiles are evenly spaced positions, from the lowest to the highest. There are none if every value is NULL.
	Quantiles []int64
}

// MostQuantiles is the number of steps in a sample.
const MostQuantiles = 2000

// Cuts returns the bounds that divide a span's sampled rows into windows of about the given size.
func (s Sample) Cuts(span batch.Span, size int64) []int64 {
	var cuts []int64
	windows := min((s.Rows-s.Nulls+size-1)/size, MostQuantiles)
	for i := int64(1); i < windows && len(s.Quantiles) > 0; i++ {
		if cut := s.Quantiles[i*int64(len(s.Quantiles)-1)/windows]; span.From < cut && cut < span.To && cut > s.Quantiles[0] {
			cuts = append(cuts, cut)
		}
	}
	return slices.Compact(cuts)
}

// Extent returns the lowest and highest sampled position, or nil.
func (s Sample) Extent() *batch.KeyRange {
	if len(s.Quantiles) == 0 {
		return nil
	}
	return &batch.KeyRange{Min: s.Quantiles[0], Max: s.Quantiles[len(s.Quantiles)-1]}
}
