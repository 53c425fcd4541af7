package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/shared/batch"
)

// writer makes random changes. It never uses an ID twice.
type writer struct {
	*fixture
	random *rand.Rand
	lastID int64
}

func (w *writer) somewhere() int64 {
	if w.random.IntN(10) == 0 {
		return sourcetest.Null
	}
	return w.random.Int64N(10*w.lastID + 100)
}

func (w *writer) write() {
	rows := w.db.Rows("t")
	if len(rows) == 0 || w.random.IntN(6) == 0 {
		count := 1 + w.random.Int64N(40)
		sourcetest.Put(w.db, "t", sourcetest.Rows(w.lastID+1, w.lastID+count)...)
		w.lastID += count
		return
	}
	row := rows[w.random.IntN(len(rows))]
	switch w.random.IntN(5) {
	case 0:
		sourcetest.Delete(w.db, "t", row.ID)
		return
	case 1:
		w.lastID++
		row = sourcetest.Row{ID: w.lastID, Place: w.somewhere(), Note: "late"}
	case 2:
		row.Note = fmt.Sprint("updated", w.random.IntN(1000))
	default:
		row.Place = w.somewhere()
	}
	sourcetest.Put(w.db, "t", row)
}

// askForRange is a person's --from and --to.
func (w *writer) askForRange() {
	from := w.random.Int64N(10 * w.lastID)
	w.request.Only = &batch.Span{From: from, To: from + 1 + w.random.Int64N(200)}
	w.run()
	w.request.Only = nil
	w.startRun()
}

func (w *writer) wantNoDoubleOrFalseMark() {
	w.Helper()
	rows := w.replica.Rows()
	if len(slices.CompactFunc(slices.Clone(rows), func(a, b sourcetest.Row) bool { return a.ID == b.ID })) != len(rows) {
		w.Fatalf("a key is doubled: %v", rows)
	}
	for _, row := range w.db.Rows("t") {
		if slices.ContainsFunc(w.replica.Marked, func(marked sourcetest.Row) bool { return marked.ID == row.ID }) {
			w.Fatalf("row %d is marked, but has never left the source", row.ID)
		}
	}
}

// Rows are written between any two batches, and runs are cut short. Each batch must verify, and the end must equal the source.
func TestAnyHistoryEndsAsACopy(t *testing.T) {
	layouts := []string{"cursor: place", "", "cursor: place", "key: [], cursor: place", "cursor: place", "key: []"}
	for seed := range uint64(36) {
		settings := layouts[seed%uint64(len(layouts))]
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := writer{fixture: newFixture(t, settings, sourcetest.Rows(1, 60)), random: rand.New(rand.NewPCG(seed, 0)), lastID: 60}
			w.request.BatchRows = []int64{20, 50, 1000}[w.random.IntN(3)]
			w.request.RecheckAllBelow = []int64{0, 1_000_000}[w.random.IntN(2)]
			keyed := w.entry.Key == nil
			for range 25 {
				for range w.random.IntN(5) {
					w.write()
				}
				if w.entry.Cursor != "" && w.random.IntN(12) == 0 {
					w.askForRange()
				}
				if plan, _ := w.ship(); !plan.More || w.random.IntN(8) == 0 {
					w.startRun()
				}
				if keyed {
					w.wantNoDoubleOrFalseMark()
				}
			}

			w.request.RecheckAllBelow = 1_000_000
			w.run()
			w.wantCopied()
			w.startRun()
			if plan, _ := w.ship(); len(plan.Shipments) > 0 {
				t.Errorf("a table that has not changed ships %+v", plan.Shipments)
			}
		})
	}
}
