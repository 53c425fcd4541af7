package report

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"waybill.invalid/shared/batch"
)

// stage is how far a window has come. A later one needs more attention.
type stage int

const (
	verified stage = iota
	toShip
	shipped
	failed
)

// legend gives each stage its words and its colour.
var legend = [...]struct{ Name, Tone string }{
	verified: {"verified", "good"},
	toShip:   {"still to ship", "quiet"},
	shipped:  {"shipped, not yet verified", "busy"},
	failed:   {"failed", "bad"},
}

// coverage is a table's windows from the lowest to the highest, as a bar.
type coverage struct {
	Segments          []segment
	Verified, Windows int
}

// segment is a series of windows with one stage. X and Width are percentages.
type segment struct {
	X, Width    float64
	Tone, Title string
}

// unproven returns where rows wait for their proof, and where it has failed.
// A batch that was not read may hold anything, so no window is called verified on trust.
func (t Table) unproven() (waiting, refused []batch.Span) {
	everything := batch.Everything(t.Newest.Table)
	failure := t.Progress.Blocked()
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
		waiting = append(waiting, spans...)
		if failure != nil && failure.Batch == b.Batch {
			refused = spans
		}
	}
	if seen < t.Waiting() {
		waiting = everything
	}
	return batch.Union(waiting), refused
}

func (t Table) stages() []stage {
	waiting, refused := t.unproven()
	stages := make([]stage, len(t.Newest.Windows))
	for i, w := range t.Newest.Windows {
		switch {
		case w.Pending != "":
			stages[i] = toShip
		case w.OverlapsAny(refused):
			stages[i] = failed
		case w.OverlapsAny(waiting):
			stages[i] = shipped
		}
	}
	return stages
}

// maxSegments keeps a bar small however its stages alternate.
const maxSegments = 100

func (t Table) coverage() coverage {
	if t.Newest == nil {
		return coverage{}
	}
	windows := t.Newest.Windows
	stages := t.stages()
	c := coverage{Windows: len(windows)}
	for _, s := range stages {
		if s == verified {
			c.Verified++
		}
	}
	for group := range slices.Chunk(stages, (len(windows)+maxSegments-1)/maxSegments) {
		worst := slices.Max(group)
		for i := range group {
			group[i] = worst
		}
	}
	first := 0
	for end := 1; first < len(windows); end++ {
		if end < len(windows) && stages[end] == stages[first] {
			continue
		}
		key := legend[stages[first]]
		share := 100 / float64(len(windows))
		c.Segments = append(c.Segments, segment{
			X: float64(first) * share, Width: float64(end-first) * share, Tone: key.Tone, Title: key.Name + ": " + t.describe(windows[first:end]),
		})
		first = end
	}
	return c
}

func (t Table) describe(windows batch.Windows) string {
	var text string
	var rows int64
	for _, span := range batch.Union(windows.Spans()) {
		text += span.Describe(t.Newest.Table.Axis()) + ", "
	}
	for _, w := range windows {
		rows += max(w.Rows, w.Expected)
	}
	return fmt.Sprintf("%s%s rows", text, humanize.Comma(rows))
}
