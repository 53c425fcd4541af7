package batch

import (
	"slices"
)

// Offset is how far a table has followed its replication slot. It is kept
// outside the slot, so that a slot that has skipped ahead is noticed.
type Offset struct {
	// LSN is at or before the commit of every transaction that is not yet shipped.
	LSN uint64 `json:"lsn,string"`
	// Committed is the time of the commit at LSN, in Unix microseconds. A server that
	// was restored to before it has another there, or none. Zero says that it is not known.
	Committed int64 `json:"committed,omitempty"`
	// The shipped transactions are those that a snapshot saw: all below Xmax but the Running.
	Xmax    uint64   `json:"next"`
	Running []uint64 `json:"running,omitempty"`
	// Started is as in Origin.
	Started int64 `json:"started,omitempty"`
	// Publication is a digest of the table's place in the publication.
	Publication string `json:"publication"`
	// Heaps and Attributes show a rewrite, or work on partitions, of which no message tells.
	Heaps      []string `json:"heaps"`
	Attributes string   `json:"attributes"`
	// Partial says that a partition lacked REPLICA IDENTITY FULL.
	Partial bool `json:"partial,omitempty"`
	// Counted is when the table was last counted, in Unix microseconds.
	Counted int64 `json:"counted,omitempty"`
}

// Sees reports whether a transaction that has committed is among the shipped.
func (o Offset) Sees(transaction uint32) bool {
	behind := int32(uint32(o.Xmax) - transaction)
	return behind > 0 && !slices.Contains(o.Running, o.Xmax-uint64(behind))
}

// SameCommit reports whether both offsets stand at one commit.
func (o Offset) SameCommit(other Offset) bool {
	return o.LSN == other.LSN && o.Committed == other.Committed
}
