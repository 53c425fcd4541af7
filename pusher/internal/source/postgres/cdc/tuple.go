package cdc

import (
	"encoding/binary"
	"errors"
)

var errMalformed = errors.New("the server sent a malformed replication message")

// Operation is what a change did.
type Operation string

// The operations. A gap stands, in a changelog, for changes that are missing.
const (
	Insert   Operation = "insert"
	Update   Operation = "update"
	Delete   Operation = "delete"
	Truncate Operation = "truncate"
	Gap      Operation = "gap"
)

// tuple is a row in a change message. Its values point into the message, and are nil for NULL.
type tuple struct {
	present bool
	values  [][]byte
	// unchanged lists the long values that an update left alone and did not send.
	unchanged []int
}

// rowChange is an insert, update or delete. It is parsed here, in place,
// because pglogrepl allocates for every value, and these are nearly all of a stream.
type rowChange struct {
	operation     Operation
	relation      uint32
	before, after tuple
	// keyOnly says that before has only the replica identity's values.
	keyOnly bool
}

var operations = map[byte]Operation{'I': Insert, 'U': Update, 'D': Delete}

func (c *rowChange) parse(data []byte) error {
	const header = 1 + 4
	if len(data) <= header {
		return errMalformed
	}
	c.operation = operations[data[0]]
	c.relation = binary.BigEndian.Uint32(data[1:])
	c.before.present = false
	c.after.present = false
	c.keyOnly = false
	data = data[header:]
	for len(data) > 0 {
		into := &c.after
		if (data[0] == 'K' || data[0] == 'O') && !c.after.present {
			into = &c.before
			c.keyOnly = data[0] == 'K'
		} else if data[0] != 'N' {
			return errMalformed
		}
		rest, ok := into.parse(data[1:])
		if !ok {
			return errMalformed
		}
		data = rest
	}
	if !c.wellFormed() {
		return errMalformed
	}
	return nil
}

// wellFormed reports whether the change has the rows that its operation calls for.
func (c *rowChange) wellFormed() bool {
	switch c.operation {
	case Insert:
		return c.after.present && !c.before.present
	case Update:
		return c.after.present && (!c.before.present || len(c.before.values) == len(c.after.values))
	case Delete:
		return !c.after.present
	default:
		return false
	}
}

func (t *tuple) parse(data []byte) (rest []byte, ok bool) {
	if t.present || len(data) < 2 {
		return nil, false
	}
	t.present = true
	t.values = t.values[:0]
	t.unchanged = t.unchanged[:0]
	columns := int(binary.BigEndian.Uint16(data))
	data = data[2:]
	for len(t.values) < columns {
		if len(data) == 0 {
			return nil, false
		}
		var value []byte
		kind := data[0]
		switch {
		case kind == 'n':
			data = data[1:]
		case kind == 'u':
			t.unchanged = append(t.unchanged, len(t.values))
			data = data[1:]
		case kind == 't' && len(data) >= 5 && uint64(binary.BigEndian.Uint32(data[1:])) <= uint64(len(data)-5):
			end := 5 + int(binary.BigEndian.Uint32(data[1:]))
			value = data[5:end:end]
			data = data[end:]
		default:
			return nil, false
		}
		t.values = append(t.values, value)
	}
	return data, true
}
