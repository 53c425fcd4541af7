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
	// A column that has no place did not exist yet, unless some places could not be told.
	missing := UnreadValue
	if !complete {
		missing = LostValue
	}
	f.shape = shape{width: len(names)}
	for i, c := range f.table.Relation.Columns {
		place, found := places[c.Number]
		switch {
		case !found:
			place = -1
			if f.needed[i] {
				f.note(missing)
			}
		case f.needed[i] && !reads(c, m.Columns[place].DataType):
			f.setAside(i, place)
			place = -1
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
	// defect is that of each row that comes in this shape.
	defect Defect
}

func (s *shape) note(defect Defect) { s.defect = max(s.defect, defect) }

type retyped struct{ field, place int }

// setAside has a column's text kept beside the row. That serves neither a key nor an expression.
func (f *Feed) setAside(column, place int) {
	t := f.table
	number := t.Relation.Columns[column].Number
	field := slices.IndexFunc(t.Fields, func(field projection.Field) bool { return field.Source.Number == number })
	if field >= 0 {
		f.retyped = append(f.retyped, retyped{field, place})
	}
	hasExpressions := t.Where != "" || len(t.Computed) > 0
	if hasExpressions || len(t.Shape.Key) == 0 || slices.Contains(t.Shape.Key, t.Shape.Columns[field].Name) {
		f.note(LostValue)
	} else {
		f.note(UnreadValue)
	}
}

// reads reports whether text that a column had under an earlier type is also text of its present one.
func reads(c pg.Column, then uint32) bool {
	if then == c.TypeOID || c.Type.OID == pgtype.TextOID || c.Type.OID == pgtype.VarcharOID {
		return true
	}
	documents := []uint32{pgtype.JSONOID, pgtype.JSONBOID}
	if slices.Contains(documents, then) {
		return slices.Contains(documents, c.TypeOID)
	}
	widening := []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID}
	from := slices.Index(widening, then)
	return from >= 0 && from < slices.Index(widening, c.TypeOID)
}
