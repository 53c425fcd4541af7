// Package push ships tables' changes to the bucket, one batch at a time.
//
// A batch is read in one snapshot that is taken after its predecessor was
// committed, and is committed by creating its manifest under the next number.
// A pusher that dies leaves only parts that nothing names. One that loses a
// race discards its parts and plans again.
package push

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/meter"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Options are what a person has asked of one run.
type Options struct {
	// Full ships every window again, and takes the final table as it stands.
	Full bool
	// From and To, if either is set, limit the run to a range of the cursor, which is shipped whole.
	From, To string
	// Repair holds, by target, spans to ship whole. The final table is taken as it stands.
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

// Meter follows the rows of a run.
type Meter interface {
	// Expect says how many rows a table has yet to ship.
	Expect(target string, rows int64)
	Add(target string, rows int64)
}

// Pusher is a command's connection to both sides. Its copies share its rate limits, and what it has read.
type Pusher struct {
	Config config.Config
	DB     *pg.DB
	Bucket *store.Bucket
	Log    *slog.Logger
	Meter  Meter
	Options

	throttles  export.Throttles
	exclusions *recent[selection.Exclusions]
	moment     *recent[pg.Moment]
	backlogs   *state.Backlogs
	// lockedSince holds, by target, since when a lock has kept a captured table out of every turn. It outlasts a run.
	lockedSince map[string]time.Time
}

// New returns a pusher that logs nothing.
func New(c config.Config, db *pg.DB, bucket *store.Bucket) *Pusher {
	exclusions := func(ctx context.Context) (selection.Exclusions, error) { return readExclusions(ctx, bucket) }
	return &Pusher{
		Config:     c,
		DB:         db,
		Bucket:     bucket,
		Log:        slog.New(slog.DiscardHandler),
		Meter:      meter.Silent{},
		throttles:  export.Throttles{Read: export.NewThrottle(c.ReadRate), Upload: export.NewThrottle(c.UploadRate)},
		exclusions: &recent[selection.Exclusions]{read: exclusions},
		moment:     &recent[pg.Moment]{read: db.Now},
		backlogs:   &state.Backlogs{},
	}
}

// Throttles returns the rate limits, for other reading that the same command does.
func (p *Pusher) Throttles() export.Throttles { return p.throttles }

// Outcome is what a run did with a table, in one word.
type Outcome string

// The outcomes.
const (
	Unchanged Outcome = "unchanged"
	Shipped   Outcome = "shipped"
	Verified  Outcome = "verified"
	Planned   Outcome = "would ship"
	NotDue    Outcome = "not due"
	Paused    Outcome = "paused"
	Retired   Outcome = "retired"
	Failed    Outcome = "failed"
)

// Result is what a run did with a table.
type Result struct {
	Table   string  `json:"table"`
	Target  string  `json:"target"`
	Outcome Outcome `json:"outcome"`
	Batches int     `json:"batches"`
	Windows int     `json:"windows"`
	Rows    int64   `json:"rows"`
	Bytes   int64   `json:"bytes"`
	Unfit   int64   `json:"unfit"`
	// Billed is a dry run's estimate of the bytes that BigQuery would bill.
	Billed int64  `json:"estimated_bytes_billed,omitempty"`
	Error  string `json:"error,omitempty"`
	Err    error  `json:"-"`
}

// Run pushes the entries. They take turns, one batch each, so that neither a
// failing table nor a long load holds up the others.
func (p *Pusher) Run(ctx context.Context, entries []selection.Entry) []Result {
	var (
		jobs, captured []*job
		tasks          []task
	)
	for _, e := range entries {
		if j := newJob(p, e); e.Mode == config.CDC && e.Err == nil {
			captured = append(captured, j.withChangelog()...)
		} else {
			jobs, tasks = append(jobs, j), append(tasks, j)
		}
	}
	if len(captured) > 0 {
		jobs, tasks = append(jobs, captured...), append([]task{&capture{Pusher: p, jobs: captured}}, tasks...)
	}
	schedule(ctx, tasks)

	var group errgroup.Group
	group.SetLimit(parallelTables)
	waiting, cancel := context.WithTimeoutCause(ctx, p.Wait, errNoReceipt)
	defer cancel()
	results := make([]Result, len(jobs))
	for i, j := range jobs {
		group.Go(func() error {
			results[i] = j.conclude(waiting)
			return nil
		})
	}
	_ = group.Wait() // each job's error is in its result
	return results
}

var errNoReceipt = errors.New("no receipt came in time: the batch is safe in the bucket; see `waybill status`, and that the function is deployed")
