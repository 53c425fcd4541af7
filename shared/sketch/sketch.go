// Package sketch names the few keys that a large set has lost, in space that depends only on how few.
//
// The pusher adds the keys of the rows that it does not ship. The function
// takes that from the same sums over the rows in BigQuery, and what is left
// gives up its keys one by one: a cell that counts one key holds that key's hash.
// The structure is known as an invertible Bloom lookup table.
package sketch

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"slices"

	"github.com/dgryski/go-farm"
)

// MaxKeys is the most that a sketch can name. Their hashes must fit in one statement.
const MaxKeys = 20_000

const (
	// bands is how many cells each key is counted in.
	bands = 5
	// A cell holds a sum of hashes and the low byte of their count.
	cellBytes = 9
	// spare keeps the chance that a small sketch cannot be read near one in a million.
	spare = 60
)

// Sketch holds sums over a set of keys.
type Sketch struct {
	// Capacity is how many keys the sketch can name.
	Capacity int64  `json:"capacity"`
	Cells    []byte `json:"cells"`

	widths []int64
}

// New returns the sketch of no keys.
func New(capacity int64) *Sketch {
	s := &Sketch{Capacity: capacity}
	s.Cells = make([]byte, s.size())
	return s
}

// Widths returns each band's number of cells. A key's cell in a band is its
// hash modulo the width, and distinct primes make those independent.
func (s *Sketch) Widths() []int64 {
	for n := s.Capacity*2/bands + spare; len(s.widths) < bands; n++ {
		if big.NewInt(n).ProbablyPrime(0) {
			s.widths = append(s.widths, n)
		}
	}
	return s.widths
}

func (s *Sketch) size() int64 {
	var cells int64
	for _, width := range s.Widths() {
		cells += width
	}
	return cells * cellBytes
}

// Validate refuses a sketch whose cells do not match its capacity.
func (s *Sketch) Validate() error {
	if s.Capacity < 0 || s.Capacity > MaxKeys || int64(len(s.Cells)) != s.size() {
		return errors.New("the sketch of keys is too large, or not of its stated size")
	}
	return nil
}

// Hash returns the hash of a key's text: its values, joined by record.Separator.
// A timestamp is written as its microseconds since 1970.
func Hash(key []byte) int64 { return int64(farm.Fingerprint64(key) & math.MaxInt64) }

// Add counts a key's hash.
func (s *Sketch) Add(hash int64) { s.count(hash, 1) }

func (s *Sketch) count(hash, times int64) {
	var first int64
	for _, width := range s.Widths() {
		s.AddCell(first+hash%width, times, uint64(hash*times))
		first += width
	}
}

// AddCell adds to one cell, numbered through all bands.
func (s *Sketch) AddCell(cell, count int64, sum uint64) {
	bytes := s.Cells[cell*cellBytes:][:cellBytes]
	binary.BigEndian.PutUint64(bytes, binary.BigEndian.Uint64(bytes)+sum)
	bytes[8] += byte(count)
}

func (s *Sketch) cell(cell int64) (count int64, sum uint64) {
	bytes := s.Cells[cell*cellBytes:]
	return int64(bytes[8]), binary.BigEndian.Uint64(bytes)
}

func (s *Sketch) cells() int64 { return int64(len(s.Cells)) / cellBytes }

// Merge adds the keys of another sketch of the same capacity.
func (s *Sketch) Merge(other *Sketch) {
	for i := range s.cells() {
		count, sum := other.cell(i)
		s.AddCell(i, count, sum)
	}
}

// Without returns the hashes that s has and subset lacks. It reports false if
// they are too many, or if subset has a key that s lacks. It uses s up.
func (s *Sketch) Without(subset *Sketch) ([]int64, bool) {
	for i := range s.cells() {
		count, sum := subset.cell(i)
		s.AddCell(i, -count, -sum)
	}
	var hashes []int64
	for len(hashes) <= MaxKeys {
		// Removing one key can leave another alone in its cell.
		found := s.removeLoneKeys()
		if len(found) == 0 {
			break
		}
		hashes = append(hashes, found...)
	}
	if slices.ContainsFunc(s.Cells, func(b byte) bool { return b != 0 }) {
		return nil, false
	}
	return hashes, len(hashes) <= MaxKeys
}

// removeLoneKeys removes each key that has a cell to itself, and returns their hashes.
func (s *Sketch) removeLoneKeys() []int64 {
	var (
		hashes []int64
		first  int64
	)
	for _, width := range s.Widths() {
		for i := range width {
			count, sum := s.cell(first + i)
			hash := int64(sum)
			if count == 1 && hash >= 0 && hash%width == i {
				hashes = append(hashes, hash)
				s.count(hash, -1)
			}
		}
		first += width
	}
	return hashes
}
