package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/store"
)

// group is the unit of work: the tables that are read in one snapshot.
// The `cdc` tables make one group, and any other table is a group by itself.
type group struct {
	// name is for the log.
	name     string
	pusher   *Pusher
	tables   []*table
	strategy strategy
}

// strategy is what differs between a lone table and the tables that follow the change stream.
type strategy interface {
	// open comes before the tables' states are loaded.
	open(ctx context.Context) error
	// withSnapshot runs read on a snapshot of the tables that are to be read.
	withSnapshot(ctx context.Context, read func(context.Context, steps) error) error
	// finish ends a turn, whose attempts have ended with failure or nil.
	// It has the heartbeats stored, and reports whether a table still waits to be read.
	finish(ctx context.Context, failure error) (waiting bool)
}

// steps are those that need a snapshot.
type steps interface {
	// decide opens each table, and sets its intent.
	decide(ctx context.Context) error
	// read stores the parts of each table's batch.
	read(ctx context.Context) error
}

// runOnce ships at most one batch's worth of each table, and reports whether more is waiting.
func (g *group) runOnce(ctx context.Context) bool {
	waiting := g.strategy.finish(ctx, g.retry(ctx))
	return waiting || slices.ContainsFunc(g.tables, func(t *table) bool { return t.more })
}

// attempt takes the tables through the steps. It returns what has ended it for all; a table's own failure is in its work.
func (g *group) attempt(ctx context.Context) error {
	// The change stream is locked first, so that no other pusher moves it after the tables' offsets are loaded.
	err := g.strategy.open(ctx)
	inParallel(g.tables, func(t *table) { t.load(ctx) })
	if err != nil {
		return err
	}
	err = g.strategy.withSnapshot(ctx, func(ctx context.Context, s steps) error {
		if err := s.decide(ctx); err != nil {
			return err
		}
		return s.read(ctx)
	})
	// A lone table commits here, once its snapshot is let go. Captured tables have each done so as soon as they were read.
	// Only a batch that was finalized is committed, so err need not be looked at.
	for _, t := range g.tables {
		t.commit(ctx)
		t.discard(ctx)
		// A run of many tables would otherwise keep every snapshot's memory to its end.
		t.work.source = nil
	}
	return err
}

// mostAttempts bounds those of one turn.
const mostAttempts = 5

// retry attempts again after an interrupted read, or a race that another pusher has won.
func (g *group) retry(ctx context.Context) error {
	for attempts := 1; ; attempts++ {
		err := g.attempt(ctx)
		cause := cmp.Or(err, g.passingFailure())
		if !mayPass(cause) {
			return err
		}
		if attempts == mostAttempts {
			g.explainRaces()
			return err
		}
		g.pusher.Log.WarnContext(ctx, "starting the batch again", "table", g.name, "cause", cause.Error())
		if errors.Is(cause, source.ErrInterrupted) {
			if err := gax.Sleep(ctx, time.Duration(attempts)*time.Second); err != nil {
				return err
			}
		}
	}
}

func mayPass(err error) bool {
	return errors.Is(err, store.ErrChanged) || errors.Is(err, source.ErrInterrupted)
}

// passingFailure returns a table's own failure that another attempt may not meet, or nil.
func (g *group) passingFailure() error {
	for _, t := range g.tables {
		if mayPass(t.work.err) && t.result.Err == nil {
			return t.work.err
		}
	}
	return nil
}

func (g *group) explainRaces() {
	for _, t := range g.tables {
		if errors.Is(t.work.err, store.ErrChanged) {
			t.work.fail(fmt.Errorf("another pusher keeps shipping this table: give each host its own tables: %w", t.work.err))
		}
	}
}

func (g *group) restart() bool {
	restarted := false
	for _, t := range g.tables {
		if t.restart() {
			restarted = true
		}
	}
	return restarted
}
