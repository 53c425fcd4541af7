package loader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Tend does for a table what no event will: it starts its attempts again after an
// outage, applies batches whose event was lost, and checks an idle table against the ledger.
func (l *Loader) Tend(ctx context.Context, target string) error {
	t := &table{Loader: l, target: target, sweeping: true}
	if err := t.refresh(ctx); err != nil {
		return err
	}
	if f := t.progress.Blocked(); f != nil && f.Remedy == batch.Wait {
		if err := t.commit(ctx, roundRestarted{}); err != nil && !errors.Is(err, store.ErrChanged) {
			return err
		}
	}
	if err := t.applyQueue(ctx); err != nil {
		return err
	}
	if err := t.checkIdle(ctx); !errors.Is(err, store.ErrChanged) {
		return err
	}
	return nil
}

// countRows counts the final table. Its metadata costs no job, but only a query is sure to be current.
func (t *table) countRows(ctx context.Context) (int64, error) {
	id := t.newID(t.progress.Applied) + "_count"
	counts, _, err := t.Warehouse.Rows[struct{ N int64 }](ctx, id, bqsql.CountRows(t.finalTable()))
	if err != nil {
		return 0, err
	}
	return counts[0].N, nil
}

// noteEmptied forgets the rows of a table that was dropped and has been created again, by an
// attempt that then failed. Its columns would else count as unfilled, and no row be found by its key.
func (t *table) noteEmptied(ctx context.Context) error {
	final, err := t.Warehouse.Get(ctx, t.finalTable())
	if err != nil || final == nil || final.Rows > 0 || t.progress.Rows == 0 {
		return failure.FromBigQuery(err)
	}
	rows, err := t.countRows(ctx)
	if err == nil && rows == 0 {
		t.progress.Rows = 0
	}
	return failure.FromBigQuery(err)
}

// checkIdle compares the tables' row counts with those that the last step recorded.
// If a step has run meanwhile, the progress has changed and the finding cannot be saved.
func (t *table) checkIdle(ctx context.Context) error {
	p := t.progress
	if p.Ledgered == 0 || p.Phase() != batch.PhaseIdle || p.Failure != nil {
		return nil
	}
	began := time.Now().UTC()
	cause, err := t.findDamage(ctx)
	if err != nil {
		return err
	}
	if cause == "" {
		return t.recordIntact(ctx, began)
	}
	following, err := t.readEntry(ctx, p.Applied+1)
	if err != nil {
		return err
	}
	damage := damageFound{cause: cause, nextGeneration: following.generation, at: time.Now().UTC()}
	if err := t.commit(ctx, damage); err != nil {
		return err
	}
	t.Log.ErrorContext(ctx, "table damaged", logs.Event, logs.TableDamaged, "table", t.target, "cause", cause, "next", batch.Reload.Advice())
	return nil
}

// findDamage says how the tables differ from the record, or returns "". It records what they have lost for good.
func (t *table) findDamage(ctx context.Context) (string, error) {
	historyIntact, err := t.checkHistory(ctx, time.Now().UTC())
	if err != nil {
		return "", err
	}
	cause, err := t.checkFinal(ctx)
	switch {
	case err != nil:
		return "", err
	case cause != "" && t.recorded().onlyInBigQuery(t.target) > 0:
		_, err = t.noteRemoved(ctx)
		return cause, err
	case cause == "" && !historyIntact:
		return "the history table has lost rows: it was dropped, restored or written to", nil
	default:
		return cause, nil
	}
}

// checkFinal says how the final table's row count differs from the ledger's, or returns "".
func (t *table) checkFinal(ctx context.Context) (string, error) {
	recorded := t.progress.Rows
	final, err := t.Warehouse.Get(ctx, t.finalTable())
	switch {
	case err != nil:
		return "", err
	case final == nil:
		return "the final table was dropped", nil
	case final.Rows == recorded:
		return "", nil
	}
	rows, err := t.countRows(ctx)
	if err != nil || rows == recorded {
		return "", err
	}
	return fmt.Sprintf("the final table has %d rows, but the ledger records %d: it was restored or written to", rows, recorded), nil
}

const (
	// intactEvery is how often an idle table's IntactAt moves on. It costs a write, and time travel lasts two days at least.
	intactEvery = time.Hour
	// metadataLag allows for a row count that is not current, and for clocks that differ.
	metadataLag = time.Minute
)

// recordIntact keeps an idle table's last good time within the reach of time travel.
func (t *table) recordIntact(ctx context.Context, checked time.Time) error {
	changed, err := t.startHistoryCount(ctx)
	if err != nil {
		return err
	}
	intactAt, err := t.lastIntact(ctx)
	if err != nil {
		return err
	}
	if checked.Sub(intactAt) > intactEvery {
		t.progress.IntactAt = checked.Add(-metadataLag)
		changed = true
	}
	if !changed {
		return nil
	}
	return t.commit(ctx, noted{})
}
