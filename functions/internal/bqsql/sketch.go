package bqsql

import (
	"fmt"
	"math"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// keyHash computes sketch.Hash of a stored row's key.
func (s Shape) keyHash() string {
	texts := list(s.Key, ", ", func(name string) string {
		value := s.stored().values[s.Index(name)]
		t := s.TypeOf(name)
		// Google documents no format for a timestamp or a decimal as text, so they go through an integer.
		switch t {
		case schema.String:
			return value
		case schema.DateTime, schema.Timestamp:
			return text(position(value, t))
		case schema.Numeric:
			return text("SAFE_CAST(" + value + " AS INT64)")
		default:
			return text(value)
		}
	})
	return fmt.Sprintf("(FARM_FINGERPRINT(ARRAY_TO_STRING([%s], %s)) & %d)", texts, String(record.Separator), math.MaxInt64)
}

// Sketch sums the keys of the unmarked rows in spans into the cells of a sketch with the given bands.
func (s Shape) Sketch(spans []batch.Span, widths []int64) string {
	spans = batch.Union(spans)
	bounds := batch.Bounds(spans)
	bins := list(spans, ", ", func(span batch.Span) string {
		first, _ := span.Bins(bounds)
		return number(first)
	})
	var (
		bands [][]string
		first int64
	)
	for _, width := range widths {
		bands = append(bands, []string{number(first), number(width)})
		first += width
	}
	return fmt.Sprintf(`SELECT c.cell, COUNT(*) AS n, CAST(SUM(CAST(c.key_hash AS NUMERIC)) AS STRING) AS total
FROM (
  SELECT b.first_cell + MOD(k.key_hash, b.width) AS cell, k.key_hash
  FROM (SELECT %s AS key_hash FROM %s WHERE %s AND %s AND %s IN (%s)) AS k
  CROSS JOIN %s AS b) AS c
GROUP BY c.cell`, s.keyHash(), s.from(), live, s.within(spans), bin(s.cursor(s.stored()), s.Axis(), bounds), bins,
		inline([]string{"first_cell", "width"}, bands))
}

// NotInSketch names the stored rows that a batch's sketch lacks: each has changed, or has left the source.
type NotInSketch struct {
	Batch  int64
	Hashes []int64
}

// notInSketchBin holds those rows. The batch lists it with no keys, so any that it does not ship are gone.
const notInSketchBin = batch.NullBin - 1

// notInSketchListing returns SQL for the listing of that bin, to add to the others.
func (a Apply) notInSketchListing() string {
	if len(a.NotInSketch.Hashes) == 0 {
		return ""
	}
	return fmt.Sprintf("\n  UNION ALL SELECT %d, %d", notInSketchBin, a.NotInSketch.Batch*perBatch)
}

// storedBin returns the bin by which a stored row meets the listings.
func (a Apply) storedBin() string {
	usual := a.listingBin(a.stored())
	if len(a.NotInSketch.Hashes) == 0 {
		return usual
	}
	return fmt.Sprintf("IF(%s IN UNNEST([%s]), %d, %s)", a.keyHash(), list(a.NotInSketch.Hashes, ",", number), notInSketchBin, usual)
}
