package batch

import (
	"errors"
	"slices"

	"waybill.invalid/shared/schema"
)

// MaxTruncations bounds those that one batch records.
const MaxTruncations = 1000

// LastNumber is the highest that a record may have. Such a record applies after all the others of its batch.
const LastNumber = 1<<32 - 1

// Changes describes records that are not the content of any window, such as
// those from logical replication. They are proven by checksum and by value.
// Beside them, a window is sent only to be counted.
type Changes struct {
	// Spans is where their rows lie.
	Spans []Span `json:"spans"`
	// Truncations are the numbers, in the records' order, at which the table was emptied.
	Truncations []int64 `json:"truncations,omitempty"`
	// OnlyAdds says that none of them can match a stored row.
	OnlyAdds bool `json:"only_adds,omitempty"`
	// Deletes says that a row has left the source among them.
	Deletes bool `json:"deletes,omitempty"`
	// Unsent is set if some of them are record.Update.
	Unsent *Unsent `json:"unsent,omitempty"`
}

// Unsent describes the records that leave fields to be filled in from a row's previous version.
type Unsent struct {
	// Columns holds the places of those fields in the schema, from 0.
	Columns []int `json:"columns"`
	// Moves counts the records whose previous version had another key.
	Moves int64 `json:"moves,omitempty"`
}

func (u Unsent) validate(table schema.Table) error {
	unknown := func(column int) bool { return column < 0 || column >= len(table.Columns) }
	switch {
	case len(table.Key) == 0:
		return errors.New("changes: unsent fields need a key")
	case len(u.Columns) == 0 || len(u.Columns) > len(table.Columns) || slices.ContainsFunc(u.Columns, unknown):
		return errors.New("changes: the unsent columns are not among the schema's")
	case u.Moves < 0 || u.Moves > LastNumber:
		return errors.New("changes: the count of moves is out of range")
	default:
		return nil
	}
}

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
func (p Offset) Sees(transaction uint32) bool {
	behind := int32(uint32(p.Xmax) - transaction)
	return behind > 0 && !slices.Contains(p.Running, p.Xmax-uint64(behind))
}

// SameCommit reports whether both offsets stand at one commit.
func (p Offset) SameCommit(other Offset) bool {
	return p.LSN == other.LSN && p.Committed == other.Committed
}

// Written returns where the batch's rows lie.
func (m Manifest) Written() []Span {
	if m.Changes != nil {
		return Union(m.Changes.Spans)
	}
	return Union(m.Windows.Shipped().Spans())
}
