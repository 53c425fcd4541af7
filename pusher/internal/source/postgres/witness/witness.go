// Package witness tells a server whose files were restored from one that was only restarted.
//
// A transaction that has committed can lose rows, but never gain or change one. So if the
// server has a row of such a transaction that was not shipped for it, its ID has been used again.
package witness

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/dgryski/go-farm"

	"waybill.invalid/shared/batch"
)

const (
	cellBits = 6
	// mostLater bounds the transactions that are listed one by one.
	mostLater = 64
)

// Collector sums up a witness. It is safe for concurrent use.
type Collector struct {
	// fields are the indexes of the fields that are hashed.
	fields []int

	mu      sync.Mutex
	witness batch.Witness
	cells   cells
}

type cells [1 << cellBits]batch.Cell

// New returns the collector of a witness that has its value digest and its transactions, and no cells yet.
func New(witness batch.Witness, fields []int) *Collector {
	return &Collector{witness: witness, fields: fields}
}

// Share counts the rows of one query. It is not safe for concurrent use.
type Share struct {
	of    *Collector
	cells cells
	// row gathers a row's fields, since one hash of all is much cheaper than one of each.
	row []byte
}

// Share starts a share. The share of a nil Collector is nil, and counts nothing.
func (c *Collector) Share() *Share {
	if c == nil {
		return nil
	}
	return &Share{of: c}
}

// Add counts a row if its transaction is witnessed.
func (s *Share) Add(version uint32, fields [][]byte) {
	if s == nil || !s.of.covers(version) {
		return
	}
	s.row = binary.LittleEndian.AppendUint32(s.row[:0], version)
	for _, i := range s.of.fields {
		s.row = appendField(s.row, fields[i])
	}
	hash := farm.Fingerprint64(s.row)
	cell := &s.cells[hash>>(64-cellBits)]
	cell.Rows++
	cell.Sum += hash
}

// appendField adds a field's length and its bytes or, to spare a copy of a long one, its hash.
func appendField(row, field []byte) []byte {
	// These stand in place of a length.
	const (
		long = 254
		null = 255
	)
	switch {
	case field == nil:
		return append(row, null)
	case len(field) >= long:
		return binary.LittleEndian.AppendUint64(append(row, long), farm.Fingerprint64(field))
	default:
		return append(append(row, byte(len(field))), field...)
	}
}

// covers reports whether a transaction is witnessed. From To on, some transactions may still commit,
// so a range will not do there: the first mostLater that are met are listed one by one.
func (c *Collector) covers(version uint32) bool {
	after := uint64(version - uint32(c.witness.From))
	switch {
	case after < c.witness.To-c.witness.From:
		return true
	case after > 2*batch.MaxXminAge:
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.witness.Later, version) {
		return true
	}
	if len(c.witness.Later) == mostLater {
		return false
	}
	c.witness.Later = append(c.witness.Later, version)
	return true
}

// Close adds the share to its collector.
func (s *Share) Close() {
	if s == nil {
		return
	}
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	for i, cell := range s.cells {
		s.of.cells[i].Rows += cell.Rows
		s.of.cells[i].Sum += cell.Sum
	}
}

// Witness returns what the closed shares have counted.
func (c *Collector) Witness() batch.Witness {
	witness := c.witness
	witness.Cells = nil
	for i, cell := range c.cells {
		if cell.Rows > 0 {
			witness.Cells = append(witness.Cells, batch.Cell{Number: i, Rows: cell.Rows, Sum: cell.Sum})
		}
	}
	return witness
}

// Contradicts reports whether the transactions now have a row that they did not have. A cell that has lost rows says nothing.
func Contradicts(now, was batch.Witness) bool {
	return slices.ContainsFunc(now.Cells, func(cell batch.Cell) bool {
		i := slices.IndexFunc(was.Cells, func(old batch.Cell) bool { return old.Number == cell.Number })
		return i < 0 || cell.Rows > was.Cells[i].Rows || (cell.Rows == was.Cells[i].Rows && cell.Sum != was.Cells[i].Sum)
	})
}
