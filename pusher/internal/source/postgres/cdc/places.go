package cdc

import (
	"maps"
	"slices"

	"waybill.invalid/shared/batch"
)

// columns are a table's at some time, in order.
type columns []batch.OriginColumn

func stored(origin batch.Origin) columns {
	return slices.DeleteFunc(slices.Clone(origin.Columns), func(c batch.OriginColumn) bool { return c.Number <= 0 })
}

func (all columns) has(number int16) bool {
	return slices.ContainsFunc(all, func(c batch.OriginColumn) bool { return c.Number == number })
}

// placeColumns returns where each column is among the names of a message that was written between
// the table being as then and as now. It reports false if some may be there and cannot be told.
// It never guesses, since a wrong place could ship a column that is excluded.
//
// A message does not number its columns. They are known by their place, whatever they were called, if it
// holds all that it could, or up to the first that was dropped or stopped being generated. The others go by name.
// Last is the highest number that the table has given a column.
func placeColumns(then, now columns, last int16, names []string) (places map[int16]int, complete bool) {
	places = map[int16]int{}
	all := suspects(then, now)
	if len(all) == len(names) && !cameAndWent(then, now, last) {
		for place, s := range all {
			places[s.number] = place
		}
		return places, true
	}
	for len(places) < len(names) && startAlike(then, now) {
		if !now[0].Generated {
			places[now[0].Number] = len(places)
		}
		then = then[1:]
		now = now[1:]
	}
	rest, complete := placeByName(then, now, names[len(places):])
	for number := range rest {
		rest[number] += len(places)
	}
	maps.Copy(places, rest)
	return places, complete
}

// startAlike reports whether both lists start with the same column, generated in both or in neither.
func startAlike(then, now columns) bool {
	if len(then) == 0 || len(now) == 0 {
		return false
	}
	return then[0].Number == now[0].Number && then[0].Generated == now[0].Generated
}

// cameAndWent reports whether a column may have been added since then and dropped again.
func cameAndWent(then, now columns, last int16) bool {
	for ; last > 0 && !then.has(last); last-- {
		if !now.has(last) {
			return true
		}
	}
	return false
}

// suspect is a column that a message may hold.
type suspect struct {
	number int16
	// names are what it was called then and is called now. The empty name stands for one that no column is known to have had.
	names []string
	// throughout says that every message holds it.
	throughout bool
}

func suspects(then, now columns) []suspect {
	var all []suspect
	for _, c := range then {
		all = append(all, suspect{number: c.Number, names: []string{c.Name}, throughout: !c.Generated && now.has(c.Number)})
	}
	for _, c := range now {
		i := slices.IndexFunc(all, func(s suspect) bool { return s.number == c.Number })
		switch {
		case c.Generated && i >= 0:
			all = slices.Delete(all, i, i+1)
		case i >= 0:
			all[i].names = append(all[i].names, c.Name)
		case !c.Generated:
			all = append(all, suspect{number: c.Number, names: []string{c.Name, ""}})
		}
	}
	return all
}

// placeByName places the columns that have the same place in every match with the names that keeps the columns' order.
func placeByName(then, now columns, names []string) (places map[int16]int, complete bool) {
	all := suspects(then, now)
	names = slices.Clone(names)
	for i, name := range names {
		if !slices.ContainsFunc(all, func(s suspect) bool { return slices.Contains(s.names, name) }) {
			names[i] = ""
		}
	}
	before := prefixMatches(all, names)
	after := prefixMatches(reversed(all), reversed(names))
	places = map[int16]int{}
	complete = before[len(all)][len(names)]
	for i, s := range all {
		const absent = -1
		var options []int
		rest := after[len(all)-i-1]
		for used, possible := range before[i] {
			if possible && !s.throughout && rest[len(names)-used] && !slices.Contains(options, absent) {
				options = append(options, absent)
			}
			if possible && used < len(names) && slices.Contains(s.names, names[used]) && rest[len(names)-used-1] {
				options = append(options, used)
			}
		}
		if len(options) == 1 && options[0] != absent {
			places[s.number] = options[0]
		}
		complete = complete && (len(options) == 1 || !now.has(s.number))
	}
	return places, complete
}

// prefixMatches reports, for each i and j, whether the first i suspects can account for the first j names.
// An unknown name needs no suspect: its column may have been dropped again.
func prefixMatches(all []suspect, names []string) [][]bool {
	can := make([][]bool, len(all)+1)
	for i := range can {
		can[i] = make([]bool, len(names)+1)
		for j := range can[i] {
			empty := i == 0 && j == 0
			skipsName := j > 0 && names[j-1] == "" && can[i][j-1]
			skipsSuspect := i > 0 && !all[i-1].throughout && can[i-1][j]
			pairsBoth := i > 0 && j > 0 && can[i-1][j-1] && slices.Contains(all[i-1].names, names[j-1])
			can[i][j] = empty || skipsName || skipsSuspect || pairsBoth
		}
	}
	return can
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}
