// Package push ships tables' changes to the bucket, one batch at a time.
//
// Every mode takes the same four steps, which group.attempt shows:
//
//	load    the table's state, from the bucket
//	decide  what the batch is to do (pure)
//	read    the source in one snapshot, into parts
//	commit  by creating the manifest under the next number
//
// A table that has vanished has nothing to read, so load goes straight on to commit: see retire.
//
// The snapshot is taken after the previous batch was committed. A pusher that dies leaves
// only parts that nothing names. One that loses a race discards its parts and starts again.
package push

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Options are what a person has asked of one run.
type Options struct {
	// Full ships every window again, and accepts the final table as it stands.
	Full bool
	// From and To, if either is set, limit the run to a range of the cursor, which is shipped whole.
	From, To string
	// Repair holds, by target, spans to ship whole. The final table is accepted as it stands.
	Repair map[string][]batch.Span
	// Follow says that the run is one of many in quick succession.
	Follow bool
	// Confirm accepts a change that could otherwise mark or delete rows by mistake.
	Confirm bool
	// Named says that a person has listed the run's tables. Without it, Confirm may have been meant for another table.
	Named bool
	// Matched says that they were listed by a pattern. That is enough to take targets over, but not to let excluded values out.
	Matched bool
	// Now pushes a table even if its `every:` has not passed.
	Now    bool
	DryRun bool
	// Wait is how long to wait for receipts. Zero does not.
	Wait time.Duration
}

func (o Options) hasRange() bool { return o.From != "" || o.To != "" }

// Meter follows the rows of a run.
type Meter interface {
	// Expect says how many rows a table has yet to ship.
	Expect(target string, rows int64)
	Add(target string, rows int64)
}

type silentMeter struct{}

func (silentMeter) Expect(string, int64) {}
func (silentMeter) Add(string, int64)    {}

// Pusher is a command's connection to both sides. Its copies share its rate limits, and what it has read.
type Pusher struct {
	Config config.Config
	Engine source.Engine
	Bucket *store.Bucket
	Log    *slog.Logger
	Meter  Meter
	// Throttles hold for any other reading that the same command does, too.
	Throttles part.Throttles

	exclusions *recent[selection.Exclusions]
	moment     *recent[source.Moment]
	backlogs   *state.Backlogs
	// lockedSince holds, by target, since when a lock has kept a captured table out. It outlasts a run.
	lockedSince map[string]time.Time
}

// New returns a pusher that logs nothing.
func New(c config.Config, engine source.Engine, bucket *store.Bucket) *Pusher {
	exclusions := func(ctx context.Context) (selection.Exclusions, error) { return readExclusions(ctx, bucket) }
	return &Pusher{
		Config:      c,
		Engine:      engine,
		Bucket:      bucket,
		Log:         slog.New(slog.DiscardHandler),
		Meter:       silentMeter{},
		Throttles:   part.Throttles{Read: part.NewThrottle(c.ReadRate), Upload: part.NewThrottle(c.UploadRate)},
		exclusions:  &recent[selection.Exclusions]{read: exclusions},
		moment:      &recent[source.Moment]{read: engine.Now},
		backlogs:    &state.Backlogs{},
		lockedSince: map[string]time.Time{},
	}
}

// Run pushes the entries. They take turns, one batch each, so that neither a
// failing table nor a long load holds up the others.
func (p *Pusher) Run(ctx context.Context, entries []selection.Entry, options Options) []Result {
	var polled, captured []*table
	for _, e := range entries {
		t := newTable(p, e, options)
		if e.Mode == config.CDC && e.Err == nil {
			captured = append(captured, t.withChangelog()...)
		} else {
			polled = append(polled, t)
		}
	}
	var groups []task
	if len(captured) > 0 {
		groups = append(groups, newCapturedGroup(p, captured, options))
	}
	for _, t := range polled {
		groups = append(groups, newLoneGroup(t))
	}
	schedule(ctx, groups)

	tables := slices.Concat(polled, captured)
	waiting, cancel := context.WithTimeoutCause(ctx, options.Wait, errNoReceipt)
	defer cancel()
	inParallel(tables, func(t *table) { t.wait(waiting) })
	results := make([]Result, len(tables))
	for i, t := range tables {
		results[i] = t.result
	}
	return results
}

var errNoReceipt = errors.New("no receipt came in time: the batch is safe in the bucket; see `waybill status`, and that the function is deployed")

// inParallel does some work with the bucket for each table.
func inParallel(tables []*table, work func(*table)) {
	var workers errgroup.Group
	workers.SetLimit(parallelTables)
	for _, t := range tables {
		workers.Go(func() error {
			work(t)
			return nil
		})
	}
	_ = workers.Wait() // each table keeps its own error
}
