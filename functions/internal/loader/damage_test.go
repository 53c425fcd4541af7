package loader

import (
	"testing"
	"time"

	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
)

// withMarkedRow leaves BigQuery with a row that the source no longer has.
func withMarkedRow(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t)
	f.Commit(f.NextBatch(batch.AddedRows))
	f.Delete(101)
	f.apply(f.NextBatch(batch.AllRows))
	return f
}

func (f *fixture) wantRemoval(table, column string, rows int64) {
	f.t.Helper()
	got := f.Progress().Removals
	if len(got) != 1 || got[0].Table != table || got[0].Column != column || got[0].Rows != rows || got[0].Restore == "" {
		f.t.Errorf("the removals are %+v, want %d rows of %s %s", got, rows, table, column)
	}
	f.wantLogged(logs.RowsLost, 1)
}

func TestSweepFindsDamageAndAReloadCountsWhatIsLost(t *testing.T) {
	t.Parallel()
	for cause, sql := range map[string]string{
		"was dropped":              "DROP TABLE waybill.orders",
		"but the ledger records 2": "DELETE FROM waybill.orders WHERE id = 101",
	} {
		t.Run(cause, func(t *testing.T) {
			f := withMarkedRow(t)
			f.Exec(sql)
			f.tend()
			f.wantBlocked(batch.Reload, cause)
			f.wantLogged(logs.TableDamaged, 1)

			f.apply(f.reload())
			f.WantRows("1=a")
			f.wantRemoval("orders", "", 1)
		})
	}
}

func TestDroppedColumnBlocksTheTableUntilItIsReloaded(t *testing.T) {
	f := withMarkedRow(t)
	f.Exec("ALTER TABLE waybill.orders DROP COLUMN name")
	f.push(f.NextBatch(batch.AddedRows))
	f.wantBlocked(batch.Reload, `column "name" was dropped`)

	reload := f.reload()
	reload.Replaces = 3
	f.apply(reload)
	f.WantRows("101=NULL(marked) 1=a")
	f.wantRemoval("orders", "name", 1)
}

func TestTableOfSomeoneElseIsNotWritten(t *testing.T) {
	f := newFixture(t)
	f.apply(f.NextBatch(batch.AddedRows))
	f.Must(f.Bucket.Delete(t.Context(), batch.ProgressName(f.Target)))
	other := f.NewSource(f.Target)
	other.Set(5, "other")
	m := other.NextBatch(batch.AllRows)
	m.Lineage = "other"
	f.push(m)
	f.wantBlocked(batch.TakeOver, "already has 2 rows")
	f.WantRows("101=b 1=a")
}

func TestLostDatedCopiesAreCounted(t *testing.T) {
	f := newFixture(t)
	for _, age := range []time.Duration{96 * time.Hour, 48 * time.Hour} {
		m := f.NextBatch(batch.AllRows)
		m.Deletes = batch.Apply
		m.History = &batch.History{}
		m.TakenAt = m.TakenAt.Add(-age)
		f.apply(m)
	}
	if got := f.Progress().History; got == nil || got.Rows != 4 || got.Earlier != 2 {
		t.Fatalf("the dated copies are counted as %+v", got)
	}

	// An older release kept no count.
	p := f.Progress()
	p.History = nil
	f.Put(batch.ProgressName(f.Target), p)
	f.tend()

	f.Exec("DELETE FROM waybill.orders__history WHERE id = 1")
	f.tend()
	f.wantBlocked(batch.Reload, "the history table has lost rows")
	f.wantRemoval("orders__history", "", 2)
}

func TestSweepMovesOnTheTimeAtWhichAnIdleTableWasWhole(t *testing.T) {
	f := newFixture(t)
	f.apply(f.NextBatch(batch.AddedRows))
	p := f.Progress()
	f.tend()
	if f.Progress().Revision != p.Revision {
		t.Error("a sweep has written the progress of a table that was just loaded")
	}
	p.IntactAt = time.Now().Add(-2 * intactEvery)
	f.Put(batch.ProgressName(f.Target), p)
	f.tend()
	if age := time.Since(f.Progress().IntactAt); age < metadataLag || age > intactEvery {
		t.Errorf("the table was last whole %v ago", age)
	}
}
