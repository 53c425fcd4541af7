package projection

import (
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/batch"
)

// ReadsDifferently reports whether a row that has not changed may ship other values than in the previous batch.
func (s *Projection) ReadsDifferently(previous batch.Manifest) bool {
	if s.Origin.Definition != previous.Origin.Definition {
		return true
	}
	// The exact text names its columns, so it has to follow them.
	if previous.Origin.HasUnfit && !s.Shape.SameRecords(previous.Table) {
		return true
	}
	for i, c := range s.Shape.Columns {
		now, _ := s.Origin.Column(c.ID)
		if was, _ := previous.Origin.Column(c.ID); !continues(was.ValueDigest, now.ValueDigest, s.Fields[i].Source.Type.Labels) {
			return true
		}
	}
	return false
}

// Migrated reports whether the copied columns have changed in a way that writes every row again.
func (s *Projection) Migrated(previous batch.Origin) bool {
	swapped := s.Origin.Relation != previous.Relation
	for i, f := range s.Fields {
		now, _ := s.Origin.Column(s.Shape.Columns[i].ID)
		was, known := previous.Column(now.ID)
		added := !known && (swapped || f.Source.Backfilled)
		if f.Source.Number > 0 && (added || (known && was.Type != now.Type)) {
			return true
		}
	}
	return false
}

// Stored returns the places among the fields of those that are stored in the row, and a digest of all that decides how they read.
func (s *Projection) Stored() (places []int, reading string) {
	parts := []string{s.Origin.Definition, s.Origin.Layout, s.Relation.Partitions}
	for i, f := range s.Fields {
		if f.Source.Number > 0 && !f.Unsteady {
			c, _ := s.Origin.Column(s.Shape.Columns[i].ID)
			places = append(places, i)
			parts = append(parts, c.ID, c.Type, c.ValueDigest)
		}
	}
	return places, selection.Digest(parts)
}
