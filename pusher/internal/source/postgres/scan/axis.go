package scan

import (
	"fmt"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

var sqlTypes = map[schema.Type]string{
	schema.Int64:     "int8",
	schema.Date:      "date",
	schema.DateTime:  "timestamp",
	schema.Timestamp: "timestamptz",
	schema.String:    "uuid",
}

// axisValue returns SQL for a column, in a form that compares with bounds and can still use an index.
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
	cursor := t.axisValue(t.Shape.Cursor)
	axis := t.Shape.Axis()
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

// position returns SQL for the position of a value that is not NULL, held to the axis's range.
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
