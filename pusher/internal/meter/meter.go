// Package meter has the meter of a push that nobody watches.
package meter

// Silent shows nothing.
type Silent struct{}

// Expect does nothing.
func (Silent) Expect(string, int64) {}

// Add does nothing.
func (Silent) Add(string, int64) {}
