package loader

import (
	"context"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// The ledger counts only final tables, so the progress keeps the count of a table's dated copies.

func (t *table) historyTable() bqsql.Table { return t.Warehouse.Final(t.target + schema.HistorySuffix) }

// countHistory counts the history table, which is nil if there is none, and returns the bytes billed.
func (t *table) countHistory(ctx context.Context, stored *warehouse.Stored, takenAt time.Time) (batch.DatedCopies, int64, error) {
	copies := batch.DatedCopies{TakenAt: takenAt}
	if stored == nil {
		return copies, 0, nil
	}
	id := t.newID(t.progress.Applied) + "_copies"
	counts, billed, err := t.Warehouse.Rows[struct{ N, Recent int64 }](ctx, id, bqsql.CountCopies(t.historyTable(), stored.Columns, takenAt))
	if err != nil {
		return copies, 0, err
	}
	copies.Rows = counts[0].N
	copies.Earlier = counts[0].N - counts[0].Recent
	return copies, billed, nil
}

// recordHistory counts the dated copies after a snapshot, and returns the bytes billed. takenAt is zero if the table keeps none.
func (t *table) recordHistory(ctx context.Context, takenAt time.Time) (int64, error) {
	if takenAt.IsZero() {
		t.progress.History = nil
		return 0, nil
	}
	stored, err := t.Warehouse.Get(ctx, t.historyTable())
	if err != nil {
		return 0, err
	}
	if stored == nil {
		// It was dropped since the step began.
		if _, err := t.checkHistory(ctx, takenAt); err != nil {
			return 0, err
		}
	}
	copies, billed, err := t.countHistory(ctx, stored, takenAt)
	if err != nil {
		return 0, err
	}
	t.progress.History = &copies
	return billed, nil
}

// startHistoryCount counts dated copies of which the progress has no count, and reports whether there were such.
func (t *table) startHistoryCount(ctx context.Context) (bool, error) {
	_, written := t.progress.ColumnMaps[t.historyTable().Name]
	if !written || t.progress.History != nil {
		return false, nil
	}
	last, err := t.readEntry(ctx, t.progress.Applied)
	if err != nil || last.History == nil {
		return false, err
	}
	_, err = t.recordHistory(ctx, last.TakenAt)
	return true, err
}

// checkHistory reports whether the history table has as many rows as are recorded.
// If not, it records the loss of those that a snapshot taken at takenAt does not write again.
func (t *table) checkHistory(ctx context.Context, takenAt time.Time) (bool, error) {
	recorded := t.progress.History
	if recorded == nil {
		return true, nil
	}
	stored, err := t.Warehouse.Get(ctx, t.historyTable())
	if err != nil {
		return false, err
	}
	if stored != nil && stored.Rows == recorded.Rows {
		return true, nil
	}
	found, _, err := t.countHistory(ctx, stored, takenAt)
	if err != nil {
		return false, err
	}
	if found.Rows >= recorded.Rows {
		return true, nil
	}
	intactAt, err := t.lastIntact(ctx)
	if err != nil {
		return false, err
	}
	t.addRemoval(batch.Removal{Table: t.historyTable().Name, Rows: max(0, recorded.Before(takenAt)-found.Earlier), IntactAt: intactAt})
	return false, nil
}
