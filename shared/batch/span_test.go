package batch_test

import (
	"math/rand/v2"
	"testing"

	"waybill.invalid/shared/batch"
)

func randomSpans(random *rand.Rand) []batch.Span {
	spans := make([]batch.Span, random.IntN(6))
	for i := range spans {
		from := random.Int64N(20) - 10
		spans[i] = []batch.Span{
			{Null: true}, {From: batch.Lowest, To: from}, {From: from, To: batch.Highest},
			{From: from, To: from + 1}, {From: from, To: from + 2}, {From: from, To: from + 5},
		}[random.IntN(6)]
	}
	return spans
}

func TestUnionCoversTheSameRowsWithFewestSpans(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		spans := randomSpans(random)
		union := batch.Union(spans)
		points := []batch.Span{{Null: true}}
		for position := int64(-12); position < 17; position++ {
			points = append(points, batch.Span{From: position, To: position + 1})
		}
		for _, point := range points {
			if point.OverlapsAny(spans) != point.OverlapsAny(union) {
				t.Fatalf("%v and its union %v differ at %v", spans, union, point)
			}
		}
		for i := 1; i < len(union); i++ {
			if union[i].Null || (!union[i-1].Null && union[i-1].To >= union[i].From) {
				t.Fatalf("the union %v is out of order, or could be shorter", union)
			}
		}
	}
}

func TestSlotsAreThoseOfTheSpansOwnRows(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		spans := randomSpans(random)
		bounds := batch.Bounds(spans)
		for position := int64(-12); position < 17; position++ {
			slot := 0
			for slot < len(bounds) && bounds[slot] <= position {
				slot++
			}
			for _, s := range spans {
				first, last := s.Bins(bounds)
				if inside := !s.Null && s.From <= position && position < s.To; inside != (first <= slot && slot <= last) {
					t.Fatalf("%v has slots %d to %d of %v, and %d is in slot %d", s, first, last, bounds, position, slot)
				}
			}
		}
	}
}
