package projection

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/lineage"
	"waybill.invalid/shared/batch"
)

// placeOf names a column of any relation in the selection's database.
func (s *Projection) placeOf(relation uint32, number int16) string {
	return selection.PlaceID(batch.Origin{System: s.Origin.System, Database: s.Origin.Database, Relation: relation}, number)
}

// ownExclusion describes a column that the selection excludes from its own relation.
func (s *Projection) ownExclusion(c batch.OriginColumn) batch.Exclusion {
	return batch.Exclusion{
		Schema:   s.Listed.Schema,
		Relation: s.Listed.Name,
		Names:    append([]string{c.Name}, c.Former...),
		Place:    selection.PlaceID(s.Origin, c.Number),
	}
}

// Remember returns what the table's heartbeat is to hold: its exclusions now, and those of before that still hold.
func (s *Projection) Remember(ctx context.Context, tracer *lineage.Tracer, before []batch.Exclusion) ([]batch.Exclusion, error) {
	now, err := s.presentExclusions(ctx, tracer)
	if err != nil {
		return nil, err
	}
	var dropped []uint32
	departed := selection.DepartedHolders(before, now)
	if len(departed) > 0 {
		dropped, err = tracer.Reader.Dropped(ctx, departed)
		if err != nil {
			return nil, err
		}
	}
	return selection.Accumulate(slices.DeleteFunc(slices.Clone(before), s.lifts), now, dropped), nil
}

func (s *Projection) presentExclusions(ctx context.Context, tracer *lineage.Tracer) ([]batch.Exclusion, error) {
	var present []batch.Exclusion
	for _, c := range s.Origin.Columns {
		if !c.Excluded || s.Listed == nil {
			continue
		}
		family, err := tracer.Family(ctx, s.Relation.OID)
		if err != nil {
			return nil, err
		}
		e := s.ownExclusion(c)
		e.Holders = map[uint32]string{s.Relation.OID: e.Place}
		for _, holder := range lineage.Namesakes(family, c.Name) {
			if holder.Relation.Below {
				e.Holders[holder.Relation.OID] = s.placeOf(holder.Relation.OID, holder.Number)
			}
		}
		present = append(present, e)
	}
	return present, nil
}

// lifts reports whether an exclusion was made on this very table, whose entry now lets the column be.
func (s *Projection) lifts(e batch.Exclusion) bool {
	if s.Listed == nil || e.Schema != s.Listed.Schema || e.Relation != s.Listed.Name {
		return false
	}
	return s.Rules.Lifted(e.Schema, e.Relation, e.Names) && slices.ContainsFunc(s.Origin.Columns, func(c batch.OriginColumn) bool {
		return !c.Excluded && selection.PlaceID(s.Origin, c.Number) == e.Place
	})
}
