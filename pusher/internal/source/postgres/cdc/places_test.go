package cdc

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"waybill.invalid/shared/batch"
)

// migration alters a table at random. It reuses names, and renames no column twice.
type migration struct {
	dice    *rand.Rand
	table   columns
	last    int16
	renamed map[int16]bool
}

func (m *migration) freeName() string {
	for {
		name := fmt.Sprint("c", m.dice.IntN(len(m.table)+2))
		if !slices.ContainsFunc(m.table, func(c batch.OriginColumn) bool { return c.Name == name }) {
			return name
		}
	}
}

func (m *migration) add(generated bool) {
	m.last++
	m.table = append(m.table, batch.OriginColumn{Number: m.last, Name: m.freeName(), Generated: generated})
}

// run returns the table after a few more changes. Only a column that was there at first is renamed or dropped, and not both.
func (m *migration) run(first columns) columns {
	for range m.dice.IntN(3) {
		i := m.dice.IntN(len(m.table))
		c := &m.table[i]
		choice := m.dice.IntN(4)
		untouched := first.has(c.Number) && !m.renamed[c.Number]
		switch {
		case choice == 0:
			m.add(false)
		case choice == 1 && untouched && len(m.table) > 1:
			m.table = slices.Delete(m.table, i, i+1)
		case choice == 2 && untouched:
			c.Name = m.freeName()
			m.renamed[c.Number] = true
		default:
			c.Generated = false
		}
	}
	return slices.Clone(m.table)
}

func TestColumnsAreNeverPlacedWrongly(t *testing.T) {
	const rounds = 50_000
	told := 0
	for seed := range uint64(rounds) {
		m := &migration{dice: rand.New(rand.NewPCG(seed, 0)), renamed: map[int16]bool{}}
		for range 1 + m.dice.IntN(5) {
			m.add(m.dice.IntN(6) == 0)
		}
		then := slices.Clone(m.table)
		sent := slices.DeleteFunc(m.run(then), func(c batch.OriginColumn) bool { return c.Generated })
		now := m.run(then)
		var names []string
		for _, c := range sent {
			names = append(names, c.Name)
		}
		places, complete := placeColumns(then, now, m.last, names)
		for _, c := range now {
			place, found := places[c.Number]
			misplaced := found && sent[place].Number != c.Number
			missed := !found && complete && sent.has(c.Number)
			if misplaced || missed {
				t.Fatalf("seed %d: then %v, sent %v, now %v: placed as %v, complete %v", seed, then, sent, now, places, complete)
			}
		}
		if complete {
			told++
		}
	}
	if told < rounds*9/10 {
		t.Errorf("only %d of %d messages could be read", told, rounds)
	}
}
