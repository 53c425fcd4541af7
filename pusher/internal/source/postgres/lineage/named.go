package lineage

import (
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// namedObjects are the relations and functions that have any of the names in a text.
type namedObjects struct {
	relations, functions []pg.Named
}

// relation returns the columns of the relation at a path. Without a schema, several may be meant.
func (n namedObjects) relation(path []string) result {
	var found result
	matches := 0
	for _, r := range n.relations {
		inSchema := r.Visible
		if len(path) > 1 {
			inSchema = r.Schema == path[len(path)-2]
		}
		if inSchema && r.Name == path[len(path)-1] {
			found = found.beside(columnsOf(r))
			matches++
		}
	}
	found.unordered = matches != 1
	return found
}

func columnsOf(relation pg.Named) result {
	var all result
	for i, name := range relation.Columns {
		if name != "" {
			place := pg.Place{Relation: relation.OID, Number: int16(i + 1)}
			all.columns = append(all.columns, resultColumn{inputs: inputs{columns: []pg.Place{place}}, names: []string{name}})
		}
	}
	return all
}

// wholeRows returns all columns of the relations that have one of the names.
func (n namedObjects) wholeRows(names []string) inputs {
	var found inputs
	for _, r := range n.relations {
		if slices.Contains(names, r.Name) {
			found = found.plus(columnsOf(r).row())
		}
	}
	return found
}

func (n namedObjects) functionsCalled(name string) []pg.Named {
	return slices.DeleteFunc(slices.Clone(n.functions), func(f pg.Named) bool { return f.Name != name })
}

// calls returns the whole result of each function of a name.
func (n namedObjects) calls(name string) inputs {
	found := inputs{anything: isDumper(name)}
	for _, f := range n.functionsCalled(name) {
		found.calls = append(found.calls, call{function: f.OID, number: everyColumn})
	}
	return found
}

// called returns the columns of a function in a FROM clause.
func (n namedObjects) called(name string, arguments inputs) result {
	functions := n.functionsCalled(name)
	if len(functions) != 1 || len(functions[0].Columns) < 2 {
		return shapeless(arguments.plus(n.calls(name)))
	}
	var all result
	for i, column := range functions[0].Columns {
		if column != "" {
			own := inputs{calls: []call{{function: functions[0].OID, number: i + 1}}}
			all.columns = append(all.columns, resultColumn{inputs: arguments.plus(own), names: []string{column}})
		}
	}
	return all
}
