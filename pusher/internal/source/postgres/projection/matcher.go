package projection

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/lineage"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// matcher sets the columns that a projection comes from against the config and the heartbeats.
type matcher struct {
	*Projection
	reader *pg.Reader
	known  selection.Exclusions
	// excluded holds the exclusions of each relation that has been met, by column.
	excluded map[uint32]map[int16][]batch.Exclusion
	// standing says of each remembered exclusion that has been met whether it still holds.
	standing map[*batch.Exclusion]bool
}

// exclusionsAmong returns the exclusions that a column certainly comes from, and those that it may.
// It leaves out those that a query asks for by name.
func (m matcher) exclusionsAmong(ctx context.Context, origins lineage.Origins) (certain, possible []batch.Exclusion, err error) {
	for _, c := range origins.Columns {
		excluded, err := m.exclusionsIn(ctx, *c.Relation)
		if err != nil {
			return nil, nil, err
		}
		if c.Guessed {
			possible = append(possible, excluded[c.Number]...)
		} else {
			certain = append(certain, excluded[c.Number]...)
		}
	}
	if origins.Anywhere {
		all, err := m.allExclusions(ctx)
		if err != nil {
			return nil, nil, err
		}
		possible = append(possible, all...)
	}
	askedFor := func(e batch.Exclusion) bool { return slices.Contains(origins.Named, e.Names[0]) }
	return slices.DeleteFunc(certain, askedFor), slices.DeleteFunc(possible, askedFor), nil
}

// allExclusions returns the config's exclusions, and then the remembered ones that still hold.
func (m matcher) allExclusions(ctx context.Context) ([]batch.Exclusion, error) {
	all := m.Rules.All()
	for _, e := range m.known.All() {
		stands, err := m.stands(ctx, e)
		if err != nil {
			return nil, err
		}
		if stands {
			all = append(all, *e)
		}
	}
	return all, nil
}

func (m matcher) exclusionsIn(ctx context.Context, relation pg.Definition) (map[int16][]batch.Exclusion, error) {
	excluded, met := m.excluded[relation.OID]
	if met {
		return excluded, nil
	}
	excluded = m.configuredIn(relation)
	m.excluded[relation.OID] = excluded
	for number, exclusions := range m.known.Beside(m.placeOf(relation.OID, 0)) {
		for _, e := range exclusions {
			stands, err := m.stands(ctx, e)
			if err != nil {
				return nil, err
			}
			if stands {
				excluded[number] = append(excluded[number], *e)
			}
		}
	}
	return excluded, nil
}

// configuredIn returns the config's exclusions from a relation, by column.
func (m matcher) configuredIn(relation pg.Definition) map[int16][]batch.Exclusion {
	excluded := map[int16][]batch.Exclusion{}
	if relation.OID == m.Relation.OID {
		// The projection knows its own columns by their former names too.
		for _, c := range m.Origin.Columns {
			if c.Excluded {
				excluded[c.Number] = []batch.Exclusion{m.ownExclusion(c)}
			}
		}
		return excluded
	}
	listed := catalog.Listed{Schema: relation.Schema, Name: relation.Name, Inner: relation.Partition, Columns: relation.Columns}
	for _, name := range m.Rules.ExcludedFrom(listed) {
		number := int16(slices.Index(relation.Columns, name) + 1)
		excluded[number] = []batch.Exclusion{{Schema: relation.Schema, Relation: relation.Name, Names: []string{name}}}
	}
	return excluded
}

// stands reports whether a remembered exclusion still holds. It ends only when its
// column is still in a table of that name, and that table's entry has let it go.
func (m matcher) stands(ctx context.Context, e *batch.Exclusion) (bool, error) {
	stands, met := m.standing[e]
	if met {
		return stands, nil
	}
	stands = true
	if m.Rules.Lifted(e.Schema, e.Relation, e.Names) {
		places, err := m.reader.Places(ctx, e.Schema, e.Relation)
		if err != nil {
			return false, err
		}
		stands = !slices.ContainsFunc(places, func(p pg.Place) bool { return m.placeOf(p.Relation, p.Number) == e.Place })
	}
	m.standing[e] = stands
	return stands, nil
}
