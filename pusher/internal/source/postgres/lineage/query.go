package lineage

import (
	"maps"
	"slices"
)

// The catalog has no tree for a query in the config, or for a function whose body is a string.
// Their text is read just far enough to tell what each column of a result is worked out from.

// textScope is what names mean at one place in the text.
type textScope struct {
	catalog namedObjects
	ctes    map[string]result
	// sources holds the things in the FROM clause, by alias.
	sources map[string]result
	outer   *textScope
}

func (s *textScope) inner() *textScope {
	ctes := map[string]result{}
	maps.Copy(ctes, s.ctes)
	return &textScope{catalog: s.catalog, ctes: ctes, sources: map[string]result{}, outer: s}
}

var (
	setOperations = []string{"union", "intersect", "except"}
	// rowClauses only choose and sort rows.
	rowClauses = []string{"where", "group", "having", "window", "order", "limit", "offset", "fetch"}
)

// isQuery tells a query in brackets from an expression or a join.
func isQuery(ts tokens) bool {
	if ts.at(0).kind != groupToken {
		return ts.at(0).is("select", "with", "table") || (ts.at(0).is("values") && ts.at(1).kind == groupToken)
	}
	return isQuery(ts[0].inner) && (len(ts) == 1 || ts[1].is(setOperations...) || ts[1].is(rowClauses...))
}

func (s *textScope) query(ts tokens) result {
	if ts.at(0).is("with") {
		s = s.inner()
		ts = s.readWith(ts[1:])
	}
	branches := ts.split(setOperations...)
	united := s.branch(branches[0])
	for _, branch := range branches[1:] {
		united = united.above(s.branch(branch.skip("all", "distinct")))
	}
	return united
}

// readWith notes the queries of a WITH clause, and returns what follows it.
func (s *textScope) readWith(ts tokens) tokens {
	recursive := ts.at(0).is("recursive")
	ts = ts.skip("recursive")
	for {
		as := ts.index("as")
		name := ts.at(0).text
		columns := ts[:as].at(1).inner.names()
		ts = ts.from(as+1).skip("not", "materialized")
		body := ts.at(0).inner
		passes := 1
		if recursive {
			// Each pass can move a value to one more column.
			s.ctes[name] = s.query(body.split("union")[0]).renamed(columns)
			passes = len(s.ctes[name].columns) + 1
		}
		for range passes {
			s.ctes[name] = s.query(body).renamed(columns)
		}
		ts = ts.from(1)
		for ts.at(0).is("search", "cycle") {
			// These add columns, which are made of the others.
			s.ctes[name] = s.ctes[name].beside(shapeless(s.ctes[name].row()))
			last := map[string]string{"search": "set", "cycle": "using"}[ts[0].text]
			ts = ts.from(ts.index(last) + 2)
		}
		if !ts.at(0).is(",") {
			return ts
		}
		ts = ts[1:]
	}
}

// branch reads a query that has no UNION. What has no SELECT is a statement of PL/pgSQL, which may have a FROM too.
func (s *textScope) branch(ts tokens) result {
	first := ts.at(0)
	switch {
	case first.kind == groupToken:
		return s.query(first.inner)
	case first.is("table"):
		return s.inner().readFrom(ts[1:clauseIndex(ts, rowClauses...)])
	case first.is("values"):
		return s.values(ts[1:])
	case ts.has("returning"):
		return shapeless(s.catalog.wholeRows(ts.names()))
	}
	ts = withoutInto(ts)
	ts = ts[:clauseIndex(ts, rowClauses...)]
	from := clauseIndex(ts, "from")
	s = s.inner()
	star := s.readFrom(ts.from(from + 1))
	if !ts.at(0).is("select") {
		return shapeless(s.expression(ts[:from]))
	}
	targets := ts[1:from].skip("all", "distinct")
	if targets.at(0).is("on") {
		targets = targets.from(2)
	}
	var selected result
	for _, target := range targets.split(",") {
		selected = selected.beside(s.target(target, star))
	}
	return selected
}

// clauseIndex returns where the first of some clauses starts, or the length.
func clauseIndex(ts tokens, words ...string) int {
	i := ts.index(words...)
	for i < len(ts) && (ts.at(i-1).is("within") || (ts.at(i-1).is("distinct") && ts.at(i-2).is("is", "not"))) {
		i += 1 + ts[i+1:].index(words...)
	}
	return i
}

// withoutInto leaves out the variables that PL/pgSQL stores a result in.
func withoutInto(ts tokens) tokens {
	into := ts.index("into")
	_, rest := ts.from(into + 1).skip("strict").path()
	for rest.at(0).is(",") {
		_, rest = rest[1:].path()
	}
	return slices.Concat(ts[:into], rest)
}

func (s *textScope) values(ts tokens) result {
	var united result
	for i, row := range ts.split(",") {
		var selected result
		for _, value := range row.at(0).inner.split(",") {
			selected.columns = append(selected.columns, resultColumn{inputs: s.expression(value)})
		}
		if i == 0 {
			united = selected
		}
		united = united.above(selected)
	}
	return united
}

// madeUpNames are those that PostgreSQL gives to a column without taking them from its expression.
var madeUpNames = []string{"?column?", "btrim", "ltrim", "rtrim", "timezone"}

// target reads one item of a select list.
func (s *textScope) target(ts tokens, star result) result {
	last := ts.at(len(ts) - 1)
	path, rest := ts.path()
	if len(ts) == 1 && last.is("*") {
		return star
	}
	if len(path) > 0 && rest.at(0).is(".") && rest.at(1).is("*") {
		return s.source(path[len(path)-1])
	}
	if last.is("*") {
		return shapeless(s.expression(ts))
	}
	names := []string{last.text}
	before := ts.at(len(ts) - 2)
	switch {
	case len(rest) == 0 || before.is("as"):
	case last.isName() && len(path) > 0 && len(rest) == 1 && !ts[0].is("not"):
		ts = ts[:len(ts)-1]
	default:
		names = slices.Concat(ts.names(), madeUpNames)
		if last.isName() && (before.kind == groupToken || before.kind == literalToken) {
			ts = ts[:len(ts)-1]
		}
	}
	return result{columns: []resultColumn{{inputs: s.expression(ts), names: names}}}
}
