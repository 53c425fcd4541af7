package selection

import (
	"slices"
	"strings"
	"sync"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
)

// Rules are the whole config's exclusions, which reach beyond the entries that they are written under.
type Rules struct {
	matcher Matcher
	// everywhere is what `defaults:` excludes.
	everywhere []string
	// excludes says that the config has an exclusion at all.
	excludes bool
	// originals returns the tables that have an exclusion, of which another may be a copy.
	originals func() []original
}

func newRules(matcher Matcher, tables []config.Table, listed []catalog.Listed) *Rules {
	r := &Rules{matcher: matcher}
	for _, t := range tables {
		r.everywhere = t.AlwaysExcluded
		r.excludes = r.excludes || len(t.Exclude) > 0
	}
	r.originals = sync.OnceValue(func() []original { return r.findOriginals(tables, listed) })
	return r
}

// ExcludedFrom returns the names of a relation's columns that the config excludes.
// The defaults hold for a relation that is not copied too, since a view may read it.
func (r *Rules) ExcludedFrom(relation catalog.Listed) []string {
	entry, covered := r.matcher.entryFor(relation)
	if !covered && !relation.Inner {
		entry.Exclude = r.everywhere
	}
	return excludedAmong(entry, relation.Columns)
}

// All returns every exclusion of the config.
func (r *Rules) All() []batch.Exclusion {
	var all []batch.Exclusion
	for _, o := range r.originals() {
		for _, name := range o.excluded {
			all = append(all, batch.Exclusion{Schema: o.schema, Relation: o.name, Names: []string{name}})
		}
	}
	return all
}

// Lifted reports whether a relation is now copied by an entry that excludes none of a column's names.
func (r *Rules) Lifted(schemaName, relation string, names []string) bool {
	entry, covered := r.matcher.entryFor(catalog.Listed{Schema: schemaName, Name: relation})
	return covered && !entry.Skip && len(excludedAmong(entry, names)) == 0
}

// excludedAmong returns the columns that an entry's `exclude:` means: those of exactly each name, or else those like it.
func excludedAmong(entry config.Table, columns []string) []string {
	var excluded []string
	for _, name := range entry.Exclude {
		exact := slices.Contains(columns, name)
		for _, column := range columns {
			if column == name || (!exact && Entry{Table: entry}.SameName(name, column)) {
				excluded = append(excluded, column)
			}
		}
	}
	return excluded
}

// ExcludesAnything reports whether any entry of the config has an exclusion.
func (e Entry) ExcludesAnything() bool { return e.Rules != nil && e.Rules.excludes }

// SameName reports whether a name in `exclude:` could mean a column.
func (e Entry) SameName(excluded, column string) bool {
	return strings.EqualFold(excluded, column) || (e.SnakeCase && SnakeCase(excluded) == SnakeCase(column))
}
