package push

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// exclusionsLast is how long one reading of the heartbeats serves under --follow. The config's exclusions count at once.
const exclusionsLast = config.TimerPeriod

// readExclusions gathers the exclusions of all the bucket's targets.
func readExclusions(ctx context.Context, bucket *store.Bucket) (selection.Exclusions, error) {
	targets, err := bucket.Targets(ctx)
	if err != nil {
		return selection.Exclusions{}, err
	}
	beats, err := state.Heartbeats(ctx, bucket, targets)
	return selection.ExclusionsIn(beats), err
}

// findLeaks returns the table's columns that would let excluded values out.
func (t *table) findLeaks(ctx context.Context) ([]selection.Leak, error) {
	var previous batch.Origin
	if t.state.Previous != nil {
		previous = t.state.Previous.Origin
	}
	// Something new is looked at even if nothing is excluded now: it may be a renamed table whose entry has gone.
	isNew := selection.ShipsAnythingNew(previous, t.work.description.Origin)
	if !isNew && !t.entry.ExcludesAnything() {
		return nil, nil
	}
	oldest := t.visit.started.Add(-exclusionsLast)
	if isNew && t.state.Heartbeat.Error == "" {
		oldest = t.visit.started
	}
	known, err := t.pusher.exclusions.since(ctx, oldest)
	if err != nil {
		return nil, err
	}
	return t.work.source.Leaks(ctx, known)
}

// guardExclusions notes the table's exclusions for its heartbeat, and returns the leaks that no person has accepted.
func (t *table) guardExclusions(ctx context.Context) ([]selection.Leak, error) {
	beat := &t.state.Heartbeat
	exclusions, err := t.work.source.Exclusions(ctx, beat.AllExclusions())
	if err != nil {
		return nil, err
	}
	beat.Exclusions = exclusions
	beat.ExcludedColumns = nil

	leaks, err := t.findLeaks(ctx)
	if err != nil || !t.visit.asked.Confirm || !t.visit.asked.Named {
		return leaks, err
	}
	origin := &t.work.description.Origin
	origin.Columns = selection.Confirm(origin.Columns, leaks)
	return nil, nil
}

// CheckLeaks fails if a push would hold the table because its rows would let excluded values out.
func (p *Pusher) CheckLeaks(ctx context.Context, e selection.Entry, s state.State, opened source.Table) error {
	leaks, err := p.inspect(e, s, opened).findLeaks(ctx)
	if err != nil || len(leaks) == 0 {
		return err
	}
	return leakError(e.Name, nil, leaks)
}

// leakError holds a table for its leaks. It names the other changes that the same --confirm would accept.
func leakError(name string, changes []string, leaks []selection.Leak) error {
	var columns []string
	condition := "the values may leave the database"
	for _, leak := range leaks {
		changes = append(changes, leak.String())
		columns = append(columns, strconv.Quote(leak.Column.Name))
	}
	if !slices.ContainsFunc(leaks, func(leak selection.Leak) bool { return !leak.Guessed }) {
		condition = "no excluded value is in it, or " + condition
	}
	return fmt.Errorf("%s. Nothing was changed: list %s under `exclude:` for this table too, "+
		"or if %s, run `waybill push --confirm %s`", strings.Join(changes, "; "), strings.Join(columns, ", "), condition, name)
}
