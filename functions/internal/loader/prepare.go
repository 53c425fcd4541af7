package loader

import (
	"context"
	"fmt"
	"slices"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/staging"
	"waybill.invalid/shared/batch"
)

// prepare stages the claimed batches, readies the tables, and stores the step's script.
func (t *table) prepare(ctx context.Context, waiting queue) error {
	step := *t.progress.Step
	batches, unchanged := waiting.claimedBy(step)
	if !unchanged {
		return t.commit(ctx, claimWithdrawn{})
	}
	replaced := waiting.replacement()
	staged, err := staging.Load(ctx, t.Bucket, t.Warehouse, step.ID, batches[0].Table, batches.parts())
	if err != nil {
		return err
	}
	if err := staged.Err(); err != nil && !replaced.exists() {
		return err
	}
	last := batches.last()
	if err := t.noteDamage(ctx, last.Manifest, waiting.acceptsTable()); err != nil {
		return err
	}
	if err := t.ensureTables(ctx, last.Manifest); err != nil {
		return err
	}

	apply := t.describe(batches, staged.Name, waiting.acceptsTable())
	intact, lost := staged.Split(batches.parts())
	apply.Parts = intact
	billed := staged.BytesBilled
	if replaced.exists() {
		// The rows of a replaced batch may be the only copy left, but its stamps prove nothing any more.
		apply.OnlyInserts = false
		apply.Listings = nil
		apply.Verify = nil
		apply.History = nil
		step.Loss = lossOf(last, replaced, lost)
	} else {
		sketchBilled, err := t.readSketch(ctx, batches[0].Manifest, &apply)
		if err != nil {
			return err
		}
		billed += sketchBilled
		apply.Ledger.Unmarked = last.unmarkedRows()
		step.Completes = len(last.Windows.Pending()) == 0
	}
	step.Script, err = scriptOf(apply)
	if err != nil {
		return err
	}
	step.RowsLeft = batches.rowsMayHaveLeft(replaced.exists())
	if last.History != nil {
		step.Dated = last.TakenAt
	}
	step.Receipts = withJobs(step.Receipts, append(staged.Jobs, applyJob(step)), billed)
	return t.commit(ctx, scriptWritten{step})
}

func scriptOf(apply bqsql.Apply) (string, error) {
	script := apply.Script()
	if len(script) > bqsql.MaxLength {
		cause := fmt.Sprintf("the merge of %d columns and %d windows takes %d characters of SQL, over BigQuery's limit of %d: "+
			"copy fewer columns, or set a `key:`", len(apply.Columns), len(apply.Verify), len(script), bqsql.MaxLength)
		return "", &failure.Error{Cause: cause, Remedy: batch.Retry, Code: batch.CauseRejected}
	}
	return script, nil
}

// describe turns a step's batches into the transaction that applies them.
func (t *table) describe(batches queue, stagingTable bqsql.Table, acceptTable bool) bqsql.Apply {
	first := batches[0]
	p := t.progress
	hasMarks := p.Marked > 0 || acceptTable
	a := bqsql.Apply{
		Shape:       bqsql.Shape{Final: t.finalTable(), Table: first.Table, Names: t.columnNames(t.target, first.Table)},
		Staging:     stagingTable,
		Ledger:      t.Warehouse.Ledger(t.target, first.Lineage),
		Deletes:     first.Deletes,
		FirstRow:    p.Step.FirstRow,
		Written:     batches.written(),
		Listings:    batches.listings(),
		Verify:      batches.windowsToVerify(),
		Unsent:      batches.unsent(),
		ByContent:   !t.matchesByKey(first.Table),
		Comparable:  t.comparableColumns(first.Table),
		OnlyInserts: !slices.ContainsFunc(batches, func(e entry) bool { return !e.OnlyInserts(hasMarks) }),
		Spread:      p.Failure != nil && p.Failure.Code == batch.CauseTooManyPartitions,
		Repair:      first.Repair,
		DropMarked:  first.DropMarked && first.Deletes == batch.Apply,
	}
	a.Ledger.Step = p.Step.ID
	a.Ledger.Entries = p.Step.Receipts
	a.Ledger.AcceptTable = acceptTable
	a.Ledger.Predecessor = p.Ledgered
	a.Ledger.Marked = p.Marked
	for _, e := range batches {
		a.ExtraScanSpans = append(a.ExtraScanSpans, e.ExtraScanSpans...)
		a.Refills = a.Refills || e.Refills
	}
	// Within one step, a row can be marked and then return.
	marksWithinStep := !a.OnlyInserts && (len(batches) > 1 || first.Changes != nil || a.Refills)
	a.MayReturn = first.MayMatchMarked(hasMarks || marksWithinStep)

	for i, mapped := range p.ColumnMaps[t.target].Columns {
		source := slices.IndexFunc(first.Table.Columns, mapped.Is)
		switch {
		case mapped.Mirror && source >= 0:
			a.Mirror = &bqsql.Mirror{Name: mapped.Name, Type: mapped.Type, Column: source}
		case mapped.CopyFrom != "" && source == i:
			a.Copies = append(a.Copies, bqsql.Copy{From: mapped.CopyFrom, Column: i})
		}
	}
	if first.History != nil {
		a.History = &bqsql.History{
			Table:     t.historyTable(),
			Names:     t.columnNames(t.historyTable().Name, first.Table),
			TakenAt:   first.TakenAt,
			Retention: first.History.Retention.Duration(),
		}
	}
	return a
}
