package lineage

import "slices"

// afterSource holds the keywords that can stand where an alias could.
var afterSource = []string{"on", "using", "natural", "left", "right", "full", "inner", "cross", "tablesample", "for"}

// readFrom notes the sources of a FROM clause, and returns what * selects from them.
func (s *textScope) readFrom(ts tokens) result {
	var star result
	if len(ts) == 0 {
		return star
	}
	for _, item := range ts.split(",") {
		star = star.beside(s.readJoins(item))
	}
	return star
}

func (s *textScope) readJoins(ts tokens) result {
	parts := ts.split("join")
	left := s.readSource(parts[0])
	for i, part := range parts[1:] {
		right := s.readSource(part)
		shared := part.at(part.index("using") + 1).inner.names()
		if parts[i].has("natural") {
			shared = sharedNames(left, right)
		}
		left = left.joined(right, shared)
	}
	return left
}

func sharedNames(left, right result) []string {
	var shared []string
	for _, c := range left.columns {
		if len(c.names) == 1 && len(right.named(c.names[0]).columns) > 0 {
			shared = append(shared, c.names[0])
		}
	}
	return shared
}

// readSource notes a relation, a subquery or a function under its alias.
func (s *textScope) readSource(ts tokens) result {
	path, rest := ts.skip("lateral", "only").path()
	// This is ROWS FROM (...), which reads as a call.
	rest = rest.skip("from")
	brackets := rest.at(0)
	var source result
	switch {
	case brackets.kind != groupToken:
		source = s.relation(path)
	case len(path) > 0:
		source = s.catalog.called(path[len(path)-1], s.expression(brackets.inner))
	case isQuery(brackets.inner):
		source = s.query(brackets.inner)
	default:
		source = s.readJoins(brackets.inner)
	}
	if brackets.kind == groupToken {
		rest = rest[1:]
	}
	if rest.at(0).is("with") {
		source = source.beside(shapeless(inputs{}))
	}
	rest = rest.skip("*", "with", "ordinality", "as")
	alias := ""
	if len(path) > 0 {
		alias = path[len(path)-1]
	}
	if rest.at(0).isName() && !rest.at(0).is(afterSource...) {
		alias = rest[0].text
		source = source.renamed(firstNames(rest.at(1).inner))
	}
	s.sources[alias] = s.sources[alias].beside(source)
	return source
}

// firstNames returns the names in a list of columns, which may have types too.
func firstNames(list tokens) []string {
	var names []string
	for _, column := range list.split(",") {
		names = append(names, column.at(0).text)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (s *textScope) relation(path []string) result {
	if len(path) == 0 {
		return shapeless(inputs{})
	}
	cte, isCTE := s.ctes[path[0]]
	if isCTE && len(path) == 1 {
		return cte
	}
	return s.catalog.relation(path)
}

// source returns the innermost source that has an alias.
func (s *textScope) source(alias string) result {
	for ; s != nil; s = s.outer {
		source, found := s.sources[alias]
		if found {
			return source
		}
	}
	return result{unordered: true}
}
