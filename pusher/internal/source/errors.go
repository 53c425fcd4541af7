package source

import (
	"errors"
	"time"
)

// LockPatience is how long a read keeps starting again while something that it needs is locked.
const LockPatience = 30 * time.Second

var (
	// ErrInterrupted marks a read that is worth repeating in a new snapshot.
	ErrInterrupted = errors.New("the read was interrupted")
	// ErrLocked is a read that would have had to wait for a lock.
	ErrLocked = errors.New("another session holds an exclusive lock on the table, or on one that it reads: the next push tries again")
	// ErrBadKey is a key that does not hold.
	ErrBadKey = errors.New("must be unique and never NULL")
	// ErrStreamLost is a change stream that is gone, or can no longer be read.
	ErrStreamLost = errors.New("the replication slot is lost")
	// ErrStuck marks a change in the stream that cannot be shipped.
	ErrStuck = errors.New("the changes wait in the slot, and `waybill push --full` gives them up for a fresh copy")
)

// GaveWayError is a snapshot that was ended to let another session have its lock.
type GaveWayError struct {
	// Relations holds the Origin.Relation of each table that was waited for.
	Relations []uint32
}

func (GaveWayError) Error() string {
	return ErrInterrupted.Error() + ": it gave way to a session that was waiting to alter the table"
}

func (GaveWayError) Unwrap() error { return ErrInterrupted }
