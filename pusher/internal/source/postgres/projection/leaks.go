package projection

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/lineage"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// Leaks returns the shipped columns that come from excluded ones, and that no person has confirmed in the previous batch.
// What the config itself works out, in `computed:` or by naming the column in a `query:`, is intended.
func (p *Projection) Leaks(
	ctx context.Context,
	tracer *lineage.Tracer,
	known selection.Exclusions,
	previous batch.Origin,
) ([]selection.Leak, error) {
	if !p.ExcludesAnything() && len(known.All()) == 0 {
		return nil, nil
	}
	origins, err := p.traceShipped(ctx, tracer)
	if err != nil {
		return nil, err
	}
	var copied map[string][]batch.Exclusion
	if selection.ShipsAnythingNew(previous, p.Origin) {
		copied = p.CopiedExclusions(p.Origin, known)
	}
	m := matcher{
		Projection: p,
		reader:     tracer.Reader,
		known:      known,
		excluded:   map[uint32]map[int16][]batch.Exclusion{},
		standing:   map[*batch.Exclusion]bool{},
	}
	var leaks []selection.Leak
	for i, c := range p.Origin.Columns {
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
			leak.Same = leak.From[0].Place == selection.PlaceID(p.Origin, c.Number)
			leaks = append(leaks, leak)
		}
	}
	return leaks, nil
}

func shipsFromSource(c batch.OriginColumn) bool { return c.Shipped() && !c.Computed() }

// traceShipped returns where each shipped column comes from, by its index in the origin.
func (p *Projection) traceShipped(ctx context.Context, tracer *lineage.Tracer) ([]lineage.Origins, error) {
	if p.Query != "" {
		return tracer.TraceQuery(ctx, p.Query)
	}
	origins := make([]lineage.Origins, len(p.Origin.Columns))
	for i, c := range p.Origin.Columns {
		if !shipsFromSource(c) {
			continue
		}
		traced, err := tracer.Trace(ctx, pg.Place{Relation: p.Relation.OID, Number: c.Number})
		if err != nil {
			return nil, err
		}
		origins[i] = traced
	}
	return origins, nil
}
