package push

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// A captured table that is locked sits the turn out. It keeps its position, which holds
// the slot for it. The wait comes afterwards, when the pusher holds no lock of its own.

// noteContended notes the tables for which an attempt has given way, so that they cannot end every attempt of the others.
func (c *capture) noteContended(err error) {
	gaveWay, ok := errors.AsType[pg.GaveWayError](err)
	if !ok {
		return
	}
	for _, f := range c.followers {
		if f.table != nil && f.table.Projection != nil && slices.Contains(gaveWay.Relations, f.table.Relation.OID) {
			c.contended = append(c.contended, f.entry.Listed)
		}
	}
}

func (c *capture) leaveOutContended() {
	for _, f := range c.active() {
		if slices.Contains(c.contended, f.entry.Listed) {
			f.err = pg.ErrLocked
		}
	}
}

// postponeLocked returns the followers that have met a lock, but for those whose lock has lasted: they fail.
func (c *capture) postponeLocked(ctx context.Context) []*follower {
	if c.lockedSince == nil {
		c.lockedSince = map[string]time.Time{}
	}
	var postponed []*follower
	for _, f := range c.followers {
		target := f.entry.Target
		if !errors.Is(f.err, pg.ErrLocked) {
			delete(c.lockedSince, target)
			continue
		}
		if c.lockedSince[target].IsZero() {
			c.lockedSince[target] = time.Now()
			c.Log.InfoContext(ctx, "the table is locked: the others go first", "table", f.entry.Name)
		}
		f.postponed = ctx.Err() == nil && time.Since(c.lockedSince[target]) < pg.LockPatience
		if f.postponed {
			postponed = append(postponed, f)
		}
	}
	return postponed
}

// awaitAnyUnlocked returns once one of the tables can be read, or has been locked for too long. The next turn finds out which.
func (c *capture) awaitAnyUnlocked(ctx context.Context, postponed []*follower) {
	// The lock may be on a table that an expression reads, so the turns need a pace of their own.
	if gax.Sleep(ctx, time.Second) != nil {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var waiting sync.WaitGroup
	for _, f := range postponed {
		waiting.Go(func() {
			defer stop()
			ctx, cancel := context.WithDeadline(ctx, c.lockedSince[f.entry.Target].Add(pg.LockPatience))
			defer cancel()
			_ = c.DB.AwaitUnlocked(ctx, f.entry.Listed) // the next turn meets the same failure
		})
	}
	waiting.Wait()
}
