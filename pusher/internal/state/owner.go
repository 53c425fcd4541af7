package state

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// A target belongs to the database that its newest batch came from. Several databases may share a bucket.

// AddressOf returns a database's address as heartbeats record it.
func AddressOf(db *source.DB) batch.Address {
	server, name := db.Address()
	host, _ := os.Hostname() // without it the address is only less exact
	return batch.Address{Server: qualify(server, host), Name: name}
}

// qualify adds the host's name to a local address, which means another server on every host.
func qualify(server, host string) string {
	starts := func(prefix string) bool { return strings.HasPrefix(server, prefix) }
	if slices.ContainsFunc([]string{"/", "localhost:", "127.", "::1:"}, starts) {
		return server + " on " + host
	}
	return server
}

// SourceOf identifies the database that a moment was read from.
func SourceOf(db *source.DB, now source.Moment) batch.Source {
	return batch.Source{System: now.System, Database: now.Database, Address: AddressOf(db)}
}

// Owner returns the database that the target belongs to, or nil if it has no batch yet.
// The address is empty unless the heartbeat has it.
func (s State) Owner() *batch.Source {
	if s.Last == 0 {
		return nil
	}
	recorded := s.Heartbeat.Source
	if s.Previous == nil {
		return recorded
	}
	owner := batch.Source{System: s.Previous.Origin.System, Database: s.Previous.Origin.Database}
	if recorded != nil && recorded.Same(owner) {
		return recorded
	}
	return &owner
}

// CheckOwner returns a ForeignError if the target belongs to another database than own. Table is the entry's name.
func (s State) CheckOwner(own batch.Source, table string) error {
	owner := s.Owner()
	if owner == nil || owner.Same(own) {
		return nil
	}
	return ForeignError{Table: table, Target: s.Target, Owner: owner.Address}
}

// ForeignError is a table whose target belongs to another database.
type ForeignError struct {
	Table, Target string
	// Owner may be empty.
	Owner batch.Address
}

func (f ForeignError) Error() string {
	owner := "a different database"
	if f.Owner != (batch.Address{}) {
		owner += " (" + f.Owner.String() + ")"
	}
	return fmt.Sprintf("the target %s belongs to %s. Nothing was changed: give this table a `target:` of its own, or correct `source:`. "+
		"Only if that database has moved here, run `waybill push --confirm %s`; rows that this one lacks then count as deleted", f.Target, owner, f.Table)
}
