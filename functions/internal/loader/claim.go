package loader

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/shared/batch"
)

// claim stores the table's next step. Where the next move needs no job, it makes that move and leaves no step.
func (t *table) claim(ctx context.Context, waiting queue) error {
	first, replaced := waiting[0], waiting.replacement()
	if replaced.batch > 0 && (first.invalid != nil || first.Batch <= t.progress.Abandoned) {
		return t.skip(ctx, first, replaced)
	}
	if errors.Is(first.invalid, batch.ErrTooNew) {
		return &fault{cause: first.invalid.Error(), remedy: batch.Retry}
	}
	if first.invalid != nil {
		return &fault{cause: first.invalid.Error(), remedy: batch.Replace}
	}
	if err := first.CheckCounts(); err != nil && replaced.batch == 0 {
		return &fault{cause: err.Error(), remedy: batch.Replace}
	}
	if recovered, err := t.recover(ctx, waiting); err != nil || recovered {
		return err
	}
	step := &batch.Step{ID: t.newID(first.Batch)}
	for _, d := range t.destinations(first.Manifest) {
		change, err := t.planColumns(ctx, d, waiting)
		if err != nil {
			return err
		}
		layout := t.progress.ColumnMaps[d.name.Name]
		layout.Columns = change.Columns
		if change.Alters() {
			step.Script, step.Alters, step.ColumnMap = bqsql.Alter(d.name, change.Widened, change.Renames), d.name.Name, &layout
			step.Receipts = t.drafts(waiting[:1], replaced)
			t.progress.Step = step
			return t.save(ctx, step.Receipts...)
		}
		t.setLayout(d.name.Name, layout)
	}
	empty := t.progress.Ledgered == 0 && !waiting.rebases()
	group := waiting.together(t.matchesByKey(first.Table) || (empty && len(first.Table.Key) > 0))
	if t.progress.Failure != nil || first.Batch <= t.progress.OneByOneThrough {
		// Alone, the first batch either succeeds or is shown to be the one at fault.
		group = waiting[:1]
	}
	// Row ids follow the clock so that they stay unique even if the progress is lost.
	step.FirstRow = max(t.progress.NextRow, time.Now().UnixNano())
	t.progress.NextRow = step.FirstRow
	for _, e := range group {
		t.progress.NextRow += e.Records()
	}
	step.Receipts, step.Columns = t.drafts(group, replaced), len(first.Table.Columns)
	if last := group[len(group)-1]; len(last.Table.Key) == 0 && last.Changes != nil && len(last.Windows.Pending()) > 0 {
		// Changes fill no stored row's new column, and the copy that follows must still find those rows by their values.
		step.Columns = 0
	}
	t.progress.Step, t.progress.Lineage = step, first.Lineage
	return t.save(ctx, step.Receipts...)
}

// newID starts the IDs of a step's jobs, and names its staging table.
func (t *table) newID(number int64) string {
	digest := sha256.Sum256([]byte(t.Warehouse.Final(t.target).String()))
	return fmt.Sprintf("waybill_%x_%d_%s", digest[:6], number, rand.Text()[:16])
}

// skip passes over a replaced batch of which nothing can be loaded.
func (t *table) skip(ctx context.Context, e entry, replaced replacement) error {
	loss := lossOf(e, replaced, e.Parts)
	if e.invalid != nil && !replaced.recovered {
		loss = &batch.Loss{Batch: e.Batch}
	}
	t.addLoss(loss)
	t.progress.Applied, t.progress.Failure = e.Batch, nil
	receipts := t.drafts(queue{e}, replaced)
	if err := t.save(ctx, concluded(receipts[0])); err != nil {
		return err
	}
	t.logLoss(ctx, loss)
	return nil
}

// recover runs before a table's first batch. If the final table is already in
// use, either the ledger shows how far this lineage has come, or the table is someone else's.
func (t *table) recover(ctx context.Context, waiting queue) (bool, error) {
	if t.progress.Ledgered > 0 {
		return false, nil
	}
	final, err := t.Warehouse.Get(ctx, t.Warehouse.Final(t.target))
	if err != nil || final == nil {
		return false, explain(err)
	}
	newest, _, err := t.newestInLedger(ctx, waiting[0].Lineage, waiting[0].Batch, batch.MaxBatch)
	if err != nil || (newest == nil && (final.Rows == 0 || waiting.rebases())) {
		return false, err
	}
	if newest == nil {
		return false, &fault{
			cause:  fmt.Sprintf("table %s already has %d rows, which %s does not record as this bucket's", t.target, final.Rows, bqsql.LedgerTable),
			remedy: batch.TakeOver,
		}
	}
	t.progress.Lineage = waiting[0].Lineage
	t.advanceTo(*newest)
	return true, t.save(ctx)
}
