package format

import (
	"testing"
	"time"
)

func TestSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{Grouped(999), "999"}, {Grouped(1234567), "1,234,567"}, {Grouped(-123456), "-123,456"},
		{Size(999), "999 B"}, {Size(1500000), "1.5 MB"},
		{Duration(-time.Hour), "0s"}, {Duration(119 * time.Second), "1m"}, {Duration(125 * time.Minute), "2h05m"}, {Duration(49 * time.Hour), "2d01h"},
		{Time(time.Time{}), "-"}, {Time(time.Unix(0, 0).In(time.FixedZone("", 3600))), "1970-01-01T00:00:00Z"},
		{Printable("a\x1b[2J\n\u202eé"), "a [2J  é"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
