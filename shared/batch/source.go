package batch

import "slices"

// Source is the database that a target is copied from.
type Source struct {
	// System and Database identify it, as in Origin.
	System   string `json:"system"`
	Database uint32 `json:"database"`
	// Address tells it from others while it cannot be reached.
	Address Address `json:"address"`

	// The rest tells it from a copy of its files, which has the same IDs. An older pusher leaves it out.
	Timeline int64 `json:"timeline,omitempty"`
	// Started is when the timeline's primary had started, in Unix microseconds. It is 0 if only standbys were read.
	Started int64 `json:"started,omitempty"`
	// Primaries holds the servers, as in Address, through which that primary was read, the latest first.
	Primaries []string `json:"primaries,omitempty"`
}

// WasAt reports whether the database is known to have been read through a server's address.
func (s Source) WasAt(server string) bool {
	return s.Address.Server == server || slices.Contains(s.Primaries, server)
}

// Same reports whether both are one database, however each was reached, or one is a copy of the other's files.
func (s Source) Same(other Source) bool {
	return s.System == other.System && s.Database == other.Database
}

// Address is where a config's `source:` points. It holds no role and no password.
type Address struct {
	Server string `json:"server"`
	Name   string `json:"name"`
}

func (a Address) String() string { return a.Name + " at " + a.Server }
