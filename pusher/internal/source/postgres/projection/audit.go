package projection

import (
	"slices"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Comparable returns the selection of those columns that read as they did in
// the previous batch. It is nil if the rows cannot be set against that batch's at all.
func (s *Projection) Comparable(previous batch.Manifest) *Projection {
	switch {
	case s.Origin.Layout != previous.Origin.Layout:
		return nil
	case !s.ReadsDifferently(previous):
		return s
	case previous.Origin.HasUnfit:
		// A row's exact text covers all of its columns.
		return nil
	}
	kept := *s
	kept.Fields, kept.Shape = nil, schema.Table{Key: s.Shape.Key, Cursor: s.Shape.Cursor}
	for i, c := range s.Shape.Columns {
		alone := *s
		alone.Fields, alone.Shape.Columns = s.Fields[i:i+1], s.Shape.Columns[i:i+1]
		if !alone.ReadsDifferently(previous) {
			kept.Fields, kept.Shape.Columns = append(kept.Fields, s.Fields[i]), append(kept.Shape.Columns, c)
		} else if c.Name == s.Shape.Cursor || slices.Contains(s.Shape.Key, c.Name) {
			return nil
		}
	}
	if len(kept.Fields) == 0 {
		return nil
	}
	return &kept
}
