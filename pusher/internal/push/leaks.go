package push

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/lineage"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// exclusionsLast is how long one reading of the heartbeats serves under --follow. The config's exclusions count at once.
const exclusionsLast = 15 * time.Minute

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
func (j *job) findLeaks(ctx context.Context, table *scan.Table, tracer *lineage.Tracer) ([]selection.Leak, error) {
	var previous batch.Origin
	if j.state.Previous != nil {
		previous = j.state.Previous.Origin
	}
	// Something new is looked at even if nothing is excluded now: it may be a renamed table whose entry has gone.
	isNew := selection.ShipsAnythingNew(previous, table.Origin)
	if !isNew && !table.ExcludesAnything() {
		return nil, nil
	}
	oldest := j.started.Add(-exclusionsLast)
	if isNew && j.state.Heartbeat.Error == "" {
		oldest = j.started
	}
	known, err := j.exclusions.since(ctx, oldest)
	if err != nil {
		return nil, err
	}
	return table.Leaks(ctx, tracer, known, previous)
}

// guardExclusions notes the table's exclusions for its heartbeat, and returns the leaks that no person has accepted.
func (j *job) guardExclusions(ctx context.Context, table *scan.Table, m *batch.Manifest) ([]selection.Leak, error) {
	tracer := lineage.New(table.Snapshot.Reader)
	exclusions, err := table.Remember(ctx, tracer, j.state.Heartbeat.AllExclusions())
	if err != nil {
		return nil, err
	}
	j.state.Heartbeat.Exclusions = exclusions
	j.state.Heartbeat.ExcludedColumns = nil

	leaks, err := j.findLeaks(ctx, table, tracer)
	if err != nil || !j.asked.Confirm || !j.asked.Named {
		return leaks, err
	}
	table.Origin.Columns = selection.Confirm(table.Origin.Columns, leaks)
	m.Origin.Columns = table.Origin.Columns
	return nil, nil
}

// CheckLeaks fails if a push would hold the table because its rows would let excluded values out.
func (p *Pusher) CheckLeaks(ctx context.Context, table *scan.Table, s state.State) error {
	leaks, err := p.inspection(table, s).findLeaks(ctx, table, lineage.New(table.Snapshot.Reader))
	if err != nil || len(leaks) == 0 {
		return err
	}
	return leakError(table.Name, nil, leaks)
}

// leakError holds a table for its leaks. It names the other situations that the same --confirm would accept.
func leakError(table string, situations []string, leaks []selection.Leak) error {
	var columns []string
	condition := "the values may leave the database"
	for _, leak := range leaks {
		situations = append(situations, leak.String())
		columns = append(columns, strconv.Quote(leak.Column.Name))
	}
	if !slices.ContainsFunc(leaks, func(leak selection.Leak) bool { return !leak.Guessed }) {
		condition = "no excluded value is in it, or " + condition
	}
	return fmt.Errorf("%s. Nothing was changed: list %s under `exclude:` for this table too, "+
		"or if %s, run `waybill push --confirm %s`", strings.Join(situations, "; "), strings.Join(columns, ", "), condition, table)
}
