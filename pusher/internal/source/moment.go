package source

import (
	"time"

	"waybill.invalid/shared/batch"
)

// Moment places a snapshot in the history of one database.
type Moment struct {
	// Taken is the pusher's clock just before the snapshot.
	Taken time.Time
	// System and Database identify the database. A copy of its files has the same.
	System   string
	Database uint32
	// Timeline grows with each failover.
	Timeline int64
	// Booted tells one run of a server from any other.
	Booted  int64
	Standby bool
	// Feeds says that the server has a standby.
	Feeds bool
	// Behind is set on a standby that is not known to keep up, to the time of the last commit that it has replayed.
	Behind  *time.Time
	History History
}

// Started is Booted on a primary, and 0 on a standby.
func (m Moment) Started() int64 {
	if m.Standby {
		return 0
	}
	return m.Booted
}

// History is the engine's own knowledge of how far the database has come.
type History interface {
	// Since compares the moment with that of a batch. Offset is how far the table has followed the change stream since, or nil.
	Since(shipped batch.Origin, offset *batch.Offset) Continuity
}

// Continuity says how a moment stands to an earlier reading.
type Continuity int

const (
	// Continues says that the database still has every commit that was read.
	Continues Continuity = iota
	// Lagging is a standby that has yet to replay some of those commits.
	Lagging
	// Forked follows a failover or a restore: what was shipped may never have happened.
	Forked
	// OtherDatabase is not the database that was read.
	OtherDatabase
)

// Broken reports whether old row versions have lost their meaning.
func (c Continuity) Broken() bool { return c == Forked || c == OtherDatabase }
