package push

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

// use has the rest of the attempt work on a table that has been opened.
func (t *table) use(opened source.Table) {
	t.work.source = opened
	t.work.description = opened.Describe()
	// The address may have come to mean another database since the state was loaded.
	t.identify(t.work.description.Moment)
}

// guard stops a batch that could mark or delete rows by mistake, or let excluded values out.
// It also notes the table's exclusions, and any leak that a person has just confirmed.
func (t *table) guard(ctx context.Context) error {
	if err := t.checkOwner(t.state); err != nil {
		return err
	}
	if err := t.checkHistory(ctx); err != nil {
		return err
	}
	s := t.situation()
	if s.continuity == source.Lagging {
		return errors.New("the standby is behind the last batch: push again when it has caught up, or read from the primary")
	}
	changes := s.changesToConfirm()
	leaks, err := t.guardExclusions(ctx)
	switch {
	case err != nil:
		return err
	case len(leaks) > 0:
		return leakError(t.entry.Name, changes, leaks)
	case len(changes) > 0 && !t.visit.asked.Confirm:
		return t.needsConfirming(strings.Join(changes, "; "))
	default:
		return nil
	}
}

func (t *table) needsConfirming(change string) error {
	return fmt.Errorf("%s. Nothing was changed: if that is meant, run `waybill push --confirm %s`", change, t.entry.Name)
}

// changesToConfirm describes each change since the previous batch that waits for a person.
func (s situation) changesToConfirm() []string {
	previous := s.state.Previous
	if previous == nil {
		return nil
	}
	was := previous.Origin
	now := s.table.Origin
	var changes []string
	// A move to another database has been confirmed already.
	if s.continuity != source.OtherDatabase && !sameRelation(was, now) {
		changes = append(changes, fmt.Sprintf("%s holds the rows of %s, and would be made to follow %s", s.entry.Target, was.Name, now.Name))
	}
	schemaChanges := selection.SchemaChanges(was, now)
	if len(schemaChanges) > 0 && s.entry.OnSchemaChange == config.SchemaStop {
		changes = append(changes, "on_schema_change is stop, and "+strings.Join(schemaChanges, ", "))
	}
	changes = append(changes, s.table.PossibleLeaks...)
	if previous.Deletes == batch.Mark && s.entry.Listed != nil && !s.entry.Listed.Kind.Versioned() {
		changes = append(changes, "a view now stands for the table, so rows that leave the source would be deleted, not marked")
	}
	if s.dropsMarked() {
		changes = append(changes, "the new settings would delete the marked rows, which may be in BigQuery alone")
	}
	return changes
}

// sameRelation reports whether two batches read one relation, perhaps renamed, or one entry that has gained or lost a `query:`.
func sameRelation(was, now batch.Origin) bool {
	if was.Name == now.Name {
		return true
	}
	if was.Relation == 0 || now.Relation == 0 {
		return selection.Calls(was.Name, now.Name) || selection.Calls(now.Name, was.Name)
	}
	return was.Relation == now.Relation
}

// Guard returns why a push would hold a table for a person, if it would.
func (p *Pusher) Guard(ctx context.Context, e selection.Entry, s state.State, opened source.Table) error {
	t := p.inspect(e, s, opened)
	var err error
	t.backlog, err = p.backlogs.Read(ctx, p.Bucket, s)
	if err != nil {
		return err
	}
	return t.guard(ctx)
}

// inspect returns a table that is only judged. Any reading of the bucket by this command is recent enough for it.
func (p *Pusher) inspect(e selection.Entry, s state.State, opened source.Table) *table {
	t := &table{pusher: p, entry: e, state: s}
	t.use(opened)
	return t
}
