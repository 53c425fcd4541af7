package push

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// SourceError is a database that cannot be read at all.
type SourceError struct{ error }

func (s SourceError) Unwrap() error { return s.error }

// Entries returns the tables that a config calls for: those in the database,
// and those that a pattern has shipped from it before and that have since vanished.
func Entries(ctx context.Context, tables []config.Table, db source.Database, bucket *store.Bucket) ([]selection.Entry, error) {
	listed, err := db.List(ctx)
	if err != nil {
		return nil, SourceError{err}
	}
	// This also finds a bucket that cannot be reached once, rather than once for each table.
	targets, err := bucket.Targets(ctx)
	if err != nil {
		return nil, err
	}
	entries := selection.Entries(tables, listed)
	if !slices.ContainsFunc(tables, func(t config.Table) bool { return t.Pattern }) {
		return entries, nil
	}
	unclaimed := slices.DeleteFunc(targets, func(target string) bool {
		return slices.ContainsFunc(entries, func(e selection.Entry) bool { return e.Target == target })
	})
	beats, err := state.Heartbeats(ctx, bucket, unclaimed)
	if err != nil {
		return nil, err
	}
	now := sync.OnceValues(func() (source.Moment, error) { return db.Now(ctx) })
	vanished := make([]*selection.Entry, len(unclaimed))
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for i, target := range unclaimed {
		e, missing := selection.Missing(tables, listed, beats[i])
		if !missing || e.Target != target {
			continue
		}
		group.Go(func() error {
			moment, err := now()
			if err != nil {
				return SourceError{err}
			}
			own, err := shippedFrom(ctx, bucket, target, beats[i], state.SourceOf(db, moment))
			if own {
				vanished[i] = &e
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, e := range vanished {
		if e != nil {
			entries = append(entries, *e)
		}
	}
	return entries, nil
}

// shippedFrom reports whether a heartbeat's batch was read from the given database.
func shippedFrom(ctx context.Context, bucket *store.Bucket, target string, beat batch.Heartbeat, own state.Identity) (bool, error) {
	if beat.Source != nil {
		return own.Is(*beat.Source), nil
	}
	// An older pusher's heartbeat does not say.
	m, _, err := bucket.Manifest(ctx, batch.Ref{Target: target, Batch: beat.Batch})
	if errors.Is(err, store.ErrInvalid) {
		return false, nil
	}
	return err == nil && own.Is(batch.Source{System: m.Origin.System, Database: m.Origin.Database}), err
}
