package lineage

import (
	"maps"
	"slices"
)

// expression returns the inputs of an expression in text.
func (s *textScope) expression(ts tokens) inputs {
	var found inputs
	for len(ts) > 0 {
		path, rest := ts.path()
		next := ts.at(1)
		switch {
		case ts[0].is("exists") && next.kind == groupToken:
			rest = ts[2:]
		case ts[0].is("count") && isWholeRow(next.inner):
			rest = ts[2:]
		case ts[0].is("as"):
			// An alias or a type follows.
			_, rest = ts[1:].path()
		case ts[0].is(":") && next.is(":"):
			_, rest = ts[2:].path()
		case len(path) == 0:
			found = found.plus(s.bracketed(ts[0].inner))
			rest = ts[1:]
		case rest.at(0).kind == groupToken && rest[0].text == "(":
			found = found.plus(s.catalog.calls(path[len(path)-1]))
		case rest.at(0).is(".") && rest.at(1).is("*"):
			found = found.plus(s.source(path[len(path)-1]).row())
		default:
			found = found.plus(s.reference(path))
		}
		ts = rest
	}
	return found
}

func (s *textScope) bracketed(ts tokens) inputs {
	if isQuery(ts) {
		return s.query(ts).row()
	}
	return s.expression(ts)
}

// isWholeRow reports whether the tokens are alias.* and no more.
func isWholeRow(ts tokens) bool {
	_, rest := ts.skip("distinct").path()
	return len(rest) == 2 && rest[0].is(".") && rest[1].is("*")
}

// reference returns the inputs of a column or a whole row. Any other name has none.
func (s *textScope) reference(path []string) inputs {
	name := path[len(path)-1]
	if len(path) == 1 {
		return s.unqualified(name)
	}
	source := s.source(path[len(path)-2])
	columns := source.named(name)
	if len(columns.columns) == 0 {
		// t.f can mean f(t).
		return source.row().plus(s.catalog.calls(name))
	}
	return columns.row().plus(inputs{named: []string{name}})
}

func (s *textScope) unqualified(name string) inputs {
	var possible inputs
	for level := s; level != nil; level = level.outer {
		var all result
		for _, alias := range slices.Sorted(maps.Keys(level.sources)) {
			all = all.beside(level.sources[alias])
		}
		columns := all.named(name)
		if len(columns.columns) > 0 {
			possible = possible.plus(columns.row()).plus(inputs{named: []string{name}})
		}
		// A column that only may have the name does not hide another meaning of it.
		if slices.ContainsFunc(columns.columns, func(c resultColumn) bool { return len(c.names) == 1 }) {
			return possible
		}
		nameless := all.where(func(c resultColumn) bool { return len(c.names) == 0 })
		possible = possible.plus(nameless.row())
	}
	return possible.plus(s.source(name).row())
}
