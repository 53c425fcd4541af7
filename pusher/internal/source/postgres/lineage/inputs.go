package lineage

import (
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// pg_depend would not do in place of the trees: it does not say which of a view's
// columns reads what, and omits a whole-row reference if the view also names a column.

// everyColumn stands for a whole row where a column's number is expected.
const everyColumn = 0

// firstUserOID is above the OIDs of all built-in functions.
const firstUserOID = 16384

// countOID is the aggregate count(value).
const countOID = 2147

// The values of a range table entry's rtekind, and of a subquery's subLinkType.
const (
	relationEntry = 0
	subqueryEntry = 1
	joinEntry     = 2
	functionEntry = 3
	cteEntry      = 6
	groupEntry    = 9

	existsSublink = 0
)

// inputs are what a value is directly worked out from. Conditions that only choose rows are not among them.
type inputs struct {
	columns []pg.Place
	calls   []call
	// anything says that any column of the database may be among them.
	anything bool
	// guessed says that they may be too many.
	guessed bool
	// named holds the columns that a query's text asks for by name.
	named []string
}

func (in inputs) plus(other inputs) inputs {
	return inputs{
		columns:  union(in.columns, other.columns),
		calls:    union(in.calls, other.calls),
		anything: in.anything || other.anything,
		guessed:  in.guessed || other.guessed,
		named:    union(in.named, other.named),
	}
}

func (in inputs) guess() inputs {
	in.guessed = true
	return in
}

func union[T comparable](a, b []T) []T {
	all := slices.Clip(a)
	for _, item := range b {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// call is one column of a function's result.
type call struct {
	function uint32
	number   int
}

// scope is a query, within those that enclose it.
type scope struct {
	query *node
	outer *scope
}

func (s *scope) up(levels int) *scope {
	for ; levels > 0 && s.outer != nil; levels-- {
		s = s.outer
	}
	return s
}

// finder gathers the inputs of one value from a tree.
type finder struct {
	inputs
	// table is the one that a generating expression reads.
	table uint32
	// seen ends the walk of a recursive query.
	seen map[entryColumn]bool
}

type entryColumn struct {
	entry  *node
	number int
}

// resultInputs returns the inputs of a column of a view's rule or of a function's body. The last statement gives the result.
func resultInputs(tree *node, number int) inputs {
	for tree.kind == "" && len(tree.children) > 0 {
		tree = tree.item(len(tree.children))
	}
	f := finder{seen: map[entryColumn]bool{}}
	f.output(tree, number, nil)
	return f.inputs
}

// generatedInputs returns the inputs of the expression that generates a column of a table.
func generatedInputs(tree *node, table uint32) inputs {
	f := finder{table: table}
	f.expression(tree, nil)
	return f.inputs
}

// output follows one column of a query's result.
func (f *finder) output(query *node, number int, outer *scope) {
	s := &scope{query: query, outer: outer}
	if query.field("setOperations").kind != "" {
		// The targets of a UNION name its first branch alone.
		for _, entry := range query.field("rtable").children {
			if entry.number("rtekind") == subqueryEntry {
				f.entry(entry, number, s)
			}
		}
		return
	}
	targets := slices.DeleteFunc(slices.Clone(query.field("targetList").children), func(target *node) bool {
		return target.field("resjunk").word == "true"
	})
	// A function's single target may be a row, of which the caller takes a column.
	if number != everyColumn && number <= len(targets) {
		targets = targets[number-1 : number]
	}
	for _, target := range targets {
		f.expression(target, s)
	}
}

// expression follows all that an expression reads. A kind of node that is not known here reads all that is within it.
func (f *finder) expression(n *node, s *scope) {
	switch {
	case n.kind == "VAR":
		f.variable(n, s)
	case n.kind == "QUERY":
		f.output(n, everyColumn, s)
	case n.kind == "SUBLINK" && n.number("subLinkType") == existsSublink:
	case countsRows(n):
	default:
		f.call(n.number("funcid"), everyColumn)
		f.call(n.number("opfuncid"), everyColumn)
		for _, child := range n.children {
			f.expression(child, s)
		}
	}
}

// countsRows reports whether a node is count(t.*), which tells only how many rows there are.
func countsRows(n *node) bool {
	argument := n.field("args").item(1).field("expr")
	return n.number("aggfnoid") == countOID && argument.kind == "VAR" && argument.number("varattno") == everyColumn
}

func (f *finder) call(function, number int) {
	f.anything = f.anything || dumpers[function] != ""
	if function >= firstUserOID {
		f.calls = append(f.calls, call{function: uint32(function), number: number})
	}
}

func (f *finder) variable(v *node, s *scope) {
	number := v.number("varattno")
	switch {
	case number < 0:
		// A system column holds none of the row's values.
	case s == nil:
		f.columns = append(f.columns, pg.Place{Relation: f.table, Number: int16(number)})
	default:
		s = s.up(v.number("varlevelsup"))
		f.entry(s.query.field("rtable").item(v.number("varno")), number, s)
	}
}

// entry follows one column of something in the FROM clause of the query of s.
func (f *finder) entry(entry *node, number int, s *scope) {
	if f.seen[entryColumn{entry, number}] {
		return
	}
	f.seen[entryColumn{entry, number}] = true
	switch entry.number("rtekind") {
	case relationEntry:
		f.columns = append(f.columns, pg.Place{Relation: uint32(entry.number("relid")), Number: int16(number)})
	case subqueryEntry:
		f.output(entry.field("subquery"), number, s)
	case joinEntry:
		f.listed(entry.field("joinaliasvars"), number, s)
	case groupEntry:
		f.listed(entry.field("groupexprs"), number, s)
	case cteEntry:
		f.cte(entry.field("ctename").word, number, s.up(entry.number("ctelevelsup")))
	case functionEntry:
		f.functions(entry.field("functions"), number, s)
	default:
		f.expression(entry, s)
	}
}

// listed follows one of a list of expressions.
func (f *finder) listed(list *node, number int, s *scope) {
	if number != everyColumn {
		list = list.item(number)
	}
	f.expression(list, s)
}

func (f *finder) cte(name string, number int, s *scope) {
	for _, cte := range s.query.field("cteList").children {
		if cte.field("ctename").word == name {
			f.output(cte.field("ctequery"), number, s)
		}
	}
}

// functions follows a column of the functions in a FROM clause.
func (f *finder) functions(list *node, number int, s *scope) {
	only := list.item(1).field("funcexpr")
	if len(list.children) > 1 || only.kind != "FUNCEXPR" {
		f.expression(list, s)
		return
	}
	f.call(only.number("funcid"), number)
	f.expression(only.field("args"), s)
}
