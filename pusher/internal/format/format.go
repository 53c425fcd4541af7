// Package format writes numbers, times and names for people to read.
package format

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// None stands where there is no value.
const None = "-"

// Size spells bytes in decimal units.
func Size(bytes int64) string {
	value, units := float64(bytes), []string{"kB", "MB", "GB", "TB", "PB"}
	if bytes < 1000 {
		return strconv.FormatInt(bytes, 10) + " B"
	}
	for value /= 1000; value >= 1000 && len(units) > 1; value /= 1000 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", value, units[0])
}

// Grouped spells a number with commas between its thousands.
func Grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Duration spells d in at most two units, rounded down.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
	}
}

// Time spells a moment in UTC, to the second.
func Time(t time.Time) string {
	if t.IsZero() {
		return None
	}
	return t.UTC().Format(time.RFC3339)
}

// Printable keeps a name from the database from moving the cursor, forging a line or reversing the text after it.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}
