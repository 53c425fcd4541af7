package lineage

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// Family returns a relation, and then the tables that share rows with it. It returns none if there is no such relation.
func (t *Tracer) Family(ctx context.Context, oid uint32) ([]pg.Definition, error) {
	family, known := t.families[oid]
	if known {
		return family, nil
	}
	family, err := t.Reader.Family(ctx, oid)
	if err != nil {
		return nil, err
	}
	t.families[oid] = family
	return family, nil
}

func (t *Tracer) parse(text string) (*node, error) {
	tree, known := t.trees[text]
	if known {
		return tree, nil
	}
	tree, err := parseTree(text)
	if err != nil {
		return nil, err
	}
	t.trees[text] = tree
	return tree, nil
}

// columnInputs returns what a view's column or a generated one is worked out from. Any other has no inputs.
func (t *Tracer) columnInputs(relation pg.Definition, number int16) (inputs, error) {
	if relation.Rule != "" {
		tree, err := t.parse(relation.Rule)
		if err != nil {
			return inputs{}, err
		}
		return resultInputs(tree, int(number)), nil
	}
	expression := relation.Generated[number-1]
	if expression == "" {
		return inputs{}, nil
	}
	tree, err := t.parse(expression)
	if err != nil {
		return inputs{}, err
	}
	return generatedInputs(tree, relation.OID), nil
}

// callInputs returns what a function reads beside its arguments.
func (t *Tracer) callInputs(ctx context.Context, c call) (inputs, error) {
	found, known := t.calls[c]
	if known {
		return found, nil
	}
	body, err := t.Reader.FunctionBody(ctx, c.function)
	if err != nil {
		return inputs{}, err
	}
	ordinal, width := ordinalAmong(body.Columns, c.number)
	switch {
	case body.Tree != "":
		tree, err := t.parse(body.Tree)
		if err != nil {
			return inputs{}, err
		}
		found = resultInputs(tree, ordinal)
	case body.Text != "":
		found, err = t.textInputs(ctx, readBody(body), ordinal, width)
		if err != nil {
			return inputs{}, err
		}
		if body.RowOf != 0 {
			found.columns = append(found.columns, pg.Place{Relation: body.RowOf, Number: int16(c.number)})
		}
	}
	t.calls[c] = found
	return found, nil
}

// ordinalAmong turns a column's number into its ordinal among those that are not dropped, and counts these.
func ordinalAmong(columns []string, number int) (ordinal, width int) {
	ordinal = number
	for i, name := range columns {
		switch {
		case name != "":
			width++
		case i < number:
			ordinal--
		}
	}
	return ordinal, width
}

func (t *Tracer) textInputs(ctx context.Context, body textBody, ordinal, width int) (inputs, error) {
	catalog, err := t.lookUp(ctx, body.names())
	if err != nil {
		return inputs{}, err
	}
	// A function can set its own search path.
	for i := range catalog.relations {
		catalog.relations[i].Visible = true
	}
	return body.inputs(catalog, ordinal, width), nil
}

func (t *Tracer) lookUp(ctx context.Context, names []string) (namedObjects, error) {
	relations, functions, err := t.Reader.Called(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
	return namedObjects{relations: relations, functions: functions}, err
}
