package selection

import (
	"maps"
	"slices"
	"strconv"
	"strings"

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

// All returns every exclusion.
func (x Exclusions) All() []*batch.Exclusion { return x.all }

// Beside returns, by column number, the exclusions in the table that has a place.
func (x Exclusions) Beside(place string) map[int16][]*batch.Exclusion {
	byNumber := map[int16][]*batch.Exclusion{}
	for other, exclusions := range x.byTable[tablePart(place)] {
		byNumber[numberPart(other)] = exclusions
	}
	return byNumber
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

// DepartedHolders returns the relations that held an excluded column, and are no longer the table or below it.
func DepartedHolders(before, now []batch.Exclusion) []uint32 {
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

// Accumulate adds the exclusions of now to those of before, and forgets the relations that have been dropped.
func Accumulate(before, now []batch.Exclusion, dropped []uint32) []batch.Exclusion {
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

// ExcludedColumns returns, by place, every name of each column that a batch has excluded.
func ExcludedColumns(origin batch.Origin) map[string][]string {
	excluded := map[string][]string{}
	for _, c := range origin.Columns {
		if c.Excluded && origin.Relation != 0 {
			excluded[PlaceID(origin, c.Number)] = append([]string{c.Name}, c.Former...)
		}
	}
	return excluded
}
