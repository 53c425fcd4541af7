// Package record defines one CSV record of a part.
//
// A record is: tag, op, version, one field per column, exact. Only documented
// CSV behaviour is relied on: text is always quoted, no field holds a carriage
// return, and no value equals the null marker.
//
// A part's checksum is the sum, modulo 2^64, of FARM_FINGERPRINT over each
// record's fields after the tag, unquoted, joined by Separator, NULL as Null.
package record

import (
	"math"
	"math/big"
)

const (
	// Null stands, unquoted, for NULL. A text value that starts with it or
	// holds Separator is written as Null followed by the value in base64.
	Null = "~"
	// Separator joins the fields for the checksum. No field can hold it.
	Separator = "\r"
	// MaxBytes is the longest record that BigQuery loads.
	MaxBytes = 100_000_000
	// MaxParts bounds the parts of one batch, and of one load job.
	MaxParts = 10_000
)

// Op says what a record does. Some are followed by a decimal number.
type Op byte

const (
	// Put is a row that replaces the one with its key, if there is one.
	// A number after it orders the changes within a batch, from 1.
	Put Op = 'p'
	// Add is a row that the table's windows have not held before.
	Add Op = 'a'
	// Refill is a row that came after a truncation, so the row that had its key has left.
	Refill Op = 'r'
	// Keep says that a key is still in the source; only the key's fields are
	// set. A number after it counts the consecutive integer keys that follow.
	Keep Op = 'k'
	// Delete says that a key has left the source, ordered as Put is.
	Delete Op = 'd'
	// Update is a Put whose Mask names fields that are as in the row's previous version.
	// A function that does not know it fails on what follows its number, and so writes no NULL for them.
	Update Op = 'u'
)

// Tag returns the first field of a part's records. One load job reads the
// parts of many batches, and the tag tells them apart again.
func Tag(batch int64, part int) int64 { return batch*MaxParts + int64(part) }

// Wrap reduces a database's exact sum, in decimal, modulo 2^64. Any other text, such as the sum of no rows, gives 0.
func Wrap(sum string) uint64 {
	n, ok := new(big.Int).SetString(sum, 10)
	if !ok {
		return 0
	}
	return n.And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
}
