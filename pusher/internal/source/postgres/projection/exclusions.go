package projection

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/lineage"
	"waybill.invalid/shared/batch"
)

// placeOf names a column of any relation in the projection's database.
func (p *Projection) placeOf(relation uint32, number int16) string {
	return selection.PlaceID(batch.Origin{System: p.Origin.System, Database: p.Origin.Database, Relation: relation}, number)
}

// ownExclusion describes a column that the projection excludes from its own relation.
func (p *Projection) ownExclusion(c batch.OriginColumn) batch.Exclusion {
	return batch.Exclusion{
		Schema:   p.Listed.Schema,
		Relation: p.Listed.Name,
		Names:    append([]string{c.Name}, c.Former...),
		Place:    selection.PlaceID(p.Origin, c.Number),
	}
}

// Remember returns what the table's heartbeat is to hold: its exclusions now, and those of before that still hold.
func (p *Projection) Remember(ctx context.Context, tracer *lineage.Tracer, before []batch.Exclusion) ([]batch.Exclusion, error) {
	now, err := p.presentExclusions(ctx, tracer)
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
	return selection.Accumulate(slices.DeleteFunc(slices.Clone(before), p.lifts), now, dropped), nil
}

func (p *Projection) presentExclusions(ctx context.Context, tracer *lineage.Tracer) ([]batch.Exclusion, error) {
	var present []batch.Exclusion
	for _, c := range p.Origin.Columns {
		if !c.Excluded || p.Listed == nil {
			continue
		}
		family, err := tracer.Family(ctx, p.Relation.OID)
		if err != nil {
			return nil, err
		}
		e := p.ownExclusion(c)
		e.Holders = map[uint32]string{p.Relation.OID: e.Place}
		for _, holder := range lineage.Namesakes(family, c.Name) {
			if holder.Relation.Below {
				e.Holders[holder.Relation.OID] = p.placeOf(holder.Relation.OID, holder.Number)
			}
		}
		present = append(present, e)
	}
	return present, nil
}

// lifts reports whether an exclusion was made on this very table, whose entry now no longer excludes the column.
func (p *Projection) lifts(e batch.Exclusion) bool {
	if p.Listed == nil || e.Schema != p.Listed.Schema || e.Relation != p.Listed.Name {
		return false
	}
	return p.Rules.Lifted(e.Schema, e.Relation, e.Names) && slices.ContainsFunc(p.Origin.Columns, func(c batch.OriginColumn) bool {
		return !c.Excluded && selection.PlaceID(p.Origin, c.Number) == e.Place
	})
}
