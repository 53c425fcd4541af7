package record

import "strings"

// Mask names the fields that an update did not send. It has a character for each column: Unsent or Sent.
type Mask string

// A mask's characters.
const (
	Sent   = '0'
	Unsent = '1'
)

// The marks that follow an Update's number, as in u7:001 and u9@8:001.
const (
	// OriginMark comes before the number of the Delete that ended the row's old key, if the key has changed.
	OriginMark = "@"
	// MaskMark comes before the Mask.
	MaskMark = ":"
)

// Has reports whether a column's field was not sent.
func (m Mask) Has(column int) bool { return column < len(m) && m[column] == Unsent }

// Any reports whether any field was not sent.
func (m Mask) Any() bool { return strings.ContainsRune(string(m), Unsent) }
