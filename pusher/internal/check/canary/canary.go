// Package canary proves a deployment by pushing a small table of awkward values through it.
//
// The table is a query, so nothing is written to the source. It never counts as
// stale: its heartbeat is paused, and its objects are deleted once all has gone well.
package canary

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/store"
)

// Step is one thing that was tried.
type Step struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
	// Detail is what was seen, if the step passed.
	Detail string `json:"detail,omitempty"`
	// Error is why it did not, and Meaning what follows from that.
	Error   string `json:"error,omitempty"`
	Meaning string `json:"meaning,omitempty"`
}

// Result is a whole run. It ends at the first step that fails.
type Result struct {
	// Target is the table that stays in BigQuery. It may be dropped.
	Target string `json:"target"`
	Steps  []Step `json:"steps"`
	// Unsettled is what the run cannot tell.
	Unsettled []string `json:"unsettled"`
}

// NotStarted returns the result of a run that an error has stopped before its first step.
func NotStarted(err error) Result {
	return Result{Steps: []Step{{Name: "start", Error: err.Error()}}, Unsettled: []string{}}
}

// Failed reports whether a step failed.
func (r Result) Failed() bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Error != "" })
}

var unsettled = []string{
	"What each cast yields. The checks prove that BigQuery read every text exactly and stored what it cast; to see the values, query the table.",
	"Whether a failed check rolls its transaction back, and how BigQuery reports two transactions that conflict.",
	"What a merge into a large table is billed, and whether it skips partitions. Compare `waybill push --dry-run` with `waybill status TABLE`.",
	"How soon an event comes again after the function has timed out.",
	"Whether the sweeper runs and its alerts reach you.",
}

// Canary is one run's connection to both sides.
type Canary struct {
	Config config.Config
	DB     *pg.DB
	Bucket *store.Bucket
	// Timeout is how long one step may take.
	Timeout time.Duration
	// Report is told of each step as it ends.
	Report func(Step)
}

// step is a thing to try. It returns what it saw.
type step struct {
	name, meaning string
	try           func(context.Context) (string, error)
}

// Target names a bucket's canary. The digest keeps it from the name of anyone's table, and from another deployment's canary.
func Target(bucket string) string {
	sum := sha256.Sum256([]byte(bucket))
	return fmt.Sprintf("waybill_canary_%x", sum[:4])
}

// Run tries each step in turn.
func (c Canary) Run(ctx context.Context) Result {
	run := &canaryRun{Canary: c, target: Target(c.Bucket.Name()), rows: map[int]value{}}
	result := Result{Target: run.target}
	for _, s := range run.steps() {
		done := c.try(ctx, s)
		result.Steps = append(result.Steps, done)
		c.Report(done)
		if done.Error != "" {
			break
		}
	}
	result.Unsettled = slices.Concat(run.unsettled, unsettled)
	return result
}

func (c Canary) try(ctx context.Context, s step) Step {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	started := time.Now()
	detail, err := s.try(ctx)
	done := Step{Name: s.name, Seconds: time.Since(started).Round(time.Millisecond).Seconds(), Detail: detail}
	if err != nil {
		done.Detail = ""
		done.Error = err.Error()
		done.Meaning = s.meaning
		if errors.Is(err, errTaken) {
			done.Meaning = "The canary never writes to a table of yours."
		}
		if ctx.Err() != nil {
			done.Error = fmt.Sprintf("no answer after %s: %v", time.Since(started).Round(time.Second), err)
		}
	}
	return done
}
