package batch

import (
	"cmp"
	"math"
	"slices"

	"waybill.invalid/shared/schema"
)

// The ends of an axis. A span that has one is open on that side.
const (
	Lowest  int64 = math.MinInt64
	Highest int64 = math.MaxInt64
)

// Span is a half-open range of positions on a table's axis, or the rows whose cursor is NULL.
type Span struct {
	Null bool  `json:"null,omitempty"`
	From int64 `json:"from,omitempty,string"`
	To   int64 `json:"to,omitempty,string"`
}

// Everything returns the spans that cover a table.
func Everything(t schema.Table) []Span {
	values := Span{From: Lowest, To: Highest}
	if t.Cursor == "" {
		return []Span{values}
	}
	return []Span{{Null: true}, values}
}

// Overlaps reports whether a row could lie in both spans.
func (s Span) Overlaps(other Span) bool {
	if s.Null || other.Null {
		return s.Null == other.Null
	}
	return s.From < other.To && other.From < s.To
}

// OverlapsAny reports whether s overlaps one of spans.
func (s Span) OverlapsAny(spans []Span) bool { return slices.ContainsFunc(spans, s.Overlaps) }

// Describe formats the span for people.
func (s Span) Describe(axis schema.Axis) string {
	switch {
	case s.Null:
		return "NULL"
	case s.From == Lowest && s.To == Highest:
		return "all"
	case s.From == Lowest:
		return "below " + axis.Text(s.To)
	case s.To == Highest:
		return "from " + axis.Text(s.From)
	default:
		return axis.Text(s.From) + " to " + axis.Text(s.To)
	}
}

func (s Span) validOn(axis schema.Axis) bool {
	if s.Null {
		return s.From == 0 && s.To == 0 && axis.Type != ""
	}
	fromValid := s.From == Lowest || axis.Holds(s.From)
	toValid := s.To == Highest || axis.Holds(s.To)
	return s.From < s.To && fromValid && toValid
}

// Union returns the fewest spans that cover the same rows, in order, NULL first.
func Union(spans []Span) []Span {
	var union []Span
	if slices.Contains(spans, Span{Null: true}) {
		union = append(union, Span{Null: true})
	}
	byStart := func(a, b Span) int { return cmp.Compare(a.From, b.From) }
	for _, s := range slices.SortedFunc(slices.Values(spans), byStart) {
		last := len(union) - 1
		switch {
		case s.Null:
		case last >= 0 && !union[last].Null && s.From <= union[last].To:
			union[last].To = max(union[last].To, s.To)
		default:
			union = append(union, s)
		}
	}
	return union
}

// Bounds returns the closed ends of spans, in order and without repeats.
func Bounds(spans []Span) []int64 {
	var bounds []int64
	for _, s := range spans {
		if !s.Null {
			bounds = append(bounds, s.From, s.To)
		}
	}
	bounds = slices.DeleteFunc(bounds, func(b int64) bool { return b == Lowest || b == Highest })
	slices.Sort(bounds)
	return slices.Compact(bounds)
}

// NullBin is the bin of rows whose cursor is NULL.
const NullBin = -1

// Bins returns the first and last bin that s covers. A row's bin is the
// number of bounds at or below its position: width_bucket in PostgreSQL,
// RANGE_BUCKET in BigQuery.
func (s Span) Bins(bounds []int64) (first, last int) {
	if s.Null {
		return NullBin, NullBin
	}
	first, onBound := slices.BinarySearch(bounds, s.From)
	if onBound {
		first++
	}
	last, _ = slices.BinarySearch(bounds, s.To)
	return first, last
}
