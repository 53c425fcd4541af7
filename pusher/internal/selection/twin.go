package selection

import (
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
)

// The catalog does not record where CREATE TABLE AS took its rows from, so a copy is told by its columns and its name.

// original is a table with an exclusion.
type original struct {
	entry        config.Table
	schema, name string
	// columns is nil if the table is not in the database.
	columns []string
	// excluded holds the names of the excluded columns.
	excluded []string
}

func (r *Rules) findOriginals(tables []config.Table, listed []catalog.Listed) []original {
	var originals []original
	for _, l := range listed {
		entry, _ := r.matcher.entryFor(l)
		if len(entry.Exclude) > 0 {
			originals = append(originals, original{entry, l.Schema, l.Name, l.Columns, excludedAmong(entry, l.Columns)})
		}
	}
	for _, t := range tables {
		if !t.Pattern && t.Query == "" && len(t.Exclude) > 0 && resolve(t, listed).Listed == nil {
			originals = append(originals, original{t, t.Schema, t.Relation, nil, t.Exclude})
		}
	}
	return originals
}

// LooksLikeCopy reports whether a column that two tables have was plainly copied from the second to the first.
func LooksLikeCopy(table, of catalog.Listed, column string) bool {
	return original{name: of.Name, columns: of.Columns}.resembles(table.Name, table.Columns, column)
}

// genericNames are found in tables that have nothing to do with each other.
var genericNames = []string{
	"address", "body", "code", "comment", "comments", "content", "data", "description", "details", "email", "id", "key", "label",
	"message", "metadata", "name", "note", "notes", "payload", "phone", "status", "text", "title", "type", "url", "value",
}

// resembles reports whether a table that has an excluded column's name is plainly a copy of the original, or of some of its columns.
func (o original) resembles(name string, columns []string, excluded string) bool {
	shared := 0
	for _, column := range columns {
		if slices.Contains(o.columns, column) {
			shared++
		}
	}
	if 4*shared >= 3*max(len(columns), len(o.columns)) {
		return true
	}
	if shared == len(columns) && !slices.Contains(genericNames, strings.ToLower(excluded)) {
		return true
	}
	return namedAfter(name, o.name) && shared == min(len(columns), len(o.columns))
}

// namedAfter reports whether a name holds another as a word of its own, as t_backup, old_t and t2 hold t.
func namedAfter(name, other string) bool {
	words := func(text string) string {
		return "_" + strings.TrimRight(SnakeCase(text), "0123456789") + "_"
	}
	return strings.Contains(words(name), words(other))
}

// CopiedExclusions returns, by column, the exclusions of the tables that a pattern's table is plainly a copy of.
func (e Entry) CopiedExclusions(origin batch.Origin, known Exclusions) map[string][]batch.Exclusion {
	if !e.Pattern || e.Listed.Kind == catalog.View || e.Listed.Kind == catalog.MaterializedView {
		return nil
	}
	var columns []string
	shipped := map[string]string{}
	for _, c := range origin.Columns {
		if c.Computed() {
			continue
		}
		columns = append(columns, c.Name)
		if c.ValueDigest != "" {
			shipped[strings.ToLower(c.Name)] = c.Name
		}
	}
	copied := map[string][]batch.Exclusion{}
	for _, o := range e.Rules.originals() {
		if o.schema == e.Listed.Schema && o.name == e.Listed.Name {
			continue
		}
		for _, name := range slices.Concat(o.excluded, known.renamedIn(o)) {
			column, isShipped := shipped[strings.ToLower(name)]
			if isShipped && o.resembles(e.Listed.Name, columns, name) {
				copied[column] = append(copied[column], batch.Exclusion{Schema: o.schema, Relation: o.name, Names: []string{name}})
			}
		}
	}
	return copied
}
