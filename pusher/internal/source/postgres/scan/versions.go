package scan

import (
	"fmt"
	"math"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// A frozen row keeps its 32-bit xmin for ever, so on an old server its age can be any number, a negative one too.
// A row is therefore recent only if its age lies between a transaction's and that of the snapshot's end.

// version returns SQL for a row's xmin as a number. That is far cheaper through its age than
// through text, but the reserved IDs have no age.
func version(r *pg.Reader) string {
	return fmt.Sprintf("coalesce((%d::int8 - nullif(age(xmin), %d)) & %d, xmin::text::int8)",
		r.Reference(), math.MaxInt32, uint32(math.MaxUint32))
}

// writtenSince returns the SQL condition that a row was written by the transaction since(its window), or by a later one.
// Age and bin are SQL for the row's. If since gives 0, every row of the window meets the condition.
func (t *Table) writtenSince(r *pg.Reader, age string, b bins, bin string, since func(batch.Window) uint64) string {
	youngest := b.each(bin, func(w batch.Window) int32 {
		youngest, _ := t.agesSince(r, since(w))
		return youngest
	})
	oldest := b.each(bin, func(w batch.Window) int32 {
		_, oldest := t.agesSince(r, since(w))
		return oldest
	})
	return fmt.Sprintf("(%s <= %s AND %[1]s >= %[3]s)", age, oldest, youngest)
}

// agesSince returns the ages that the rows written from a transaction on can have.
func (t *Table) agesSince(r *pg.Reader, since uint64) (youngest, oldest int32) {
	if since == 0 {
		return math.MinInt32, math.MaxInt32
	}
	return r.Age(t.Snapshot.Xmax - 1), r.Age(since)
}

func (t *Table) rowWrittenSince(r *pg.Reader, since uint64) string {
	youngest, oldest := t.agesSince(r, since)
	return fmt.Sprintf("age(xmin) BETWEEN %d AND %d", youngest, oldest)
}

func xminOf(w batch.Window) uint64 { return w.Xmin }

func xmaxOf(w batch.Window) uint64 { return w.Xmax }
