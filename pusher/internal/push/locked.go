package push

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/pusher/internal/source"
)

// A captured table that is locked sits the turn out. It keeps its offset, which holds
// the change stream for it. The wait comes afterwards, when the pusher holds no lock of its own.

// noteContended notes the tables for which an attempt has given way, so that they cannot end every attempt of the others.
func (c *capture) noteContended(err error) {
	gaveWay, ok := errors.AsType[source.GaveWayError](err)
	if !ok {
		return
	}
	for _, t := range c.tables {
		if slices.Contains(gaveWay.Relations, t.work.description.Origin.Relation) {
			c.contended = append(c.contended, t.entry.Listed)
		}
	}
}

// postponeLocked returns the tables that have met a lock, but for those whose lock has lasted: they fail.
func (c *capture) postponeLocked(ctx context.Context) []*table {
	lockedSince := c.pusher.lockedSince
	var locked []*table
	for _, t := range c.tables {
		target := t.entry.Target
		if !errors.Is(t.work.err, source.ErrLocked) {
			delete(lockedSince, target)
			continue
		}
		if lockedSince[target].IsZero() {
			lockedSince[target] = time.Now()
			c.pusher.Log.InfoContext(ctx, "the table is locked: the others go first", "table", t.entry.Name)
		}
		if ctx.Err() == nil && time.Since(lockedSince[target]) < source.LockPatience {
			t.work.stage = postponed
			locked = append(locked, t)
		}
	}
	return locked
}

// awaitAnyUnlocked returns once one of the tables can be read, or has been locked for too long. The next turn finds out which.
func (c *capture) awaitAnyUnlocked(ctx context.Context, locked []*table) {
	// The lock may be on a table that an expression reads, so the turns need a pace of their own.
	if gax.Sleep(ctx, time.Second) != nil {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var waiting sync.WaitGroup
	for _, t := range locked {
		waiting.Go(func() {
			defer stop()
			ctx, cancel := context.WithDeadline(ctx, c.pusher.lockedSince[t.entry.Target].Add(source.LockPatience))
			defer cancel()
			readNothing := func(context.Context, source.Snapshot) error { return nil }
			_ = c.pusher.Engine.WithSnapshot(ctx, t.entry, readNothing) // the next turn meets the same failure
		})
	}
	waiting.Wait()
}
