package lineage

import "slices"

// result is the columns of a query that is known by its text, or of something in its FROM clause.
type result struct {
	columns []resultColumn
	// unordered says that the columns' number and ordinals are not known.
	unordered bool
}

type resultColumn struct {
	inputs
	// names holds each name that the column may have. With none, it stands for columns of any name.
	names []string
}

// shapeless returns a result of which only the inputs are known.
func shapeless(in inputs) result {
	return result{columns: []resultColumn{{inputs: in}}, unordered: true}
}

// row returns the inputs of all the columns.
func (r result) row() inputs {
	var all inputs
	for _, c := range r.columns {
		all = all.plus(c.inputs)
	}
	return all
}

// at returns the inputs of a column, counting from 1, of a result that is known to have a width.
func (r result) at(ordinal, width int) inputs {
	if r.unordered || len(r.columns) != width || ordinal < 1 || ordinal > width {
		return r.row().guess()
	}
	return r.columns[ordinal-1].inputs
}

// named returns the columns that may have a name.
func (r result) named(name string) result {
	return r.where(func(c resultColumn) bool { return slices.Contains(c.names, name) })
}

func (r result) where(keep func(resultColumn) bool) result {
	kept := result{unordered: r.unordered}
	for _, c := range r.columns {
		if keep(c) {
			kept.columns = append(kept.columns, c)
		}
	}
	return kept
}

// beside returns the columns of both.
func (r result) beside(other result) result {
	return result{columns: slices.Concat(r.columns, other.columns), unordered: r.unordered || other.unordered}
}

// joined is beside for JOIN ... USING, which puts the shared columns first, and once.
func (r result) joined(other result, shared []string) result {
	both := r.beside(other)
	var first result
	for _, name := range shared {
		first.columns = append(first.columns, resultColumn{inputs: both.named(name).row(), names: []string{name}})
	}
	return first.beside(both.where(func(c resultColumn) bool {
		return len(c.names) != 1 || !slices.Contains(shared, c.names[0])
	}))
}

// above returns the result of a UNION, whose columns have the first branch's names.
func (r result) above(other result) result {
	united := result{unordered: r.unordered}
	for i, c := range r.columns {
		below := other.at(i+1, len(r.columns))
		if r.unordered {
			below = other.row().guess()
		}
		united.columns = append(united.columns, resultColumn{inputs: c.plus(below), names: c.names})
	}
	if len(r.columns) == 0 {
		return shapeless(other.row())
	}
	return united
}

// renamed gives the first columns other names.
func (r result) renamed(names []string) result {
	if len(names) == 0 {
		return r
	}
	if r.unordered || len(names) > len(r.columns) {
		return r.beside(result{columns: []resultColumn{{inputs: r.row(), names: names}}, unordered: true})
	}
	columns := slices.Clone(r.columns)
	for i, name := range names {
		columns[i].names = []string{name}
	}
	return result{columns: columns}
}
