package projection

import (
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/batch"
)

// ReadsDifferently reports whether a row that has not changed may ship other values than in the previous batch.
func (p *Projection) ReadsDifferently(previous batch.Manifest) bool {
	if p.Origin.Definition != previous.Origin.Definition {
		return true
	}
	// The exact text names its columns, so it has to follow them.
	if previous.Origin.HasUnfit && !p.Shape.SameRecords(previous.Table) {
		return true
	}
	for i, c := range p.Shape.Columns {
		now, _ := p.Origin.Column(c.ID)
		was, _ := previous.Origin.Column(c.ID)
		if !sameValues(was.ValueDigest, now.ValueDigest, p.Fields[i].Source.Type.Labels) {
			return true
		}
	}
	return false
}

// Migrated reports whether the copied columns have changed in a way that writes every row again.
func (p *Projection) Migrated(previous batch.Origin) bool {
	swapped := p.Origin.Relation != previous.Relation
	for i, f := range p.Fields {
		now, _ := p.Origin.Column(p.Shape.Columns[i].ID)
		was, known := previous.Column(now.ID)
		added := !known && (swapped || f.Source.Backfilled)
		if f.Source.Number > 0 && (added || (known && was.Type != now.Type)) {
			return true
		}
	}
	return false
}

// Stored returns the indexes of the fields that are stored in the row, and a digest of all that decides their values.
func (p *Projection) Stored() (indexes []int, digest string) {
	parts := []string{p.Origin.Definition, p.Origin.Layout, p.Relation.Partitions}
	for i, f := range p.Fields {
		if f.Source.Number > 0 && !f.Unsteady {
			c, _ := p.Origin.Column(p.Shape.Columns[i].ID)
			indexes = append(indexes, i)
			parts = append(parts, c.ID, c.Type, c.ValueDigest)
		}
	}
	return indexes, selection.Digest(parts)
}
