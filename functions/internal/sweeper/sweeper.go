// Package sweeper does on a schedule what no event will, so that silence becomes an alert.
package sweeper

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/functions/internal/loader"
	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

const (
	parallelTables = 16
	// tendTimeout keeps one long job from using up the sweep. The job goes on, and the next sweep joins it.
	tendTimeout = 2 * time.Minute
	// reportReserve is the time kept back for reporting.
	reportReserve = 90 * time.Second
	// longestExport is how long a part without a manifest may still get one.
	longestExport = 7 * 24 * time.Hour
)

// Sweeper is one deployment's sweeper.
type Sweeper struct {
	Bucket    *store.Bucket
	Warehouse *warehouse.Warehouse
	Log       *slog.Logger
	Loader    *loader.Loader
	// KeepParts is how long a part outlives its upload once no batch waits for it.
	KeepParts time.Duration
}

// Sweep tends every table, reports on each, and updates the status view. One table's error does not stop the others.
func (s *Sweeper) Sweep(ctx context.Context) error {
	targets, err := s.Bucket.Targets(ctx)
	if err != nil {
		return err
	}
	tending := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		tending, cancel = context.WithDeadline(ctx, deadline.Add(-reportReserve))
		defer cancel()
	}
	// If time runs out, it is not the same tables that go untended each time.
	rand.Shuffle(len(targets), func(i, j int) { targets[i], targets[j] = targets[j], targets[i] })
	tables := make([]*swept, len(targets))
	for i, target := range targets {
		tables[i] = &swept{target: target, health: batch.Health{Condition: batch.Failed}}
	}
	s.each(tending, tables, s.tend)
	failed := s.each(ctx, tables, s.report)
	tables = slices.DeleteFunc(tables, func(t *swept) bool { return t.abandoned })
	if !slices.ContainsFunc(tables, func(t *swept) bool { return !strings.HasPrefix(t.target, batch.CanaryPrefix) }) {
		s.logStale(ctx, "*", "the pusher has never run", "install the package, and start waybill.timer")
	}
	s.updateStatusView(ctx, tables)
	if failed > 0 {
		return errors.New("some tables could not be reported on")
	}
	s.Log.InfoContext(ctx, "sweep done", logs.Event, logs.SweepDone, "tables", len(targets))
	return nil
}

// each returns the number of tables for which visit failed.
func (s *Sweeper) each(ctx context.Context, tables []*swept, visit func(context.Context, *swept) error) int64 {
	var (
		group  errgroup.Group
		failed atomic.Int64
	)
	group.SetLimit(parallelTables)
	for _, t := range tables {
		group.Go(func() error {
			if err := visit(ctx, t); err != nil {
				failed.Add(1)
				s.Log.WarnContext(ctx, "table not swept", "table", t.target, "cause", err.Error())
			}
			return nil
		})
	}
	_ = group.Wait() // no visit returns an error
	return failed.Load()
}

func (s *Sweeper) tend(ctx context.Context, t *swept) error {
	ctx, cancel := context.WithTimeout(ctx, tendTimeout)
	defer cancel()
	if err := s.Loader.Tend(ctx, t.target); err != nil {
		return err
	}
	t.checked = true
	return s.clearParts(ctx, t.target)
}

// clearParts deletes old parts that no waiting batch names: those of applied batches, and orphans.
func (s *Sweeper) clearParts(ctx context.Context, target string) error {
	standing, err := s.Bucket.Standing(ctx, target)
	if err != nil || len(standing.Progress.Unacknowledged(standing.Heartbeat)) > 0 {
		// After a loss, what is left of the parts may help a person.
		return err
	}
	parts, err := s.Bucket.List(ctx, batch.PartsPrefix(target), "")
	if err != nil {
		return err
	}
	for _, part := range parts {
		number, ok := batch.ParsePart(target, part.Name)
		age := time.Since(part.Created)
		if !ok || age < s.KeepParts {
			continue
		}
		if number > standing.Progress.Applied {
			_, err := s.Bucket.Stat(ctx, batch.Ref{Target: target, Batch: number}.Manifest())
			if err == nil || age < longestExport {
				continue
			}
			if !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		if err := s.Bucket.Delete(ctx, part.Name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sweeper) report(ctx context.Context, t *swept) error {
	target := t.target
	standing, err := s.Bucket.Standing(ctx, target)
	if errors.Is(err, store.ErrInvalid) {
		s.logStale(ctx, target, err.Error(), "see the runbook on damaged state")
		return nil
	}
	if err != nil {
		return err
	}
	beat := standing.Heartbeat
	progress := standing.Progress
	neverShipped := beat.Batch == 0 && progress.Revision == 0
	t.abandoned = neverShipped && beat.Error != "" && time.Since(beat.At) > time.Hour
	if t.abandoned {
		return nil
	}
	health := batch.Judge(beat, progress, time.Now())
	t.health = health
	if health.Condition != batch.Paused {
		s.Log.InfoContext(ctx, "table lag", logs.Event, logs.TableLag, "table", target, "lag_seconds", int64(health.Lag.Seconds()))
	}
	if health.Overdue {
		s.logStale(ctx, target, health.Cause, health.Next)
	}
	if failure := progress.Blocked(); failure != nil {
		logs.AlertFailure(ctx, s.Log, target, *failure)
	}
	if beat.RetainedWAL > batch.MuchWAL {
		s.Log.ErrorContext(ctx, "the slot retains much WAL", logs.Event, logs.WALRetained, "table", target, "wal_bytes", beat.RetainedWAL)
	}
	for _, loss := range progress.Unacknowledged(beat) {
		logs.AlertLoss(ctx, s.Log, target, loss)
	}
	return nil
}

func (s *Sweeper) logStale(ctx context.Context, target, cause, next string) {
	s.Log.ErrorContext(ctx, "table stale", logs.Event, logs.TableStale, "table", target, "cause", cause, "next", next)
}
