package push

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
)

// NextEntries returns the entries of another run. Targets are those of the run
// before, in whose heartbeats it records a source that it cannot reach.
type NextEntries func(ctx context.Context, targets []string) ([]selection.Entry, error)

// Follow pushes until ctx ends: the `cdc` tables every few seconds, and the others as often as the timer would.
// A failure is logged and recorded as in any run, and tried again in the next.
func (p *Pusher) Follow(ctx context.Context, first []selection.Entry, next NextEntries) {
	var both sync.WaitGroup
	both.Go(func() { p.repeat(ctx, first, next, false) })
	p.repeat(ctx, first, next, true)
	both.Wait()
}

// repeat pushes, run after run, either the captured tables or the others.
func (p *Pusher) repeat(ctx context.Context, entries []selection.Entry, next NextEntries, captured bool) {
	var (
		targets []string
		err     error
	)
	started := time.Now()
	for {
		if err == nil {
			chosen := slices.DeleteFunc(slices.Clone(entries), func(e selection.Entry) bool { return (e.Mode == config.CDC) != captured })
			targets = targetsOf(p.Run(ctx, chosen, Options{Follow: captured}))
		}
		nextStart := started.Add(period(captured, len(targets)))
		if gax.Sleep(ctx, time.Until(nextStart)) != nil || ctx.Err() != nil {
			return
		}
		started = time.Now()
		entries, err = next(ctx, targets)
		if err != nil && ctx.Err() == nil {
			p.Log.ErrorContext(ctx, "run failed", "cause", err.Error())
		}
	}
}

// period is the time from the start of one run to that of the next.
func period(captured bool, tables int) time.Duration {
	if !captured {
		return config.TimerPeriod
	}
	// One batch every two seconds is under half of a project's 100,000 load jobs a day.
	return max(3*time.Second, time.Duration(tables)*2*time.Second)
}

func targetsOf(results []Result) []string {
	var targets []string
	for _, r := range results {
		if r.Target != "" {
			targets = append(targets, r.Target)
		}
	}
	return targets
}
