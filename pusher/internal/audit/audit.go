// Package audit compares the source with the final tables, across the one-way link.
//
// The pusher cannot read BigQuery, so it sends the source's rows, some windows
// at a time, and the function answers with counts and keys. Each comparison is
// relative to the table's applied batch: what the source has changed since is
// not damage, and what BigQuery holds must still add up to that batch's stamps.
package audit

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Options are what a person has asked of one run.
type Options struct {
	// Quick sends no rows, and checks each window's count, keys and versions.
	Quick bool
	// Repair ships again the windows that differ.
	Repair bool
	// Before, if set, limits the audit to the rows whose cursor is below it, all of which must be in BigQuery.
	Before string
	// Timeout bounds each wait for the function.
	Timeout time.Duration
}

// Auditor is one run's connection to both sides.
type Auditor struct {
	Config config.Config
	Engine source.Engine
	Bucket *store.Bucket
	Log    *slog.Logger
	// Push pushes one table. It is called for several tables at once.
	Push func(context.Context, push.Options, selection.Entry) push.Result
	// CheckLeaks fails if a table's rows would let excluded values out.
	CheckLeaks func(context.Context, selection.Entry, state.State, source.Table) error
	// Throttles are those that Push is held to as well.
	Throttles part.Throttles
	Options   Options
}

// parallelTables bounds the tables under way, each with a batch's worth of rows in the bucket.
const parallelTables = 8

// Run audits the entries. One table's trouble does not stop the others.
func (a *Auditor) Run(ctx context.Context, entries []selection.Entry) []Result {
	// The present moment is read once in a run.
	now := sync.OnceValues(func() (source.Moment, error) { return a.Engine.Now(ctx) })
	results := make([]Result, len(entries))
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for i, e := range entries {
		group.Go(func() error {
			results[i] = a.audit(ctx, e, now)
			return nil
		})
	}
	_ = group.Wait() // each table's error is in its result
	return results
}

func (a *Auditor) audit(ctx context.Context, e selection.Entry, now func() (source.Moment, error)) Result {
	first := &pass{auditor: a, options: a.Options, entry: e, now: now}
	result := first.result(first.run(ctx))
	if result.Outcome != Differs || !a.Options.Repair {
		return result
	}
	spans := first.damaged()
	if len(spans) == 0 {
		return result
	}
	options := push.Options{Now: true, Wait: a.Options.Timeout, Repair: map[string][]batch.Span{e.Target: spans}}
	if err := a.Push(ctx, options, e).Err; err != nil {
		return result.failed(err)
	}
	second := &pass{auditor: a, options: a.Options, entry: e, now: now}
	if a.Options.Before == "" {
		second.only = spans
		second.layout = first.layout
	}
	return result.afterRepair(second.result(second.run(ctx)))
}
