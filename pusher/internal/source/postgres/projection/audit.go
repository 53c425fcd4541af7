package projection

import (
	"slices"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Comparable returns the projection of those columns that read as they did in
// the previous batch. It is nil if the rows cannot be set against that batch's at all.
func (p *Projection) Comparable(previous batch.Manifest) *Projection {
	switch {
	case p.Origin.Layout != previous.Origin.Layout:
		return nil
	case !p.ReadsDifferently(previous):
		return p
	case previous.Origin.HasUnfit:
		// A row's exact text covers all of its columns.
		return nil
	}
	kept := *p
	kept.Fields = nil
	kept.Shape = schema.Table{Key: p.Shape.Key, Cursor: p.Shape.Cursor}
	for i, c := range p.Shape.Columns {
		alone := *p
		alone.Fields = p.Fields[i : i+1]
		alone.Shape.Columns = p.Shape.Columns[i : i+1]
		if !alone.ReadsDifferently(previous) {
			kept.Fields = append(kept.Fields, p.Fields[i])
			kept.Shape.Columns = append(kept.Shape.Columns, c)
		} else if c.Name == p.Shape.Cursor || slices.Contains(p.Shape.Key, c.Name) {
			return nil
		}
	}
	if len(kept.Fields) == 0 {
		return nil
	}
	return &kept
}
