package push

import (
	"errors"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/state"
)

// identify notes which database the job is reading.
func (j *job) identify(now pg.Moment) {
	own := state.SourceOf(j.DB, now)
	j.source = &own
}

// checkOwner fails if a target is not the job's to write. A person may take over another database's, but only by name.
func (j *job) checkOwner(s state.State) error {
	if err := checkChangelog(s, j.logOf != nil); err != nil {
		return err
	}
	if j.asked.Confirm && (j.asked.Named || j.asked.Matched) {
		return nil
	}
	table := j.entry
	if j.logOf != nil {
		table = j.logOf.entry
	}
	return s.CheckOwner(*j.source, table.Name)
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
