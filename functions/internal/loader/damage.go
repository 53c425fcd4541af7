package loader

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/store"
)

// lastIntact returns the latest time at which the tables are known to have had all their rows.
func (t *table) lastIntact(ctx context.Context) (time.Time, error) {
	p := &t.progress
	if !p.IntactAt.IsZero() {
		return p.IntactAt, nil
	}
	// The ledger has the time at which a transaction began, and only the receipt one after its commit.
	receipt, _, err := store.Get[batch.Receipt](ctx, t.Bucket, batch.Ref{Target: t.target, Batch: p.Ledgered}.Receipt())
	if err != nil && !errors.Is(err, store.ErrInvalid) {
		return time.Time{}, err
	}
	p.IntactAt = p.AppliedAt
	if receipt.FinishedAt.After(p.IntactAt) {
		p.IntactAt = receipt.FinishedAt
	}
	return p.IntactAt, nil
}

// addRemoval puts a removal in the progress, whose next commit raises the alert.
func (t *table) addRemoval(r batch.Removal) {
	// Rows that are added to a final table count as damage, so the copy goes elsewhere.
	rescue := t.Warehouse.Staging(fmt.Sprintf("%s_at_%d", r.Table, r.IntactAt.UnixMilli()))
	r.Restore = bqsql.Restore(t.Warehouse.Final(r.Table), r.IntactAt, rescue)
	t.progress.Removals = withRemoval(t.progress.Removals, r, time.Now().UTC())
}

func (t *table) recorded() rowCounts {
	return rowCounts{Rows: t.progress.Rows, Marked: t.progress.Marked}
}

// noteRemoved counts the final table, and records the rows that it alone had and has lost.
func (t *table) noteRemoved(ctx context.Context) (rowCounts, error) {
	var found rowCounts
	name := t.finalTable()
	final, err := t.Warehouse.Get(ctx, name)
	if err != nil {
		return found, err
	}
	if final != nil {
		id := t.newID(t.progress.Applied) + "_census"
		counts, _, err := t.Warehouse.Rows[rowCounts](ctx, id, bqsql.CountWritten(name, final.Columns))
		if err != nil {
			return found, err
		}
		found = counts[0]
	}
	intactAt, err := t.lastIntact(ctx)
	if err != nil {
		return found, err
	}
	t.addRemoval(batch.Removal{Table: t.target, Rows: removedFrom(t.target, t.recorded(), found), IntactAt: intactAt})
	return found, nil
}

// noteDamage records what the tables have lost, before a step that ends with m covers that up.
func (t *table) noteDamage(ctx context.Context, m batch.Manifest, acceptTable bool) error {
	if m.Deletes == batch.Apply {
		// Rows that leave the source are no longer to be kept.
		t.progress.Shortfalls = nil
	}
	if m.History != nil {
		if _, err := t.checkHistory(ctx, m.TakenAt); err != nil {
			return failure.FromBigQuery(err)
		}
	}
	if !acceptTable {
		return nil
	}
	if m.Deletes == batch.Mark && t.progress.Rows > 0 {
		// Once the table is accepted as it stands, the ledger no longer shows what it had.
		found, err := t.noteRemoved(ctx)
		if err != nil {
			return failure.FromBigQuery(err)
		}
		t.openShortfall(found.unmarked() < t.recorded().unmarked())
	}
	return t.noteEmptied(ctx)
}

// openShortfall remembers the table's size until its reload ends. unmarked says that unmarked rows are missing.
func (t *table) openShortfall(unmarked bool) {
	if strings.HasSuffix(t.target, schema.ChangelogSuffix) {
		// A changelog is never reloaded, so its loss is known at once.
		return
	}
	p := &t.progress
	p.Shortfalls = withShortfall(p.Shortfalls, batch.Shortfall{Rows: p.Rows, IntactAt: p.IntactAt, Unmarked: unmarked})
}

// judgeShortfalls records what a step of a reload has shown the source to lack. tableRows counts the table after it.
func (t *table) judgeShortfalls(step batch.Step, tableRows int64) {
	for _, s := range t.progress.Shortfalls {
		r := judgeShortfall(s, step, tableRows)
		r.Table = t.target
		t.addRemoval(r)
	}
	if step.Completes {
		t.progress.Shortfalls = nil
	}
}

// noteDroppedColumn records the values that went with a column, before m adds it again.
func (t *table) noteDroppedColumn(ctx context.Context, from bqsql.Table, column string, m batch.Manifest) error {
	intactAt, err := t.lastIntact(ctx)
	if err != nil {
		return err
	}
	r := batch.Removal{Table: from.Name, Column: column, IntactAt: intactAt}
	switch {
	case from.Name == t.target && m.Deletes == batch.Mark:
		r.Rows = t.recorded().onlyInBigQuery(t.target)
		t.openShortfall(t.progress.Rows > 0)
	case from.Name != t.target && t.progress.History != nil:
		r.Rows = t.progress.History.Before(m.TakenAt)
	}
	t.addRemoval(r)
	return nil
}
