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

// NextEntries returns the entries of another round. Targets are those of the round
// before, in whose heartbeats it records a source that it cannot reach.
type NextEntries func(ctx context.Context, targets []string) ([]selection.Entry, error)

// KeepPushing pushes until ctx ends: the `cdc` tables every few seconds, and the others as often as the timer would.
// A failure is logged and recorded as in any run, and tried again in the next round.
func (p Pusher) KeepPushing(ctx context.Context, first []selection.Entry, next NextEntries) {
	captured := p
	captured.Follow = true
	var both sync.WaitGroup
	both.Go(func() { p.repeat(ctx, first, next) })
	captured.repeat(ctx, first, next)
	both.Wait()
}

// repeat pushes, round after round, the `cdc` tables if p.Follow is set, and else the others.
func (p *Pusher) repeat(ctx context.Context, entries []selection.Entry, next NextEntries) {
	var (
		targets []string
		err     error
	)
	for started := time.Now(); ; {
		if err == nil {
			chosen := slices.DeleteFunc(slices.Clone(entries), func(e selection.Entry) bool { return (e.Mode == config.CDC) != p.Follow })
			targets = targetsOf(p.Run(ctx, chosen))
		}
		if gax.Sleep(ctx, time.Until(started.Add(p.pause(len(targets))))) != nil || ctx.Err() != nil {
			return
		}
		started = time.Now()
		entries, err = next(ctx, targets)
		if err != nil && ctx.Err() == nil {
			p.Log.ErrorContext(ctx, "round failed", "cause", err.Error())
		}
	}
}

// pause is the time from the start of one round to that of the next.
func (p *Pusher) pause(tables int) time.Duration {
	if !p.Follow {
		return 15 * time.Minute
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
