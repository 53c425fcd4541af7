package state

import (
	"fmt"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/shared/batch"
)

// A target belongs to the database that its newest batch came from. Several databases may share a bucket.

// Owner returns the database that the target belongs to, or nil if it has no batch yet.
// If an older pusher shipped that batch, only the IDs may be known.
func (s State) Owner() *batch.Source {
	if s.Last == 0 {
		return nil
	}
	recorded := s.Heartbeat.Source
	if s.Previous == nil {
		return recorded
	}
	shipped := s.Previous.Source
	if shipped != nil && s.Heartbeat.Batch < s.Previous.Batch {
		// The heartbeat is lost, or has not heard of a batch that may have taken the target over.
		return shipped
	}
	origin := batch.Source{System: s.Previous.Origin.System, Database: s.Previous.Origin.Database}
	switch {
	case recorded != nil && recorded.Same(origin):
		return recorded
	case shipped != nil:
		return shipped
	default:
		return &origin
	}
}

// SourceAfter returns what to store as the target's source once own has been read for it.
func (s State) SourceAfter(own Identity) *batch.Source { return new(own.record(s.Owner())) }

// CheckOwner returns a ForeignError if the target belongs to another database than own. Table is the entry's name.
func (s State) CheckOwner(own Identity, table string) error {
	owner := s.Owner()
	if owner == nil || own.Is(*owner) {
		return nil
	}
	return ForeignError{Table: table, Target: s.Target, Owner: owner.Address, Copy: own.sharesIDs(*owner)}
}

// ForeignError is a table whose target belongs to another database.
type ForeignError struct {
	Table, Target string
	// Owner may be empty.
	Owner batch.Address
	// Copy says that the two have the same IDs, so one was started from the other's files.
	Copy bool
}

func (f ForeignError) Error() string { return f.Unwrap().Error() }

// Unwrap returns the cause and the fix.
func (f ForeignError) Unwrap() error {
	owner := "a different database"
	if f.Owner != (batch.Address{}) {
		owner += " (" + f.Owner.String() + ")"
	}
	if f.Copy {
		owner += ": it has the same IDs, but this server is not known as its primary, and may be a copy"
	}
	cause := fmt.Sprintf("the target %s belongs to %s. Nothing was changed", f.Target, owner)
	return problem.New(cause, "give this table a `target:` of its own, or correct `source:`. "+
		"Only if that database has moved here, run `waybill push --confirm "+f.Table+"`; rows that this one lacks then count as deleted")
}
