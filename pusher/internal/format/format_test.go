package format

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{Size(999), "999 B"}, {Size(1000), "1.0 kB"}, {Size(1e6), "1.0 MB"}, {Size(1e15), "1.0 PB"}, {Size(1500000), "1.5 MB"},
		{Duration(-time.Hour), "0s"}, {Duration(119 * time.Second), "1m"}, {Duration(125 * time.Minute), "2h05m"}, {Duration(49 * time.Hour), "2d01h"},
		{Time(time.Time{}), "-"}, {Time(time.Unix(0, 0).In(time.FixedZone("", 3600))), "1970-01-01T00:00:00Z"},
		{Printable("a\x1b[2J\n\u202eé"), "a [2J  é"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestNotesGiveASharedTextOnce(t *testing.T) {
	var notes Notes
	notes.Add("first", "its own")
	for i := range MaxNames + 2 {
		notes.Add(strconv.Itoa(i), "shared")
	}
	lines := notes.Lines()
	if len(lines) != 2 || lines[0] != "first: its own" || !strings.HasSuffix(lines[1], "18, 19 and 2 more: shared") {
		t.Errorf("got %q", lines)
	}
}
