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
	c.operation, c.relation = operations[data[0]], binary.BigEndian.Uint32(data[1:])
	c.before.present, c.after.present, c.keyOnly = false, false, false
	for data = data[header:]; len(data) > 0; {
		into := &c.after
		if (data[0] == 'K' || data[0] == 'O') && !c.after.present {
			into, c.keyOnly = &c.before, data[0] == 'K'
		} else if data[0] != 'N' {
			return errMalformed
		}
		var ok bool
		if data, ok = into.parse(data[1:]); !ok {
			return errMalformed
		}
	}
	if c.operation == "" || c.after.present == (c.operation == Delete) || (c.operation == Insert && c.before.present) ||
		(c.before.present && c.after.present && len(c.before.values) != len(c.after.values)) {
		return errMalformed
	}
	return nil
}

func (t *tuple) parse(data []byte) (rest []byte, ok bool) {
	if t.present || len(data) < 2 {
		return nil, false
	}
	t.present, t.values, t.unchanged = true, t.values[:0], t.unchanged[:0]
	columns := int(binary.BigEndian.Uint16(data))
	for data = data[2:]; len(t.values) < columns; {
		if len(data) == 0 {
			return nil, false
		}
		var value []byte
		switch kind := data[0]; {
		case kind == 'n':
			data = data[1:]
		case kind == 'u':
			t.unchanged, data = append(t.unchanged, len(t.values)), data[1:]
		case kind == 't' && len(data) >= 5 && uint64(binary.BigEndian.Uint32(data[1:])) <= uint64(len(data)-5):
			end := 5 + int(binary.BigEndian.Uint32(data[1:]))
			value, data = data[5:end:end], data[end:]
		default:
			return nil, false
		}
		t.values = append(t.values, value)
	}
	return data, true
}
