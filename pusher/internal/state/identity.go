package state

import (
	"os"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// mostPrimaries bounds the addresses that are kept of one primary, since each container may add its own.
const mostPrimaries = 8

// Identity is the database that a command has reached, and the server that has answered.
type Identity struct {
	System   string
	Database uint32
	Address  batch.Address
	Timeline int64
	// Started is when the server started, or 0 if it is a standby.
	Started int64
	// Feeds says that the server is sending its WAL to another.
	Feeds bool
}

// SourceOf identifies the database that a moment was read from.
func SourceOf(db source.Database, now source.Moment) Identity {
	return Identity{
		System:   now.System,
		Database: now.Database,
		Address:  AddressOf(db),
		Timeline: now.Timeline,
		Started:  now.Started(),
		Feeds:    now.Feeds,
	}
}

// AddressOf returns a database's address as heartbeats record it.
func AddressOf(db source.Database) batch.Address {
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

// sharesIDs reports whether this is the recorded database, or a copy of its files.
func (id Identity) sharesIDs(recorded batch.Source) bool {
	return id.System == recorded.System && id.Database == recorded.Database
}

// Is reports whether this is the recorded source. A copy of its files that runs as a primary of its own is not.
func (id Identity) Is(recorded batch.Source) bool {
	switch {
	case !id.sharesIDs(recorded):
		return false
	case id.Started == 0:
		// A standby has no writes of its own.
		return true
	case id.Timeline > recorded.Timeline:
		// It was promoted, or an older pusher has recorded no timeline.
		return true
	case recorded.WasAt(id.Address.Server):
		return true
	case recorded.Started == 0:
		// Only standbys were read. Their primary feeds them, and a fresh copy feeds none.
		return id.Feeds && id.Timeline == recorded.Timeline
	default:
		return id.Started == recorded.Started
	}
}

// record returns what to store of this reading. Known is what was stored before, or nil.
func (id Identity) record(known *batch.Source) batch.Source {
	next := batch.Source{System: id.System, Database: id.Database, Address: id.Address, Timeline: id.Timeline}
	continues := known != nil && id.Is(*known) && id.Timeline <= known.Timeline
	if continues {
		next.Started = known.Started
		next.Primaries = known.Primaries
	}
	if id.Started == 0 {
		if continues {
			// A standby that lags must not make an old timeline look like a promotion.
			next.Timeline = known.Timeline
		}
		return next
	}
	others := slices.DeleteFunc(slices.Clone(next.Primaries), func(server string) bool { return server == id.Address.Server })
	next.Started = id.Started
	next.Primaries = slices.Concat([]string{id.Address.Server}, others[:min(len(others), mostPrimaries-1)])
	return next
}
