package cdc

import (
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
)

// describe learns the shape in which rows now come: the table's as it was when they were written.
func (f *Feed) describe(m *pglogrepl.RelationMessage) {
	var names []string
	for _, c := range m.Columns {
		names = append(names, c.Name)
	}
	places, complete := placeColumns(stored(f.previous), stored(f.table.Origin), f.facts.LastColumn, names)
	f.shape = shape{width: len(names)}
	for i, c := range f.table.Relation.Columns {
		place, found := places[c.Number]
		f.lossy = f.lossy || (f.needed[i] && !found && !complete)
		if found && f.needed[i] && !reads(c, m.Columns[place].DataType) {
			found = false
			f.setAside(i, place)
		}
		if !found {
			place, f.inexact = -1, f.inexact || f.needed[i]
		}
		f.sent = append(f.sent, place)
	}
}

// shape says how a message's columns are read.
type shape struct {
	// sent holds, for each of the relation's present columns, its place in a message, or -1.
	sent  []int
	width int
	// retyped holds the shipped fields whose text is of an earlier type.
	retyped []retyped
	// inexact says that some field cannot be read, and lossy that not even its text can be kept.
	inexact, lossy bool
}

type retyped struct{ field, place int }

// setAside has a column's text kept beside the row. That serves neither a key nor an expression.
func (f *Feed) setAside(column, place int) {
	t := f.table
	field := slices.IndexFunc(t.Fields, func(field projection.Field) bool { return field.Source.Number == t.Relation.Columns[column].Number })
	if field >= 0 {
		f.retyped = append(f.retyped, retyped{field, place})
	}
	f.lossy = f.lossy || t.Where != "" || len(t.Computed) > 0 || len(t.Shape.Key) == 0 || slices.Contains(t.Shape.Key, t.Shape.Columns[field].Name)
}

// reads reports whether text that a column had under an earlier type is also text of its present one.
func reads(c pg.Column, then uint32) bool {
	widening := []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID}
	from, documents := slices.Index(widening, then), []uint32{pgtype.JSONOID, pgtype.JSONBOID}
	return then == c.TypeOID || c.Type.OID == pgtype.TextOID || c.Type.OID == pgtype.VarcharOID ||
		(from >= 0 && from < slices.Index(widening, c.TypeOID)) || (slices.Contains(documents, then) && slices.Contains(documents, c.TypeOID))
}
