package scan

import (
	"math"
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Tally stamps windows from the rows of the COPY that ships them, which spares the source a second pass.
// It must add up what stampSQL does.
type Tally struct {
	table  *Table
	reader *pg.Reader
	bins
	// sums are by bin, from NullBin on.
	sums []tallied
	// cursor and key are indexes among the fields, or -1 where the stamp does not need them.
	cursor, key int
}

type tallied struct {
	batch.Stamp
	recent                 int64
	keys, recentKeys, last batch.KeyRange
	// youngest and oldest are the ages that a recent row can have.
	youngest, oldest int32
}

// NewTally returns the tally of a piece that stamps.
func (t *Table) NewTally(r *pg.Reader, piece Piece) *Tally {
	b := binsOf(piece.Stamps)
	tally := &Tally{
		table:  t,
		reader: r,
		bins:   b,
		sums:   make([]tallied, len(b.bounds)+2),
		cursor: -1,
		key:    -1,
	}
	for _, w := range b.windows {
		sum := &tally.sums[b.of(w)-batch.NullBin]
		sum.youngest, sum.oldest = t.agesSince(r, w.Xmin)
	}
	if t.Shape.Cursor != "" {
		tally.cursor = t.Shape.Index(t.Shape.Cursor)
	}
	if t.Shape.TracksKeys() {
		tally.key = t.Shape.Index(t.Shape.Key[0])
	}
	return tally
}

// Add counts one row, whose fields are in COPY's binary form.
func (t *Tally) Add(version uint32, identity int64, fields [][]byte) {
	var (
		bin      int
		position int64
	)
	switch {
	case t.cursor < 0:
	case fields[t.cursor] == nil:
		bin = batch.NullBin
	default:
		position = t.position(t.cursor, fields)
		var onBound bool
		bin, onBound = slices.BinarySearch(t.bounds, position)
		if onBound {
			bin++
		}
	}
	sum := &t.sums[bin-batch.NullBin]
	var key int64
	if t.key >= 0 {
		key = t.position(t.key, fields)
	}
	age := t.reader.Age(uint64(version))
	if version < firstOrdinaryID {
		age = math.MaxInt32
	}
	if sum.youngest <= age && age <= sum.oldest {
		widen(&sum.recentKeys, key, sum.recent)
		sum.recent++
	}
	widen(&sum.keys, key, sum.Rows)
	widen(&sum.last, position, sum.Rows)
	sum.Stamp = sum.Plus(batch.Stamp{
		Rows:     1,
		Versions: int64(version),
		Hash:     uint64(identity >> 32 * int64(version)),
		Keys:     uint64(identity),
	})
}

// firstOrdinaryID is the lowest transaction ID that has an age.
const firstOrdinaryID = 3

func (t *Tally) position(column int, fields [][]byte) int64 {
	return encode.Position(t.table.Fields[column].Source.Type.OID, fields[column])
}

// widen adds a value to a range. Others is how many values the range holds so far.
func widen(r *batch.KeyRange, value, others int64) {
	if others == 0 {
		r.Min = value
		r.Max = value
	}
	r.Min = min(r.Min, value)
	r.Max = max(r.Max, value)
}

// Stamps returns the stamps of the piece's windows.
func (t *Tally) Stamps() Stamps {
	stamps := Stamps{}
	axis := t.table.Shape.Axis()
	for _, w := range t.windows {
		sum := t.sums[t.of(w)-batch.NullBin]
		stamped := Stamped{Stamp: sum.Stamp, Recent: sum.recent}
		if t.key >= 0 && sum.Rows > 0 {
			stamped.KeyRange = &sum.keys
		}
		if t.key >= 0 && sum.recent > 0 {
			stamped.RecentKeys = &sum.recentKeys
		}
		if t.table.growsAtEnd() && w.To == batch.Highest && sum.Rows > 0 {
			stamped.Last = new(min(max(sum.last.Max, axis.First), axis.Last))
		}
		stamps[w.Span] = stamped
	}
	return stamps
}

// growsAtEnd reports whether new rows gather at the end of the axis, as on any but a uuid's or a hash's.
func (t *Table) growsAtEnd() bool {
	axis := t.Shape.Axis()
	return axis.Type != "" && axis.Type != schema.String && t.Shape.Cursor != schema.HashColumn
}
