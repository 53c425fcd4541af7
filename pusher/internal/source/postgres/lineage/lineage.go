// Package lineage traces a column to the columns that its values come from.
//
// It follows inheritance, partitions, views, generated columns and functions. Where it
// cannot be exact it finds too much. It reads only the catalog, and locks no table.
package lineage

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// Column is a column that values come from.
type Column struct {
	Relation *pg.Definition
	Number   int16
	// Guessed says that it is not certain that they do.
	Guessed bool
}

// Origins are where a column's values come from.
type Origins struct {
	Columns []Column
	// Anywhere says that they may come from any column of the database.
	Anywhere bool
	// Named holds the names of the columns that a query selects for this one, other than by * or in a whole row.
	Named []string
}

// Name returns the column's name.
func (c Column) Name() string { return c.Relation.Columns[c.Number-1] }

// Tracer traces columns in one snapshot, and reads each definition once.
type Tracer struct {
	Reader   *pg.Reader
	families map[uint32][]pg.Definition
	calls    map[call]inputs
	trees    map[string]*node
}

// New returns a tracer that has read nothing yet.
func New(reader *pg.Reader) *Tracer {
	return &Tracer{
		Reader:   reader,
		families: map[uint32][]pg.Definition{},
		calls:    map[call]inputs{},
		trees:    map[string]*node{},
	}
}

// Trace returns a column itself, and then every column that its values come from.
func (t *Tracer) Trace(ctx context.Context, place pg.Place) (Origins, error) {
	return t.trace(ctx, inputs{columns: []pg.Place{place}})
}

// TraceQuery traces each column of a query.
func (t *Tracer) TraceQuery(ctx context.Context, query string) ([]Origins, error) {
	places, err := t.Reader.Selected(ctx, query)
	if err != nil {
		return nil, err
	}
	code := tokenize(query).split(";")[0]
	catalog, err := t.lookUp(ctx, code.names())
	if err != nil {
		return nil, err
	}
	selected := (&textScope{catalog: catalog}).query(code)
	traced := make([]Origins, len(places))
	for i, place := range places {
		start := selected.at(i+1, len(places))
		// The server is exact, but gives no origin for an expression or for a column of a UNION.
		if place.Relation != 0 {
			start = inputs{columns: []pg.Place{place}, named: start.named}
		}
		traced[i], err = t.trace(ctx, start)
		if err != nil {
			return nil, err
		}
	}
	return traced, nil
}

// walk is one trace under way.
type walk struct {
	*Tracer
	found       Origins
	seenColumns map[pg.Place]bool
	seenCalls   map[call]bool
	// guesses wait until all that is certain has been followed, so that what is reached both ways counts as certain.
	guesses  inputs
	guessing bool
}

func (t *Tracer) trace(ctx context.Context, start inputs) (Origins, error) {
	w := walk{Tracer: t, seenColumns: map[pg.Place]bool{}, seenCalls: map[call]bool{}}
	w.found.Named = start.named
	if err := w.follow(ctx, start); err != nil {
		return Origins{}, err
	}
	w.guessing = true
	err := w.follow(ctx, w.guesses)
	return w.found, err
}

func (w *walk) follow(ctx context.Context, in inputs) error {
	if in.guessed && !w.guessing {
		w.guesses = w.guesses.plus(in)
		return nil
	}
	w.found.Anywhere = w.found.Anywhere || in.anything
	for _, place := range in.columns {
		if err := w.followColumn(ctx, place); err != nil {
			return err
		}
	}
	for _, c := range in.calls {
		if err := w.followCall(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) followCall(ctx context.Context, c call) error {
	if w.seenCalls[c] {
		return nil
	}
	w.seenCalls[c] = true
	next, err := w.callInputs(ctx, c)
	if err != nil {
		return err
	}
	return w.follow(ctx, next)
}

func (w *walk) followColumn(ctx context.Context, place pg.Place) error {
	if w.seenColumns[place] {
		return nil
	}
	w.seenColumns[place] = true
	family, err := w.Family(ctx, place.Relation)
	if err != nil || len(family) == 0 {
		return err
	}
	relation := family[0]
	if place.Number == everyColumn {
		return w.follow(ctx, wholeRow(relation))
	}
	if place.Number < 0 || int(place.Number) > len(relation.Columns) || relation.Columns[place.Number-1] == "" {
		return nil
	}
	for _, c := range Namesakes(family, relation.Columns[place.Number-1]) {
		c.Guessed = w.guessing
		w.found.Columns = append(w.found.Columns, c)
		w.found.Anywhere = w.found.Anywhere || holdsSamples(c)
	}
	next, err := w.columnInputs(relation, place.Number)
	if err != nil {
		return err
	}
	return w.follow(ctx, next)
}

func wholeRow(relation pg.Definition) inputs {
	var row inputs
	for i := range relation.Columns {
		row.columns = append(row.columns, pg.Place{Relation: relation.OID, Number: int16(i + 1)})
	}
	return row
}

// Namesakes returns the column of a name in each table of a family. An inherited column has the same name in all, though not the same number.
func Namesakes(family []pg.Definition, name string) []Column {
	var columns []Column
	for i := range family {
		index := slices.Index(family[i].Columns, name)
		if index >= 0 {
			columns = append(columns, Column{Relation: &family[i], Number: int16(index + 1)})
		}
	}
	return columns
}
