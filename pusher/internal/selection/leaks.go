package selection

import (
	"fmt"
	"slices"

	"waybill.invalid/shared/batch"
)

// Leak is a shipped column that holds the values of excluded ones, or values worked out from them.
type Leak struct {
	Column batch.OriginColumn
	From   []batch.Exclusion
	// Same says that it is the first of them itself, and not one that comes from it.
	Same bool
	// Twin says that the catalog does not show it: the table only looks like a copy of the other.
	Twin bool
	// Guessed says that it could not be told whether the column comes from them.
	Guessed bool
}

func (l Leak) String() string {
	from := l.From[0]
	table := from.Schema + "." + from.Relation
	// The first name under which it was excluded is the one that the config is likely to have.
	name := from.Names[min(1, len(from.Names)-1)]
	switch {
	case l.Twin:
		return fmt.Sprintf("column %q is excluded from %s, of which this table looks like a copy", l.Column.Name, table)
	case l.Guessed:
		return fmt.Sprintf("column %q may come from %q, which was excluded from %s", l.Column.Name, name, table)
	case l.Column.Name == name:
		return fmt.Sprintf("column %q was excluded from %s", name, table)
	case l.Same:
		return fmt.Sprintf("column %q was excluded as %q from %s", l.Column.Name, name, table)
	default:
		return fmt.Sprintf("column %q comes from %q, which was excluded from %s", l.Column.Name, name, table)
	}
}

// labels returns the names by which a confirmation remembers an exclusion. They outlast a table that is made anew.
func labels(e batch.Exclusion) []string {
	var all []string
	for _, name := range e.Names {
		all = append(all, e.Schema+"."+e.Relation+"."+name)
	}
	return all
}

// Unconfirmed leaves out the exclusions from which a person has let a column go.
func Unconfirmed(from []batch.Exclusion, confirmed []string) []batch.Exclusion {
	return slices.DeleteFunc(from, func(e batch.Exclusion) bool {
		return slices.ContainsFunc(labels(e), func(label string) bool { return slices.Contains(confirmed, label) })
	})
}

// Confirm returns the columns with a record that a person has accepted the leaks.
func Confirm(columns []batch.OriginColumn, leaks []Leak) []batch.OriginColumn {
	columns = slices.Clone(columns)
	for _, leak := range leaks {
		i := slices.IndexFunc(columns, func(c batch.OriginColumn) bool { return c.ID == leak.Column.ID })
		confirmed := slices.Clone(columns[i].Confirmed)
		for _, e := range leak.From {
			confirmed = append(confirmed, labels(e)...)
		}
		slices.Sort(confirmed)
		columns[i].Confirmed = slices.Compact(confirmed)
	}
	return columns
}
