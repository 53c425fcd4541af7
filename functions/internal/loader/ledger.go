package loader

import (
	"context"
	"time"

	"cloud.google.com/go/bigquery"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

type ledgerRow struct {
	Batch       int64              `bigquery:"batch"`
	ManifestID  string             `bigquery:"manifest_id"`
	ReplacedBy  bigquery.NullInt64 `bigquery:"replaced_by"`
	SourceRows  int64              `bigquery:"source_rows"`
	ShippedRows int64              `bigquery:"shipped_rows"`
	TableRows   int64              `bigquery:"table_rows"`
	MarkedRows  int64              `bigquery:"marked_rows"`
	TakenAt     time.Time          `bigquery:"taken_at"`
	AppliedAt   time.Time          `bigquery:"applied_at"`
}

// draft rebuilds what the ledger knows of a receipt that was lost.
func (row ledgerRow) draft(target string) batch.Receipt {
	return batch.Receipt{
		Version:     batch.Version,
		Target:      target,
		Batch:       row.Batch,
		ManifestID:  row.ManifestID,
		ReplacedBy:  row.ReplacedBy.Int64,
		SourceRows:  row.SourceRows,
		ShippedRows: row.ShippedRows,
		TableRows:   row.TableRows,
		TakenAt:     row.TakenAt,
	}
}

func (t *table) ensureLedger(ctx context.Context) error {
	name := t.Warehouse.Final(bqsql.LedgerTable)
	stored, err := t.Warehouse.Get(ctx, name)
	if err != nil || stored != nil {
		return failure.FromBigQuery(err)
	}
	// Every read names a range of batches, so its cost does not grow with the ledger.
	const perPartition = 256
	err = t.Warehouse.Create(ctx, name, warehouse.Table{
		Description: "One row for each batch that Waybill has applied, written in the transaction that applied it.",
		Columns:     bqsql.LedgerColumns,
		Partition:   &schema.Partition{Column: "batch", End: perPartition * schema.MaxPartitions, Interval: perPartition},
		Cluster:     []string{"target"},
	})
	if err != nil {
		return failure.FromBigQuery(err)
	}
	if err := t.Warehouse.EnsureStatus(ctx); err != nil {
		t.Log.WarnContext(ctx, "the status view is left for the sweeper", "cause", err.Error())
	}
	return nil
}

// newestInLedger returns the last recorded batch from first to last, or nil, and the bytes billed.
func (t *table) newestInLedger(ctx context.Context, lineage string, first, last int64) (*ledgerRow, int64, error) {
	ledger := t.Warehouse.Ledger(t.target, lineage)
	rows, billed, err := t.Warehouse.Rows[ledgerRow](ctx, t.newID(first)+"_ledger", ledger.Newest(first, last))
	if err != nil {
		// Only the table's own absence proves that it records nothing.
		stored, getErr := t.Warehouse.Get(ctx, ledger.Table)
		if getErr == nil && stored == nil {
			return nil, 0, nil
		}
	}
	if len(rows) == 0 {
		return nil, billed, failure.FromBigQuery(err)
	}
	return &rows[0], billed, nil
}
