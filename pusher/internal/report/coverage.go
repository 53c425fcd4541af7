package report

import (
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/shared/batch"
)

// standing is how far a window has come. A later one needs more attention.
type standing int

const (
	verified standing = iota
	toShip
	shipped
	failed
)

// legend gives each standing its words and its colour.
var legend = [...]struct{ Name, Tone string }{
	verified: {"verified", "good"}, toShip: {"still to ship", "quiet"}, shipped: {"shipped, not yet verified", "busy"}, failed: {"failed", "bad"},
}

// coverage is a table's windows from the lowest to the highest, as a bar.
type coverage struct {
	Segments          []segment
	Verified, Windows int
}

// segment is a run of windows with one standing. X and Width are percentages.
type segment struct {
	X, Width    float64
	Tone, Title string
}

// unproven returns where rows wait for their proof, and where it has failed.
// A batch that was not read may hold anything, so no window is called verified on trust.
func (t Table) unproven() (waiting, refused []batch.Span) {
	everything, failure := batch.Everything(t.Newest.Table), t.Progress.Blocked()
	if failure != nil && (failure.Remedy == batch.Reload || failure.Remedy == batch.TakeOver) {
		return nil, everything
	}
	var seen int64
	for _, b := range t.Batches {
		if b.Batch <= t.Progress.Applied {
			continue
		}
		seen++
		spans := everything
		if b.Contents != nil {
			spans = b.Contents.Written
		}
		if waiting = append(waiting, spans...); failure != nil && failure.Batch == b.Batch {
			refused = spans
		}
	}
	if seen < t.Waiting() {
		waiting = everything
	}
	return batch.Union(waiting), refused
}

func (t Table) standings() []standing {
	waiting, refused := t.unproven()
	standings := make([]standing, len(t.Newest.Windows))
	for i, w := range t.Newest.Windows {
		switch {
		case w.Pending != "":
			standings[i] = toShip
		case w.OverlapsAny(refused):
			standings[i] = failed
		case w.OverlapsAny(waiting):
			standings[i] = shipped
		}
	}
	return standings
}

// maxSegments keeps a bar small however its standings alternate.
const maxSegments = 100

func (t Table) coverage() coverage {
	if t.Newest == nil {
		return coverage{}
	}
	windows, standings := t.Newest.Windows, t.standings()
	c := coverage{Windows: len(windows)}
	for _, s := range standings {
		if s == verified {
			c.Verified++
		}
	}
	for group := range slices.Chunk(standings, (len(windows)+maxSegments-1)/maxSegments) {
		worst := slices.Max(group)
		for i := range group {
			group[i] = worst
		}
	}
	for first, end := 0, 1; first < len(windows); end++ {
		if end < len(windows) && standings[end] == standings[first] {
			continue
		}
		key, share := legend[standings[first]], 100/float64(len(windows))
		c.Segments = append(c.Segments, segment{
			X: float64(first) * share, Width: float64(end-first) * share, Tone: key.Tone, Title: key.Name + ": " + t.describe(windows[first:end]),
		})
		first = end
	}
	return c
}

func (t Table) describe(run batch.Windows) string {
	var text string
	var rows int64
	for _, span := range batch.Union(run.Spans()) {
		text += span.Describe(t.Newest.Table.Axis()) + ", "
	}
	for _, w := range run {
		rows += max(w.Rows, w.Expected)
	}
	return fmt.Sprintf("%s%s rows", text, format.Grouped(rows))
}
