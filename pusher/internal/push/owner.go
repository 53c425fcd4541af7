package push

import (
	"errors"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
)

// identify notes which database is being read.
func (t *table) identify(now source.Moment) {
	own := state.SourceOf(t.pusher.Engine, now)
	t.identity = &own
}

// checkOwner fails if a target is not the table's to write. A person may take over another database's, but only by name.
func (t *table) checkOwner(s state.State) error {
	if err := checkChangelog(s, t.logOf != nil); err != nil {
		return err
	}
	if t.visit.asked.Confirm && (t.visit.asked.Named || t.visit.asked.Matched) {
		return nil
	}
	entry := t.entry
	if t.logOf != nil {
		entry = t.logOf.entry
	}
	return s.CheckOwner(*t.identity, entry.Name)
}

// leaveForeign ends the load of a target that belongs to another database. A table that would rest anyway does so without an error.
func (t *table) leaveForeign(loaded state.State, refusal error) (rest Outcome, err error) {
	t.state = state.State{}
	t.backlog = state.Backlog{}
	switch {
	case t.entry.Paused:
		return Paused, nil
	case loaded.Heartbeat.Retired && errors.Is(t.entry.Err, selection.ErrVanished):
		return Retired, nil
	default:
		return "", refusal
	}
}

// sharesForeignTarget reports whether the table's target, or that of a changelog's table, belongs to another database.
func (t *table) sharesForeignTarget() bool { return t.foreign || (t.logOf != nil && t.logOf.foreign) }

// ownsTarget reports whether the table may write its target's heartbeat.
func (t *table) ownsTarget() bool {
	switch {
	case t.sharesForeignTarget():
		return false
	case t.identity == nil:
		recorded := t.state.Heartbeat.Source
		return recorded != nil && recorded.Address == state.AddressOf(t.pusher.Engine)
	default:
		return t.state.CheckOwner(*t.identity, t.entry.Name) == nil
	}
}
