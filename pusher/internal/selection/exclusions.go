package selection

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/lineage"
	"waybill.invalid/shared/batch"
)

// Exclusions are those that a bucket's heartbeats remember. The zero value has none.
type Exclusions struct {
	all []*batch.Exclusion
	// byTable holds them by the first part of their places, and then by the whole.
	byTable map[string]map[string][]*batch.Exclusion
	// renamed holds those with several names, by their table's schema and name.
	renamed map[[2]string][]*batch.Exclusion
}

// ExclusionsIn gathers the exclusions of the heartbeats.
func ExclusionsIn(beats []batch.Heartbeat) Exclusions {
	known := Exclusions{
		byTable: map[string]map[string][]*batch.Exclusion{},
		renamed: map[[2]string][]*batch.Exclusion{},
	}
	for _, beat := range beats {
		for _, e := range beat.AllExclusions() {
			known.add(&e)
		}
	}
	return known
}

func (x *Exclusions) add(e *batch.Exclusion) {
	x.all = append(x.all, e)
	for _, place := range append(slices.Collect(maps.Values(e.Holders)), e.Place) {
		table := tablePart(place)
		if x.byTable[table] == nil {
			x.byTable[table] = map[string][]*batch.Exclusion{}
		}
		x.byTable[table][place] = append(x.byTable[table][place], e)
	}
	if len(e.Names) > 1 {
		table := [2]string{e.Schema, e.Relation}
		x.renamed[table] = append(x.renamed[table], e)
	}
}

// renamedIn returns the names of a table's columns that are still excluded under a former one.
func (x Exclusions) renamedIn(o original) []string {
	var names []string
	for _, e := range x.renamed[[2]string{o.schema, o.name}] {
		if len(excludedAmong(o.entry, e.Names)) > 0 {
			names = append(names, e.Names...)
		}
	}
	return names
}

// tablePart returns the part of a place that its table's columns share.
func tablePart(place string) string {
	table, _, _ := strings.Cut(place, ".")
	return table
}

// numberPart returns the number of a place's column.
func numberPart(place string) int16 {
	_, text, _ := strings.Cut(place, ".")
	number, _ := strconv.ParseInt(text, 10, 16) // no column has the number 0
	return int16(number)
}

// placeOf names a column of any relation in the selection's database.
func (s *Selection) placeOf(relation uint32, number int16) string {
	return placeID(batch.Origin{System: s.Origin.System, Database: s.Origin.Database, Relation: relation}, number)
}

// ownExclusion describes a column that the selection excludes from its own relation.
func (s *Selection) ownExclusion(c batch.OriginColumn) batch.Exclusion {
	return batch.Exclusion{
		Schema:   s.Listed.Schema,
		Relation: s.Listed.Name,
		Names:    append([]string{c.Name}, c.Former...),
		Place:    placeID(s.Origin, c.Number),
	}
}

// Remember returns what the table's heartbeat is to hold: its exclusions now, and those of before that still hold.
func (s *Selection) Remember(ctx context.Context, tracer *lineage.Tracer, before []batch.Exclusion) ([]batch.Exclusion, error) {
	now, err := s.presentExclusions(ctx, tracer)
	if err != nil {
		return nil, err
	}
	var dropped []uint32
	departed := departedHolders(before, now)
	if len(departed) > 0 {
		dropped, err = tracer.Reader.Dropped(ctx, departed)
		if err != nil {
			return nil, err
		}
	}
	return accumulate(slices.DeleteFunc(slices.Clone(before), s.lifts), now, dropped), nil
}

func (s *Selection) presentExclusions(ctx context.Context, tracer *lineage.Tracer) ([]batch.Exclusion, error) {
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
func (s *Selection) lifts(e batch.Exclusion) bool {
	if s.Listed == nil || e.Schema != s.Listed.Schema || e.Relation != s.Listed.Name {
		return false
	}
	return s.rules.lifted(e.Schema, e.Relation, e.Names) && slices.ContainsFunc(s.Origin.Columns, func(c batch.OriginColumn) bool {
		return !c.Excluded && placeID(s.Origin, c.Number) == e.Place
	})
}

// departedHolders returns the relations that held an excluded column, and are no longer the table or below it.
func departedHolders(before, now []batch.Exclusion) []uint32 {
	departed := map[uint32]string{}
	for _, e := range before {
		maps.Copy(departed, e.Holders)
	}
	for _, e := range now {
		for oid := range e.Holders {
			delete(departed, oid)
		}
	}
	return slices.Sorted(maps.Keys(departed))
}

// accumulate adds the exclusions of now to those of before, and forgets the relations that have been dropped.
func accumulate(before, now []batch.Exclusion, dropped []uint32) []batch.Exclusion {
	all := slices.Clone(now)
	for _, old := range before {
		holders := map[uint32]string{}
		maps.Copy(holders, old.Holders)
		for _, oid := range dropped {
			delete(holders, oid)
		}
		i := slices.IndexFunc(now, func(e batch.Exclusion) bool { return e.Place == old.Place })
		switch {
		case i >= 0:
			maps.Copy(holders, all[i].Holders)
			all[i].Holders = holders
		case len(old.Holders) == 0:
			// An older pusher did not record them.
			all = append(all, old)
		case len(holders) > 0:
			old.Holders = holders
			all = append(all, old)
		}
	}
	return all
}
