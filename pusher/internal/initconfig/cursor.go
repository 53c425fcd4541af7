package initconfig

import (
	"regexp"
	"strings"

	"waybill.invalid/pusher/internal/check"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/schema"
)

var (
	// setOnce matches the names of columns that are set once, when a row is written.
	setOnce = regexp.MustCompile(`(?i)creat|insert|added|logged|recorded|occurred|received|ingested|^(event_?)?(time|timestamp|ts|at)$`)
	// serial matches the name of an integer that counts rows.
	serial = regexp.MustCompile(`(?i)^(id|seq|serial)$`)
)

// chooseCursor takes an indexed column that never changes. Without one, the key bounds the windows.
func (t *table) chooseCursor(sel *projection.Projection) {
	keyless := len(sel.Shape.Key) == 0
	var candidates, unindexed []string
	for _, f := range sel.Fields {
		name := f.Source.Name
		axis, _ := schema.AxisOf(f.Codec.Type)
		fixed := (axis.Timed() && setOnce.MatchString(name)) || (keyless && serial.MatchString(name))
		switch {
		case !f.BoundsWindows() || check.SoundsMutable(name) || strings.TrimSpace(name) != name:
		case fixed && f.Source.Indexed:
			if t.Cursor == "" {
				t.Cursor = name
			}
		case fixed:
			unindexed = append(unindexed, name)
		case f.Source.Indexed && (axis.Timed() || keyless) && name != sel.Shape.Cursor:
			candidates = append(candidates, name)
		}
	}
	if keyless {
		t.note("No key, so an updated row counts as one deleted and one added. If some columns are unique, name them in `key`.")
	}
	ordered := sel.Shape.Cursor != "" && sel.Shape.Axis().Type != schema.String && sel.Shape.Cursor != schema.HashColumn
	switch {
	case t.Cursor != "":
	case len(candidates) > 0:
		t.note("If %q never changes, `cursor: %s` would cut the table by it.", candidates[0], scalar(candidates[0]))
	case len(unindexed) > 0 && !ordered:
		t.note("With an index on %q, `cursor: %s` would find new rows without reading the whole table.", unindexed[0], scalar(unindexed[0]))
	case keyless:
		t.note("No cursor either, so an update or a delete ships the whole table again.")
	}
	if sel.Inherited() {
		t.note("Its copy also holds the rows of the tables that inherit from it.")
	}
}
