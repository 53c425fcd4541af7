// Package cdc reads a table's changes from a logical replication slot.
//
// Each push takes an ordinary snapshot and ships the transactions that it sees
// and the previous push's did not. A table in BigQuery is therefore always the
// table of one snapshot: windows can be copied and counted in that same
// snapshot, with no gap or overlap against the stream.
package cdc

import (
	"crypto/sha256"
	"fmt"

	"waybill.invalid/pusher/internal/selection"
)

// Names are those of a bucket's slot and publications in one database.
type Names struct {
	Slot string
	// Changes publishes everything. Inserts publishes only inserts, which needs no replica identity.
	Changes, Inserts string
}

// NamesFor derives the names. Slots are shared by a server's databases, so the database is part of them.
func NamesFor(bucket, database string) Names {
	sum := sha256.Sum256([]byte(bucket + "/" + database))
	name := fmt.Sprintf("waybill_%x", sum[:6])
	return Names{Slot: name, Changes: name, Inserts: name + "_inserts"}
}

// Of returns the publication that an entry belongs in.
func (n Names) Of(e selection.Entry) string {
	if e.InsertsOnly {
		return n.Inserts
	}
	return n.Changes
}
