package push

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/scan"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// confirmed returns nil if a person has accepted what is described, and else the error that asks them to.
func (j *job) confirmed(situation string) error {
	if j.asked.Confirm {
		return nil
	}
	return fmt.Errorf("%s. Nothing was changed: if that is meant, run `waybill push --confirm %s`", situation, j.entry.Name)
}

// guard stops a batch that could mark or delete rows by mistake.
func (j *job) guard(table *scan.Table, m *batch.Manifest) error {
	// The address may have come to mean another database since the job was loaded.
	j.identify(table.Snapshot.Moment)
	if err := j.checkOwner(j.state); err != nil {
		return err
	}
	if j.state.Previous == nil {
		return j.guardNewTarget(table)
	}
	previous := j.state.Previous
	was, now := previous.Origin, m.Origin
	var situations []string
	switch {
	case !table.Snapshot.Made(was):
		// A person has confirmed the move.
	case !sameSource(was, now):
		situations = append(situations, fmt.Sprintf("%s holds the rows of %s, and would be made to follow %s", m.Target, was.Name, now.Name))
	case table.Snapshot.Standby && (now.Timeline < was.Timeline || (now.Timeline == was.Timeline && (now.LSN < was.LSN || now.Next < was.Next))):
		return errors.New("the standby is behind the last batch: push again when it has caught up, or read from the primary")
	}
	if changes := table.SchemaChanges(was); len(changes) > 0 && table.OnSchemaChange == config.SchemaStop {
		situations = append(situations, "on_schema_change is stop, and "+strings.Join(changes, ", "))
	}
	situations = append(situations, table.Exposures(was)...)
	if previous.Deletes == batch.Mark && table.Listed != nil && !table.Listed.Kind.Versioned() {
		situations = append(situations, "a view now stands for the table, so rows that leave the source would be deleted, not marked")
	}
	if previous.Deletes == batch.Mark && m.Deletes == batch.Apply && (j.state.Progress.Marked > 0 || len(j.backlog.Lost) > 0) {
		m.DropMarked = true
		situations = append(situations, "the new settings would delete the marked rows, which may be in BigQuery alone")
	}
	if len(situations) == 0 {
		return nil
	}
	return j.confirmed(strings.Join(situations, "; "))
}

// guardNewTarget holds a table whose excluded column has been renamed, of which only its earlier target knows.
func (j *job) guardNewTarget(table *scan.Table) error {
	if len(table.Exclude) == 0 {
		return nil
	}
	bans, err := j.bans.since(context.TODO(), j.started)
	if evasions := table.Evasions(bans); err == nil && len(evasions) > 0 {
		return j.confirmed(strings.Join(evasions, "; "))
	}
	return err
}

// readBans gathers the bans of all the bucket's targets.
func readBans(ctx context.Context, bucket *store.Bucket) (map[string][]string, error) {
	targets, err := bucket.Targets(ctx)
	if err != nil {
		return nil, err
	}
	beats := make([]batch.Heartbeat, len(targets))
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for i, target := range targets {
		group.Go(func() (err error) {
			if beats[i], _, err = store.Get[batch.Heartbeat](ctx, bucket, batch.HeartbeatName(target)); errors.Is(err, store.ErrInvalid) {
				return nil // another table's damage must not stop this one
			}
			return err
		})
	}
	err = group.Wait()
	bans := map[string][]string{}
	for _, beat := range beats {
		for place, names := range beat.Bans {
			bans[place] = append(bans[place], names...)
		}
	}
	return bans, err
}

// Guard returns a function that says why a push would hold a table for a person, if it would.
func (p *Pusher) Guard(ctx context.Context) func(*scan.Table, state.State) error {
	return func(table *scan.Table, s state.State) (err error) {
		j := newJob(p, table.Entry)
		j.state = s
		if j.backlog, err = p.backlogs.Read(ctx, p.Bucket, s); err != nil {
			return err
		}
		return j.guard(table, j.draftOf(table).manifest)
	}
}

// sameSource reports whether two batches read one relation, perhaps renamed, or one entry that has gained or lost a `query:`.
func sameSource(was, now batch.Origin) bool {
	if was.Relation == 0 || now.Relation == 0 {
		return selection.Calls(was.Name, now.Name) || selection.Calls(now.Name, was.Name) || was.Name == now.Name
	}
	return was.Name == now.Name || was.Relation == now.Relation
}
