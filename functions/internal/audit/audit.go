// Package audit answers the pusher's requests to compare a final table with its source.
//
// An audit only reads the final table, so it needs no claim. Its jobs' IDs are
// fixed and the first answer stands, so its event may come twice.
package audit

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// answerLife is how long an answer is kept. The pusher may not delete it.
const answerLife = 7 * 24 * time.Hour

// Auditor is one deployment's auditor.
type Auditor struct {
	Bucket    *store.Bucket
	Warehouse *warehouse.Warehouse
	Log       *slog.Logger
}

// Answer stores the answer to a request, unless it has one. Any error is worth a redelivery.
func (a *Auditor) Answer(ctx context.Context, ref batch.AuditRef) error {
	if _, err := a.Bucket.Stat(ctx, ref.Answer()); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	request, generation, err := a.Bucket.Audit(ctx, ref)
	if generation == store.Absent {
		return err
	}
	r := run{Auditor: a, request: request}
	if err != nil {
		err = failure.New(batch.Retry, "the audit cannot be used: %v", err)
	} else {
		err = r.compare(ctx)
	}
	answer := r.answer
	if err != nil {
		failed, ok := errors.AsType[*failure.Error](err)
		if !ok || ctx.Err() != nil {
			return err
		}
		// Asking again uploads fresh parts.
		transient := failed.Remedy == batch.Wait || failed.Remedy == batch.Replace
		answer = batch.Answer{Error: failed.Cause, Transient: transient}
	}
	answer.Version = batch.Version
	_, err = store.Save(ctx, a.Bucket, ref.Answer(), store.Absent, answer)
	if err != nil && !errors.Is(err, store.ErrChanged) {
		return err
	}
	// Any earlier, a second invocation could take a dropped staging table for an empty one.
	if err := a.cleanUp(ctx, ref.Target, r.stagingTables); err != nil {
		a.Log.WarnContext(ctx, "an audit's staging tables or old answers are not deleted", "table", ref.Target, "cause", err.Error())
	}
	return nil
}

func (a *Auditor) cleanUp(ctx context.Context, target string, stagingTables []bqsql.Table) error {
	answers, err := a.Bucket.List(ctx, batch.AnswersPrefix(target), "")
	for _, old := range answers {
		if time.Since(old.Created) > answerLife {
			err = errors.Join(err, a.Bucket.Delete(ctx, old.Name))
		}
	}
	for _, name := range stagingTables {
		err = errors.Join(err, a.Warehouse.Drop(ctx, name))
	}
	return err
}
