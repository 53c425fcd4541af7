package push

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

// identify notes which database the job is reading.
func (j *job) identify(now source.Moment) {
	own := state.SourceOf(j.DB, now)
	j.source = &own
}

// checkOwner fails if a target belongs to another database, unless a person has said to take it over.
func (j *job) checkOwner(s state.State) error {
	table := j.entry
	if j.logOf != nil {
		table = j.logOf.entry
	}
	err := s.CheckOwner(*j.source, table.Name)
	foreign, isForeign := errors.AsType[state.ForeignError](err)
	if !isForeign || !j.asked.Confirm {
		return err
	}
	// To empty a table in BigQuery for being absent from another database always takes its name.
	moved := j.newcomer && table.Err == nil && foreign.Owner.Name == j.source.Address.Name
	if j.asked.Named || moved {
		return nil
	}
	return err
}

// leaveForeign ends the load of a target that belongs to another database. A table that would rest anyway does so without an error.
func (j *job) leaveForeign(loaded state.State, refusal error) (rests bool, err error) {
	j.state = state.State{}
	j.backlog = state.Backlog{}
	switch {
	case j.entry.Paused:
		j.result.Outcome = Paused
	case loaded.Heartbeat.Retired && errors.Is(j.entry.Err, selection.ErrVanished):
		j.result.Outcome = Retired
	default:
		return false, refusal
	}
	return true, nil
}

// sharesForeignTarget reports whether the job's target, or that of a changelog's table, belongs to another database.
func (j *job) sharesForeignTarget() bool { return j.foreign || (j.logOf != nil && j.logOf.foreign) }

// ownsTarget reports whether the job may write its target's heartbeat.
func (j *job) ownsTarget() bool {
	switch {
	case j.sharesForeignTarget():
		return false
	case j.source == nil:
		recorded := j.state.Heartbeat.Source
		return recorded != nil && recorded.Address == state.AddressOf(j.DB)
	default:
		return j.state.CheckOwner(*j.source, j.entry.Name) == nil
	}
}

// isNewcomer reports whether the database has nothing in the bucket under any of the entries, as just after a move.
// If it has, a --confirm without a table's name may be meant for one of its own tables.
func (p *Pusher) isNewcomer(ctx context.Context, entries []selection.Entry) (bool, error) {
	now, err := p.DB.Now(ctx)
	if err != nil {
		return false, err
	}
	own := state.SourceOf(p.DB, now)
	known := make([]bool, len(entries))
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for i, e := range entries {
		if e.Target == "" {
			continue
		}
		group.Go(func() error {
			s, err := state.Load(ctx, p.Bucket, e.Target)
			known[i] = wasTriedFrom(s, own)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return false, err
	}
	return !slices.Contains(known, true), nil
}

// wasTriedFrom reports whether a database has left a batch or a heartbeat in a target.
func wasTriedFrom(s state.State, own batch.Source) bool {
	last := s.Owner()
	if last == nil {
		last = s.Heartbeat.Source
	}
	return last != nil && last.Same(own)
}
