// Package selection matches a config with a database's tables: which are copied, under
// which names, and which of their columns must not leave. It knows no SQL.
package selection

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Entry is one table to copy. Its Name, Target and Mode are final, and Pattern says that a pattern found it.
type Entry struct {
	config.Table
	// Listed is nil for a query, and for a table that is not in the database.
	Listed *catalog.Listed
	// Err is why the table cannot be copied as configured. Target is empty if that is the reason.
	Err error

	// Rules are shared by all the entries of a config.
	Rules *Rules
}

// ErrVanished is a table that the config names and the database lacks.
var ErrVanished = errors.New("no such table or view")

// Entries returns the tables that a config copies from a database: first those with entries of their own, then the patterns'.
func Entries(tables []config.Table, listed []catalog.Listed) []Entry {
	var entries []Entry
	taken := map[*catalog.Listed]bool{}
	for _, t := range tables {
		if !t.Pattern {
			e := resolve(t, listed)
			taken[e.Listed] = true
			entries = append(entries, e)
		}
	}
	matcher := NewMatcher(tables)
	entries = append(entries, matcher.expandPatterns(listed, taken)...)
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Skip })
	var columns []string
	for _, e := range entries {
		if e.Listed != nil {
			columns = append(columns, e.Listed.Columns...)
		}
	}
	if len(columns) > 0 {
		refuseUnusedExcludes(entries, entries[0].AlwaysExcluded, columns)
	}
	refuseClashes(entries)
	rules := newRules(matcher, tables, listed)
	for i := range entries {
		entries[i].Rules = rules
	}
	return entries
}

// resolve finds the relation of an entry that is not a pattern.
func resolve(t config.Table, listed []catalog.Listed) Entry {
	if t.Query != "" {
		t.Mode = config.Snapshot
		t.Target = TargetOf(t, t.Schema, t.Relation)
		return Entry{Table: t}
	}
	i := indexOf(listed, Relation{t.Schema, t.Relation})
	if i >= 0 {
		return newEntry(t, &listed[i])
	}
	var found []*catalog.Listed
	for i, l := range listed {
		if t.Matches(l.Schema, l.Name) {
			found = append(found, &listed[i])
		}
	}
	if len(found) == 1 {
		return newEntry(t, found[0])
	}
	e := Vanished(t, t.Schema, t.Relation)
	if len(found) > 1 {
		e.Err = problem.New(fmt.Sprintf("could be %s or %s", found[0], found[1]), "write it in double quotes, in its exact letter case")
	}
	return e
}

// expandPatterns gives each relation that is not taken to the first pattern that matches it.
func (m Matcher) expandPatterns(listed []catalog.Listed, taken map[*catalog.Listed]bool) []Entry {
	won := map[*config.Table][]Entry{}
	columns := map[*config.Table][]string{}
	for i, l := range listed {
		if l.Inner {
			continue
		}
		patterns := m.patternsFor(Relation{l.Schema, l.Name})
		for _, t := range patterns {
			columns[t] = append(columns[t], l.Columns...)
		}
		if len(patterns) > 0 && !taken[&listed[i]] {
			first := patterns[0]
			won[first] = append(won[first], newEntry(*first, &listed[i]))
		}
	}
	var entries []Entry
	for _, t := range m.patterns {
		if len(columns[t]) == 0 {
			entries = append(entries, Entry{Table: *t, Err: problem.New("the pattern matches no table or view", "check its schema")})
			continue
		}
		own := slices.DeleteFunc(slices.Clone(t.Exclude), func(name string) bool { return slices.Contains(t.AlwaysExcluded, name) })
		refuseUnusedExcludes(won[t], own, columns[t])
		entries = append(entries, won[t]...)
	}
	return entries
}

// Vanished returns the entry of a relation that t covers and the database lacks.
func Vanished(t config.Table, schemaName, relation string) Entry {
	return Entry{Table: forRelation(t, Relation{schemaName, relation}), Err: ErrVanished}
}

// forRelation returns t with the names of one relation that it covers.
func forRelation(t config.Table, r Relation) config.Table {
	t.Name = r.String()
	t.Schema = r.Schema
	t.Relation = r.Name
	t.Target = TargetOf(t, r.Schema, r.Name)
	return t
}

func newEntry(t config.Table, l *catalog.Listed) Entry {
	e := Entry{Table: forRelation(t, Relation{l.Schema, l.Name}), Listed: l}
	switch {
	case l.Kind.Versioned():
		e.Mode = cmp.Or(e.Mode, config.Incremental)
	case e.Mode == "":
		e.Mode = config.Snapshot
	case e.Mode != config.Snapshot:
		e.Err = problem.New(fmt.Sprintf("only a table can have mode %s", e.Mode), "use `mode: snapshot`")
	}
	// A default history is for the entries that turn out to be views.
	e.History = e.History && e.Mode == config.Snapshot
	return e
}

// refuseUnusedExcludes fails entries that share an `exclude:` which matches a column of none of them.
func refuseUnusedExcludes(entries []Entry, exclude, columns []string) {
	for _, name := range exclude {
		if !slices.ContainsFunc(columns, func(c string) bool { return strings.EqualFold(c, name) }) {
			for i := range entries {
				entries[i].Err = problem.New(fmt.Sprintf("exclude: no table that it applies to has a column %q, so nothing was copied", name),
					"if it was renamed, exclude the new name")
			}
		}
	}
}

func refuseClashes(entries []Entry) {
	owners := map[string]int{}
	var clashing []int
	for i := range entries {
		e := &entries[i]
		if e.Target == "" {
			continue
		}
		if err := schema.CheckTarget(e.Target); err != nil {
			e.Target = ""
			e.Err = problem.Wrap(err, "set `target:`")
			continue
		}
		names := []string{e.Target}
		if e.History {
			names = append(names, e.Target+schema.HistorySuffix)
		}
		if e.Changelog {
			names = append(names, e.Target+schema.ChangelogSuffix)
		}
		for _, name := range names {
			if j, clash := owners[name]; clash {
				e.Err = problem.New(fmt.Sprintf("%s and %s would both land as %s", entries[j].Name, e.Name, name),
					"give one of them a `target:`")
				entries[j].Err = e.Err
				clashing = append(clashing, i, j)
			}
			owners[name] = i
		}
	}
	for _, i := range clashing {
		entries[i].Target = ""
	}
}

// SnakeCase turns OrderID, orderId and "Order ID" into order_id.
func SnakeCase(name string) string {
	runes := []rune(name)
	var words []rune
	for i, r := range runes {
		wordStarts := i > 0 && unicode.IsUpper(r) &&
			(!unicode.IsUpper(runes[i-1]) || (i+1 < len(runes) && unicode.IsLower(runes[i+1])))
		separates := r != '_' && !unicode.In(r, unicode.L, unicode.M, unicode.N)
		if (wordStarts || separates) && len(words) > 0 && words[len(words)-1] != '_' {
			words = append(words, '_')
		}
		if !separates {
			words = append(words, unicode.ToLower(r))
		}
	}
	if !strings.HasSuffix(name, "_") {
		return cmp.Or(strings.TrimRight(string(words), "_"), name)
	}
	return string(words)
}

// Captured returns the entries that have `mode: cdc`.
func Captured(entries []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Mode != config.CDC })
}

// DeletePolicy returns what becomes of a row that has left the source.
func (e Entry) DeletePolicy() batch.Deletes {
	if e.Mode == config.Snapshot || e.Deletes == config.Apply {
		return batch.Apply
	}
	return batch.Mark
}
