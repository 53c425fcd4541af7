package lineage

import (
	"context"

	"waybill.invalid/pusher/internal/source"
)

// Family returns a relation, and then the tables that share rows with it. It returns none if there is no such relation.
func (t *Tracer) Family(ctx context.Context, oid uint32) ([]source.Definition, error) {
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
func (t *Tracer) columnInputs(relation source.Definition, number int16) (inputs, error) {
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
	switch {
	case body.Tree != "":
		tree, err := t.parse(body.Tree)
		if err != nil {
			return inputs{}, err
		}
		found = resultInputs(tree, c.number)
	case body.Text != "":
		text := readText(body.Text)
		found, err = t.textInputs(ctx, text, text.mayRead)
		if err != nil {
			return inputs{}, err
		}
	}
	t.calls[c] = found
	return found, nil
}

// textInputs returns the functions that SQL names, and the wanted columns of the relations that it names.
func (t *Tracer) textInputs(ctx context.Context, text sqlText, wanted func(column string) bool) (inputs, error) {
	relations, functions, err := t.Reader.Called(ctx, text.sortedNames())
	if err != nil {
		return inputs{}, err
	}
	var found inputs
	for _, function := range functions {
		found.calls = append(found.calls, call{function: function, number: everyColumn})
	}
	for _, oid := range relations {
		family, err := t.Family(ctx, oid)
		if err != nil {
			return inputs{}, err
		}
		for i, name := range family[0].Columns {
			if wanted(name) {
				found.columns = append(found.columns, source.Place{Relation: oid, Number: int16(i + 1)})
			}
		}
	}
	return found, nil
}
