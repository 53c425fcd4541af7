package push

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

// confirmed returns nil if a person has accepted what is described, and else the error that asks them to.
func (j *job) confirmed(situation string) error {
	if j.asked.Confirm {
		return nil
	}
	return fmt.Errorf("%s. Nothing was changed: if that is meant, run `waybill push --confirm %s`", situation, j.entry.Name)
}

// guard stops a batch that could mark or delete rows by mistake, or let excluded values out.
func (j *job) guard(ctx context.Context, table *scan.Table, m *batch.Manifest) error {
	// The address may have come to mean another database since the job was loaded.
	j.identify(table.Snapshot.Moment)
	if err := j.checkOwner(j.state); err != nil {
		return err
	}
	if err := j.checkHistory(ctx, m); err != nil {
		return err
	}
	situations, err := j.situations(table, m)
	if err != nil {
		return err
	}
	leaks, err := j.guardExclusions(ctx, table, m)
	switch {
	case err != nil:
		return err
	case len(leaks) > 0:
		return leakError(j.entry.Name, situations, leaks)
	case len(situations) > 0:
		return j.confirmed(strings.Join(situations, "; "))
	default:
		return nil
	}
}

// situations describes each change since the previous batch that waits for a person.
func (j *job) situations(table *scan.Table, m *batch.Manifest) ([]string, error) {
	previous := j.state.Previous
	if previous == nil {
		return nil, nil
	}
	was, now := previous.Origin, m.Origin
	var situations []string
	switch {
	case !table.Snapshot.Made(was):
		// A person has confirmed the move.
	case !sameSource(was, now):
		situations = append(situations, fmt.Sprintf("%s holds the rows of %s, and would be made to follow %s", m.Target, was.Name, now.Name))
	case table.Snapshot.Standby && (now.Timeline < was.Timeline || (now.Timeline == was.Timeline && (now.LSN < was.LSN || now.Xmax < was.Xmax))):
		return nil, errors.New("the standby is behind the last batch: push again when it has caught up, or read from the primary")
	}
	if changes := selection.SchemaChanges(was, table.Origin); len(changes) > 0 && table.OnSchemaChange == config.SchemaStop {
		situations = append(situations, "on_schema_change is stop, and "+strings.Join(changes, ", "))
	}
	situations = append(situations, table.PossibleLeaks(was)...)
	if previous.Deletes == batch.Mark && table.Listed != nil && !table.Listed.Kind.Versioned() {
		situations = append(situations, "a view now stands for the table, so rows that leave the source would be deleted, not marked")
	}
	if previous.Deletes == batch.Mark && m.Deletes == batch.Apply && (j.state.Progress.Marked > 0 || len(j.backlog.MayHaveDeletes) > 0) {
		m.DropMarked = true
		situations = append(situations, "the new settings would delete the marked rows, which may be in BigQuery alone")
	}
	return situations, nil
}

// Guard returns a function that says why a push would hold a table for a person, if it would.
func (p *Pusher) Guard(ctx context.Context) func(*scan.Table, state.State) error {
	return func(table *scan.Table, s state.State) (err error) {
		j := p.inspection(table, s)
		if j.backlog, err = p.backlogs.Read(ctx, p.Bucket, s); err != nil {
			return err
		}
		return j.guard(ctx, table, j.draftOf(table).manifest)
	}
}

// inspection returns a job that only judges a table. Any reading of the bucket by this command is recent enough for it.
func (p *Pusher) inspection(table *scan.Table, s state.State) *job {
	j := newJob(p, table.Entry)
	j.state = s
	j.started = time.Time{}
	return j
}

// sameSource reports whether two batches read one relation, perhaps renamed, or one entry that has gained or lost a `query:`.
func sameSource(was, now batch.Origin) bool {
	if was.Relation == 0 || now.Relation == 0 {
		return selection.Calls(was.Name, now.Name) || selection.Calls(now.Name, was.Name) || was.Name == now.Name
	}
	return was.Name == now.Name || was.Relation == now.Relation
}
