package config

import (
	"errors"
	"fmt"
	"strconv"

	"waybill.invalid/shared/schema"
)

// ErrUsage is a command line that does not fit the table.
var ErrUsage = errors.New("cannot do as asked")

// ParseBound reads what a person typed after a flag as the first position of a table's cursor that is not below it.
func ParseBound(t schema.Table, flag, text string) (int64, error) {
	position, err := parsePosition(t, text)
	if err == nil && !t.Axis().Holds(position) {
		err = fmt.Errorf("%q is outside the range of BigQuery's %s", text, t.Axis().Type)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %s: %w", ErrUsage, flag, err)
	}
	return position, nil
}

func parsePosition(t schema.Table, text string) (int64, error) {
	axis := t.Axis()
	switch {
	case axis.Timed():
		moment, err := ParseTime(text)
		position := axis.Position(moment)
		if axis.Time(position).Before(moment) {
			position++
		}
		return position, err
	case axis.Type == schema.Int64 && t.Cursor != schema.HashColumn:
		position, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("the cursor %q is an integer, and %q is not", t.Cursor, text)
		}
		return position, nil
	default:
		return 0, errors.New("the table needs a `cursor:` that is an integer, a date or a timestamp")
	}
}
