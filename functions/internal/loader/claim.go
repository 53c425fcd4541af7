package loader

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/shared/batch"
)

// claim stores the table's next step. Where the first batch needs no job, it moves past it and leaves no step.
func (t *table) claim(ctx context.Context, waiting queue) error {
	first := waiting[0]
	replaced := waiting.replacement()
	if replaced.exists() && (first.invalid != nil || first.Batch <= t.progress.Abandoned) {
		return t.skip(ctx, first, replaced)
	}
	if err := checkManifest(first, replaced); err != nil {
		return err
	}
	applied, err := t.findApplied(ctx, waiting)
	if err != nil {
		return err
	}
	if applied != nil {
		return t.commit(ctx, foundInLedger{first.Lineage, *applied})
	}
	for _, d := range t.destinations(first.Manifest) {
		change, err := t.planColumns(ctx, d, waiting)
		if err != nil {
			return err
		}
		columnMap := t.progress.ColumnMaps[d.table.Name]
		columnMap.Columns = change.Columns
		if change.Alters() {
			return t.commit(ctx, alterClaimed{batch.Step{
				ID:        t.newID(first.Batch),
				Receipts:  []batch.Receipt{t.draft(first, replaced)},
				Script:    bqsql.Alter(d.table, change.Widened, change.Renames),
				Alters:    d.table.Name,
				ColumnMap: &columnMap,
			}})
		}
		setColumnMap(&t.progress, d.table.Name, columnMap)
	}
	return t.claimMerge(ctx, t.chooseBatches(waiting), replaced)
}

func checkManifest(e entry, replaced replacement) error {
	if errors.Is(e.invalid, batch.ErrTooNew) {
		return failure.New(batch.Retry, "%v", e.invalid)
	}
	if e.invalid != nil {
		return failure.New(batch.Replace, "%v", e.invalid)
	}
	// A replaced batch's parts are loaded whatever its counts say.
	if err := e.CheckCounts(); err != nil && !replaced.exists() {
		return failure.New(batch.Replace, "%v", err)
	}
	return nil
}

// chooseBatches returns the batches of the next step.
func (t *table) chooseBatches(waiting queue) queue {
	first := waiting[0]
	if t.progress.Failure != nil || first.Batch <= t.progress.OneByOneThrough {
		// Alone, the first batch either succeeds or is shown to be the one at fault.
		return waiting[:1]
	}
	empty := t.progress.Ledgered == 0 && !waiting.acceptsTable()
	return waiting.mergeable(t.matchesByKey(first.Table) || (empty && len(first.Table.Key) > 0))
}

func (t *table) claimMerge(ctx context.Context, batches queue, replaced replacement) error {
	first := batches[0]
	step := batch.Step{
		ID: t.newID(first.Batch),
		// Row ids follow the clock so that they stay unique even if the progress is lost.
		FirstRow: max(t.progress.NextRow, time.Now().UnixNano()),
		Columns:  len(first.Table.Columns),
	}
	var records int64
	for _, e := range batches {
		records += e.Records()
		step.Receipts = append(step.Receipts, t.draft(e, replaced))
	}
	last := batches.last()
	if len(last.Table.Key) == 0 && last.Changes != nil && len(last.Windows.Pending()) > 0 {
		// Changes fill no stored row's new column, and the copy that follows must still find those rows by their values.
		step.Columns = 0
	}
	return t.commit(ctx, mergeClaimed{step: step, lineage: first.Lineage, records: records})
}

// newID starts the IDs of a step's jobs, and names its staging table.
func (t *table) newID(number int64) string {
	return fmt.Sprintf("%s_%d_%s", t.Warehouse.JobPrefix(t.target), number, rand.Text()[:16])
}

// skip passes over a replaced batch of which nothing can be loaded.
func (t *table) skip(ctx context.Context, e entry, replaced replacement) error {
	loss := lossOf(e, replaced, e.Parts)
	if e.invalid != nil && !replaced.noRowsLost {
		// Without a manifest, nothing tells how many rows there were.
		loss = &batch.Loss{Batch: e.Batch}
	}
	receipt := withVerdict(t.draft(e, replaced), time.Now().UTC())
	if err := t.commit(ctx, skipped{receipt, loss}); err != nil {
		return err
	}
	t.alertLoss(ctx, loss)
	return nil
}

// findApplied guards a table's first batch. If the final table is already in use, either
// the progress was lost and the ledger has the last applied batch, or the table is someone else's.
func (t *table) findApplied(ctx context.Context, waiting queue) (*ledgerRow, error) {
	if t.progress.Ledgered > 0 {
		return nil, nil
	}
	final, err := t.Warehouse.Get(ctx, t.finalTable())
	if err != nil || final == nil {
		return nil, failure.FromBigQuery(err)
	}
	newest, _, err := t.newestInLedger(ctx, waiting[0].Lineage, waiting[0].Batch, batch.MaxBatch)
	if err != nil || newest != nil {
		return newest, err
	}
	if final.Rows > 0 && !waiting.acceptsTable() {
		return nil, failure.New(batch.TakeOver, "table %s already has %d rows, which %s does not record as this bucket's",
			t.target, final.Rows, bqsql.LedgerTable)
	}
	return nil, nil
}
