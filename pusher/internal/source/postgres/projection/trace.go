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

// Leaks returns the shipped columns that come from excluded ones, and that no person has confirmed in the previous batch.
// What the config itself works out, in `computed:` or by naming the column in a `query:`, is meant.
func (s *Projection) Leaks(ctx context.Context, tracer *lineage.Tracer, known selection.Exclusions, previous batch.Origin) ([]selection.Leak, error) {
	if !s.ExcludesAnything() && len(known.All()) == 0 {
		return nil, nil
	}
	origins, err := s.traceShipped(ctx, tracer)
	if err != nil {
		return nil, err
	}
	var copied map[string][]batch.Exclusion
	if selection.ShipsAnythingNew(previous, s.Origin) {
		copied = s.CopiedExclusions(s.Origin, known)
	}
	m := matcher{
		Projection: s,
		reader:     tracer.Reader,
		known:      known,
		excluded:   map[uint32]map[int16][]batch.Exclusion{},
		standing:   map[*batch.Exclusion]bool{},
	}
	var leaks []selection.Leak
	for i, c := range s.Origin.Columns {
		if !shipsFromSource(c) {
			continue
		}
		certain, possible, err := m.exclusionsAmong(ctx, origins[i])
		if err != nil {
			return nil, err
		}
		was, seen := previous.Column(c.ID)
		leak := selection.Leak{Column: c, Twin: len(certain)+len(possible) == 0 && !seen}
		if leak.Twin {
			certain = copied[c.Name]
		}
		certain = selection.Unconfirmed(certain, was.Confirmed)
		leak.From = slices.Concat(certain, selection.Unconfirmed(possible, was.Confirmed))
		leak.Guessed = len(certain) == 0
		if len(leak.From) > 0 {
			leak.Same = leak.From[0].Place == selection.PlaceID(s.Origin, c.Number)
			leaks = append(leaks, leak)
		}
	}
	return leaks, nil
}

func shipsFromSource(c batch.OriginColumn) bool { return c.ValueDigest != "" && !c.Computed() }

// traceShipped returns where each shipped column comes from, by its index in the origin.
func (s *Projection) traceShipped(ctx context.Context, tracer *lineage.Tracer) ([]lineage.Origins, error) {
	if s.Query != "" {
		return tracer.TraceQuery(ctx, s.Query)
	}
	origins := make([]lineage.Origins, len(s.Origin.Columns))
	for i, c := range s.Origin.Columns {
		if !shipsFromSource(c) {
			continue
		}
		traced, err := tracer.Trace(ctx, pg.Place{Relation: s.Relation.OID, Number: c.Number})
		if err != nil {
			return nil, err
		}
		origins[i] = traced
	}
	return origins, nil
}

// matcher sets the columns that a selection comes from against the config and the heartbeats.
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
		// The selection knows its own columns by their former names too.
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
