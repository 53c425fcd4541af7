package loader

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/warehouse"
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

// addRemoval puts a removal in the progress, whose next save raises the alert.
func (t *table) addRemoval(r batch.Removal) {
	// Rows that are added to a final table count as damage, so the copy goes elsewhere.
	rescue := t.Warehouse.Staging(fmt.Sprintf("%s_at_%d", r.Table, r.IntactAt.UnixMilli()))
	r.Restore = bqsql.Restore(t.Warehouse.Final(r.Table), r.IntactAt, rescue)
	t.progress.Removals = withRemoval(t.progress.Removals, r, time.Now().UTC())
}

func (t *table) recorded() census { return census{Rows: t.progress.Rows, Marked: t.progress.Marked} }

// noteRemoved counts the final table, and records the rows that it alone had and has lost.
func (t *table) noteRemoved(ctx context.Context) (census, error) {
	var found census
	name := t.Warehouse.Final(t.target)
	final, err := t.Warehouse.Get(ctx, name)
	if err != nil {
		return found, err
	}
	if final != nil {
		id := t.newID(t.progress.Applied) + "_census"
		counts, _, err := warehouse.Rows[census](ctx, t.Warehouse, id, bqsql.CountWritten(name, final.Columns))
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

// noteDamage records what the tables have lost before the step's group of batches covers that up,
// and what the step will show once it is applied.
func (t *table) noteDamage(ctx context.Context, group, waiting queue) error {
	step, last := t.progress.Step, group[len(group)-1]
	replaced := waiting.replacement().batch > 0
	step.RowsLeft = group.rowsMayHaveLeft(replaced)
	step.Completes = !replaced && len(last.Windows.Pending()) == 0
	if last.Deletes == batch.Apply {
		// Rows that leave the source are no longer to be kept.
		t.progress.Shortfalls = nil
	}
	if last.History != nil {
		step.Dated = last.TakenAt
		if _, err := t.checkHistory(ctx, last.TakenAt); err != nil {
			return explain(err)
		}
	}
	if !waiting.rebases() {
		return nil
	}
	if err := t.beforeRebase(ctx, last.Deletes); err != nil {
		return err
	}
	return t.noteEmptied(ctx)
}

// beforeRebase records what the final table has lost, before a batch takes it as it stands and the ledger forgets.
func (t *table) beforeRebase(ctx context.Context, deletes batch.Deletes) error {
	if deletes == batch.Apply || t.progress.Rows == 0 {
		return nil
	}
	found, err := t.noteRemoved(ctx)
	if err != nil {
		return explain(err)
	}
	t.openShortfall(found.unmarked() < t.recorded().unmarked())
	return nil
}

func (t *table) openShortfall(unmarked bool) {
	if strings.HasSuffix(t.target, schema.ChangelogSuffix) {
		// A changelog is never reloaded, so its loss is known at once.
		return
	}
	p := &t.progress
	p.Shortfalls = withShortfall(p.Shortfalls, batch.Shortfall{Rows: p.Rows, IntactAt: p.IntactAt, Unmarked: unmarked})
}

// afterReloadStep records what a step that was applied has shown the source to lack.
func (t *table) afterReloadStep(step batch.Step) {
	for _, s := range t.progress.Shortfalls {
		r := judgeShortfall(s, step, t.progress.Rows)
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
