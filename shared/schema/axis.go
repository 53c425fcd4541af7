package schema

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Axis maps a cursor's values to integer positions, in the order that
// PostgreSQL and BigQuery share: an integer is itself, a date counts days and
// a timestamp microseconds since 1970, and a uuid is its first 60 bits.
type Axis struct {
	Type Type
	// First and Last limit bounds. They lie strictly inside BigQuery's range, so
	// that a value clamped to that range stays in its window.
	First, Last int64
}

const (
	firstDay     = -719162 // 0001-01-01
	lastDay      = 2932896 // 9999-12-31
	secondsInDay = 24 * 60 * 60
	microsInDay  = secondsInDay * 1_000_000
)

// AxisOf returns the axis of a cursor of type t. A STRING cursor holds uuids.
func AxisOf(t Type) (Axis, bool) {
	switch t {
	case Int64:
		return Axis{t, math.MinInt64 + 1, math.MaxInt64 - 1}, true
	case Date:
		return Axis{t, firstDay + 1, lastDay - 1}, true
	case DateTime, Timestamp:
		return Axis{t, (firstDay + 1) * microsInDay, lastDay * microsInDay}, true
	case String:
		return Axis{t, 1, 1<<60 - 1}, true
	default:
		return Axis{}, false
	}
}

// Axis returns the axis of the table's cursor. Without a cursor it holds no bound.
func (t Table) Axis() Axis {
	if axis, ok := AxisOf(t.TypeOf(t.Cursor)); ok {
		return axis
	}
	return Axis{First: 1}
}

// Holds reports whether position can be a bound.
func (a Axis) Holds(position int64) bool { return a.First <= position && position <= a.Last }

// Timed reports whether the cursor is a date or a timestamp.
func (a Axis) Timed() bool { return a.Type == Date || a.Type == DateTime || a.Type == Timestamp }

// Position returns the position of a moment on a timed axis.
func (a Axis) Position(t time.Time) int64 {
	if a.Type == Date {
		return t.Truncate(24*time.Hour).Unix() / secondsInDay
	}
	return t.UnixMicro()
}

// Time returns the moment at a position on a timed axis.
func (a Axis) Time(position int64) time.Time {
	if a.Type == Date {
		return time.Unix(position*secondsInDay, 0).UTC()
	}
	return time.UnixMicro(position).UTC()
}

var timeLayouts = map[Type]string{
	Date:      time.DateOnly,
	DateTime:  "2006-01-02 15:04:05.999999",
	Timestamp: "2006-01-02 15:04:05.999999-07",
}

// Text formats the first value at a position so that both databases read it alike.
func (a Axis) Text(position int64) string {
	switch a.Type {
	case Date, DateTime, Timestamp:
		return a.Time(position).Format(timeLayouts[a.Type])
	case String:
		return fmt.Sprintf("%08x-%04x-%03x0-0000-000000000000", position>>28, position>>12&0xffff, position&0xfff)
	default:
		return strconv.FormatInt(position, 10)
	}
}

// Parse returns the position of a value that PostgreSQL has printed in UTC and ISO style.
func (a Axis) Parse(text string) (int64, bool) {
	if a.Timed() {
		t, err := time.Parse(timeLayouts[a.Type], text)
		return a.Position(t), err == nil
	}
	base := 10
	if a.Type == String {
		digits := strings.ReplaceAll(text, "-", "")
		text = digits[:min(15, len(digits))]
		base = 16
	}
	position, err := strconv.ParseInt(text, base, 64)
	return position, err == nil
}
