package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/columns"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/staging"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// run is one invocation's work on one request.
type run struct {
	*Auditor
	request  batch.Audit
	progress batch.Progress
	answer   batch.Answer
	// stagingTables are of no use once there is an answer.
	stagingTables []bqsql.Table
}

// jobID starts the IDs of an audit's jobs, and the names of its staging tables.
func (r *run) jobID(audit string) string {
	return r.Warehouse.JobPrefix(r.request.Target) + "_audit_" + audit
}

// compare fills in the answer.
func (r *run) compare(ctx context.Context) error {
	request := r.request
	var err error
	r.progress, _, err = store.Get[batch.Progress](ctx, r.Bucket, batch.ProgressName(request.Target))
	if err != nil {
		return err
	}
	if r.progress.Lineage != request.Lineage || r.progress.Applied < request.Batch {
		return failure.New(batch.Retry, "batch %d is not applied to %s", request.Batch, request.Target)
	}
	shape, err := r.findColumns(ctx)
	if err != nil || r.answer.Broken != "" {
		return err
	}
	held := r.Warehouse.Staging(r.jobID(cmp.Or(request.Held, request.ID)) + "_held")
	query := bqsql.Audit{Shape: shape, Request: request, Held: held}
	if request.Hold {
		return r.hold(ctx, query)
	}
	if request.Held != "" {
		r.stagingTables = append(r.stagingTables, held)
	}
	if len(request.Parts) > 0 {
		query.Staging, err = r.stage(ctx)
		if err != nil {
			return err
		}
	}
	rows, billed, err := r.Warehouse.Rows[resultRow](ctx, r.jobID(request.ID)+"_compare_bins", query.SQL())
	if err != nil {
		return failure.FromBigQuery(err)
	}
	r.answer.Windows = comparisons(request.Spans(), rows)
	r.answer.BytesBilled += billed
	if request.Totals {
		return r.countTotals(ctx)
	}
	return nil
}

func (r *run) stage(ctx context.Context) (bqsql.Table, error) {
	staged, err := staging.Load(ctx, r.Bucket, r.Warehouse, r.jobID(r.request.ID), r.request.Table, r.request.Parts)
	r.stagingTables = append(r.stagingTables, staged.Name)
	r.answer.BytesBilled += staged.BytesBilled
	if err != nil {
		return staged.Name, err
	}
	return staged.Name, staged.Err()
}

// hold sets the stored rows' fingerprints aside for a later request.
func (r *run) hold(ctx context.Context, query bqsql.Audit) error {
	definition := warehouse.Table{Columns: query.HeldColumns(), Expires: time.Now().Add(staging.Life)}
	if err := r.Warehouse.Create(ctx, query.Held, definition); err != nil {
		return failure.FromBigQuery(err)
	}
	job, err := r.Warehouse.Run(ctx, r.jobID(r.request.ID)+"_hold", query.Hold())
	r.answer.BytesBilled += job.BytesBilled
	return failure.FromBigQuery(cmp.Or(err, job.Failure))
}

// findColumns names the audit's columns in the final table, or notes in the answer what has been dropped.
func (r *run) findColumns(ctx context.Context) (bqsql.Shape, error) {
	shape := bqsql.Shape{Final: r.Warehouse.Final(r.request.Target), Table: r.request.Table}
	needed := slices.Clone(columns.AddedToFinal)
	mapped := r.progress.ColumnMaps[r.request.Target].Columns
	for _, c := range shape.Columns {
		i := slices.IndexFunc(mapped, func(m batch.MappedColumn) bool { return m.Is(c) && !m.Mirror && m.Type == c.Type })
		if i < 0 {
			return shape, failure.New(batch.Wait, "a later batch is changing column %q: see `waybill status`", c.Name)
		}
		shape.Names = append(shape.Names, mapped[i].Name)
		needed = append(needed, mapped[i].Column)
	}
	stored, err := r.Warehouse.Get(ctx, shape.Final)
	if err != nil {
		return shape, failure.FromBigQuery(err)
	}
	if stored == nil {
		r.answer.Broken = "the final table was dropped"
		r.answer.Totals = &batch.Totals{RecordedUnmarked: r.progress.Rows - r.progress.Marked, RecordedMarked: r.progress.Marked}
		return shape, nil
	}
	for _, c := range needed {
		found := stored.Column(c.Name)
		if found == nil || found.Type != c.Type {
			r.answer.Broken = fmt.Sprintf("column %q of the final table was dropped, renamed or retyped", c.Name)
			break
		}
	}
	return shape, nil
}

func (r *run) countTotals(ctx context.Context) error {
	target := r.request.Target
	sql := r.Warehouse.Ledger(target, r.request.Lineage).Totals(r.Warehouse.Final(target), r.progress.Ledgered)
	rows, billed, err := r.Warehouse.Rows[totalsRow](ctx, r.jobID(r.request.ID)+"_totals", sql)
	if err != nil {
		return failure.FromBigQuery(err)
	}
	if len(rows) == 0 {
		return failure.New(batch.Reload, "%s does not record batch %d: run `waybill push --full` on the table",
			bqsql.LedgerTable, r.progress.Ledgered)
	}
	r.answer.Totals = new(batch.Totals(rows[0]))
	r.answer.BytesBilled += billed
	return nil
}
