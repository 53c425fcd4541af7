// Package scan builds and runs the queries over a table's windows.
//
// Windows that an index finds on neighbouring pages are read one by one. Any
// others are read together in one pass, so that the work never grows with the
// number of windows times the size of the table.
package scan

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Table is a selection within the snapshot that it was made in.
type Table struct {
	*projection.Projection
	Snapshot *pg.Snapshot
	samples  map[string]source.Sample
}

// New returns the scanner of a selection.
func New(sel *projection.Projection, snapshot *pg.Snapshot) *Table {
	return &Table{Projection: sel, Snapshot: snapshot, samples: map[string]source.Sample{}}
}

// smallHeap is the size, in pages, below which a table is not worth reading in pieces.
const smallHeap = 1000

// Clustered reports whether one window can be read without reading much else.
func (t *Table) Clustered() bool {
	if t.Shape.Cursor == "" {
		return false
	}
	c := t.Field(t.Shape.Cursor).Source
	if c.Correlation == nil {
		return c.Indexed && t.Shape.Axis().Type != schema.String
	}
	return c.Indexed && math.Abs(*c.Correlation) >= 0.8
}

// Readers returns how many connections may read the table at once. What is not
// steady could call now(), on which connections differ, or read relations that only the first connection checks.
func (t *Table) Readers() int {
	mayBeForeign := t.Relation.Partitions != "" && t.Mode == config.Snapshot
	takesAllLocks := len(t.Slices) == 1
	if !t.Steady() || mayBeForeign || takesAllLocks || t.Relation.Pages < smallHeap {
		return 1
	}
	return t.Snapshot.Readers()
}

var sqlTypes = map[schema.Type]string{
	schema.Int64: "int8", schema.Date: "date", schema.DateTime: "timestamp", schema.Timestamp: "timestamptz", schema.String: "uuid",
}

// axisValue spells a column so that it compares with bounds and an index on it still serves.
func (t *Table) axisValue(column string) string {
	f := t.Field(column)
	if f.Source.Type.Name == "oid" {
		return f.SQL + "::int8"
	}
	return f.SQL
}

func bound(axis schema.Axis, position int64) string {
	return pg.Literal(axis.Text(position)) + "::" + sqlTypes[axis.Type]
}

// Within returns the SQL condition for the rows in spans.
func (t *Table) Within(spans []batch.Span) string {
	if t.Shape.Cursor == "" {
		return strconv.FormatBool(len(spans) > 0)
	}
	cursor, axis := t.axisValue(t.Shape.Cursor), t.Shape.Axis()
	conditions := []string{"false"}
	neverNull := t.Field(t.Shape.Cursor).Source.NotNull && t.Relation.Partitions == ""
	for _, s := range batch.Union(spans) {
		var ends []string
		if s.From != batch.Lowest {
			ends = append(ends, cursor+" >= "+bound(axis, s.From))
		}
		if s.To != batch.Highest {
			ends = append(ends, cursor+" < "+bound(axis, s.To))
		}
		switch {
		case s.Null && neverNull:
		case s.Null:
			conditions = append(conditions, cursor+" IS NULL")
		case len(ends) == 0 && neverNull:
			return "true"
		case len(ends) == 0:
			conditions = append(conditions, cursor+" IS NOT NULL")
		default:
			conditions = append(conditions, strings.Join(ends, " AND "))
		}
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// bins tells apart the rows of several windows. See batch.Span.Bins.
type bins struct {
	windows batch.Windows
	bounds  []int64
}

func binsOf(windows batch.Windows) bins { return bins{windows, batch.Bounds(windows.Spans())} }

func (s bins) of(w batch.Window) int {
	first, _ := w.Bins(s.bounds)
	return first
}

// bin spells a row's bin.
func (t *Table) bin(s bins) string {
	if len(s.windows) == 1 {
		return strconv.Itoa(s.of(s.windows[0]))
	}
	axis := t.Shape.Axis()
	texts := make([]string, len(s.bounds))
	for i, position := range s.bounds {
		texts[i] = `"` + axis.Text(position) + `"`
	}
	return fmt.Sprintf("coalesce(width_bucket(%s::%s, '{%s}'::%[2]s[]), %[4]d)",
		t.axisValue(t.Shape.Cursor), sqlTypes[axis.Type], strings.Join(texts, ","), batch.NullBin)
}

// each spells a number that depends on the window of the row in the given bin.
func (s bins) each(bin string, value func(batch.Window) int32) string {
	values := make([]string, len(s.bounds)+2)
	for i := range values {
		values[i] = "0"
	}
	first, uniform := value(s.windows[0]), true
	for _, w := range s.windows {
		values[s.of(w)-batch.NullBin] = strconv.Itoa(int(value(w)))
		uniform = uniform && value(w) == first
	}
	if uniform {
		return fmt.Sprintf("(%d)", first)
	}
	return fmt.Sprintf("('{%s}'::int4[])[%s + %d]", strings.Join(values, ","), bin, 1-batch.NullBin)
}

// position spells the position of a value that is not NULL, held to the axis's range.
func position(axis schema.Axis, value string) string {
	value = fmt.Sprintf("least(greatest(%s, %s), %s)", value, bound(axis, axis.First), bound(axis, axis.Last))
	switch axis.Type {
	case schema.Date:
		return "(" + value + " - '1970-01-01'::date)::int8"
	case schema.DateTime, schema.Timestamp:
		return "(extract(epoch FROM " + value + ") * 1000000)::int8"
	case schema.String:
		return "('x' || left(replace(" + value + "::text, '-', ''), 15))::bit(60)::int8"
	default:
		return value
	}
}
