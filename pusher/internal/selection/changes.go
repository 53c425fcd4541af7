package selection

import (
	"fmt"
	"slices"

	"waybill.invalid/shared/batch"
)

func columnByID(origin batch.Origin, id string) (batch.OriginColumn, bool) {
	i := slices.IndexFunc(origin.Columns, func(c batch.OriginColumn) bool { return c.ID == id })
	if i < 0 {
		return batch.OriginColumn{}, false
	}
	return origin.Columns[i], true
}

// ReadsDifferently reports whether a row that has not changed may ship other values than in the previous batch.
func (s *Selection) ReadsDifferently(previous batch.Manifest) bool {
	if s.Origin.Definition != previous.Origin.Definition {
		return true
	}
	// The exact text names its columns, so it has to follow them.
	if previous.Origin.HasUnfit && !s.Shape.SameRecords(previous.Table) {
		return true
	}
	for i, c := range s.Shape.Columns {
		now, _ := columnByID(s.Origin, c.ID)
		if was, _ := columnByID(previous.Origin, c.ID); !continues(was.ValueDigest, now.ValueDigest, s.Fields[i].Source.Type.Labels) {
			return true
		}
	}
	return false
}

// SchemaChanges describes what has been done in the source to columns that are, or were, copied.
func (s *Selection) SchemaChanges(previous batch.Origin) []string {
	var changes []string
	for _, c := range s.Origin.Columns {
		switch was, known := columnByID(previous, c.ID); {
		case c.ValueDigest == "" || isComputed(c):
		case !known:
			changes = append(changes, fmt.Sprintf("column %q was added", c.Name))
		case was.Name != c.Name:
			changes = append(changes, fmt.Sprintf("column %q was renamed to %q", was.Name, c.Name))
		case was.Type != c.Type:
			changes = append(changes, fmt.Sprintf("column %q was retyped", c.Name))
		}
	}
	for _, was := range previous.Columns {
		if _, remains := columnByID(s.Origin, was.ID); !remains && was.ValueDigest != "" && !isComputed(was) {
			changes = append(changes, fmt.Sprintf("column %q was dropped", was.Name))
		}
	}
	return changes
}

// Migrated reports whether the copied columns have changed in a way that writes every row again.
func (s *Selection) Migrated(previous batch.Origin) bool {
	swapped := s.Origin.Relation != previous.Relation
	for i, f := range s.Fields {
		now, _ := columnByID(s.Origin, s.Shape.Columns[i].ID)
		was, known := columnByID(previous, now.ID)
		added := !known && (swapped || f.Source.Backfilled)
		if f.Source.Number > 0 && (added || (known && was.Type != now.Type)) {
			return true
		}
	}
	return false
}

// Stored returns the places among the fields of those that are stored in the row, and a digest of all that decides how they read.
func (s *Selection) Stored() (places []int, reading string) {
	parts := []string{s.Origin.Definition, s.Origin.Layout, s.Relation.Partitions}
	for i, f := range s.Fields {
		if f.Source.Number > 0 && !f.Unsteady {
			c, _ := columnByID(s.Origin, s.Shape.Columns[i].ID)
			places = append(places, i)
			parts = append(parts, c.ID, c.Type, c.ValueDigest)
		}
	}
	return places, digest(parts)
}
