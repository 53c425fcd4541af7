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
	// Columns holds the indexes of those fields in the schema, from 0.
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

// Written returns where the batch's rows lie.
func (m Manifest) Written() []Span {
	if m.Changes != nil {
		return Union(m.Changes.Spans)
	}
	return Union(m.Windows.Shipped().Spans())
}
