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

// Entry is one table to copy. Its Name, Target and Mode are settled, and Pattern says that a pattern found it.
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

// TargetOf returns the name in BigQuery of a relation that t covers.
func TargetOf(t config.Table, schemaName, relation string) string {
	if t.Target != "" {
		return t.Target
	}
	if t.SnakeCase {
		schemaName, relation = SnakeCase(schemaName), SnakeCase(relation)
	}
	if schemaName != "public" {
		relation = schemaName + "__" + relation
	}
	return schema.TargetName(relation)
}

// Entries matches the config's tables with the database's. A table's own entry
// wins over a pattern, and an earlier pattern over a later one.
func Entries(tables []config.Table, listed []catalog.Listed) []Entry {
	var entries []Entry
	taken := map[*catalog.Listed]bool{}
	for _, t := range tables {
		if !t.Pattern {
			e := exact(t, listed)
			taken[e.Listed] = true
			entries = append(entries, e)
		}
	}
	for _, t := range tables {
		if t.Pattern {
			entries = append(entries, expand(t, listed, taken)...)
		}
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Skip })
	var columns []string
	for _, e := range entries {
		if e.Listed != nil {
			columns = append(columns, e.Listed.Columns...)
		}
	}
	if len(columns) > 0 {
		refuseIdleExcludes(entries, entries[0].AlwaysExcluded, columns)
	}
	refuseClashes(entries)
	shared := newRules(tables, listed)
	for i := range entries {
		entries[i].Rules = shared
	}
	return entries
}

func exact(t config.Table, listed []catalog.Listed) Entry {
	if t.Query != "" {
		t.Mode, t.Target = config.Snapshot, TargetOf(t, t.Schema, t.Relation)
		return Entry{Table: t}
	}
	if i := slices.IndexFunc(listed, func(l catalog.Listed) bool { return l.Schema == t.Schema && l.Name == t.Relation }); i >= 0 {
		return settle(t, &listed[i])
	}
	var found []*catalog.Listed
	for i, l := range listed {
		if t.Matches(l.Schema, l.Name) {
			found = append(found, &listed[i])
		}
	}
	if len(found) == 1 {
		return settle(t, found[0])
	}
	e := Vanished(t, t.Schema, t.Relation)
	if len(found) > 1 {
		e.Err = problem.New(fmt.Sprintf("could be %s or %s", found[0], found[1]), "write it in double quotes, in its exact letter case")
	}
	return e
}

// Vanished returns the entry of a relation that t covers and the database lacks.
func Vanished(t config.Table, schemaName, relation string) Entry {
	t.Name, t.Schema, t.Relation, t.Target = schemaName+"."+relation, schemaName, relation, TargetOf(t, schemaName, relation)
	return Entry{Table: t, Err: ErrVanished}
}

func settle(t config.Table, l *catalog.Listed) Entry {
	t.Name, t.Schema, t.Relation, t.Target = l.String(), l.Schema, l.Name, TargetOf(t, l.Schema, l.Name)
	e := Entry{Table: t, Listed: l}
	if l.Kind.Versioned() {
		e.Mode = cmp.Or(e.Mode, config.Incremental)
	} else if e.Mode = cmp.Or(e.Mode, config.Snapshot); e.Mode != config.Snapshot {
		e.Err = problem.New(fmt.Sprintf("only a table can have mode %s", e.Mode), "use `mode: snapshot`")
	}
	// A default history is for the entries that turn out to be views.
	e.History = e.History && e.Mode == config.Snapshot
	return e
}

func expand(t config.Table, listed []catalog.Listed, taken map[*catalog.Listed]bool) []Entry {
	var (
		entries []Entry
		columns []string
	)
	for i, l := range listed {
		if l.Inner || !t.Matches(l.Schema, l.Name) {
			continue
		}
		columns = append(columns, l.Columns...)
		if !taken[&listed[i]] {
			taken[&listed[i]] = true
			entries = append(entries, settle(t, &listed[i]))
		}
	}
	if len(columns) == 0 {
		return []Entry{{Table: t, Err: problem.New("the pattern matches no table or view", "check its schema")}}
	}
	own := slices.DeleteFunc(slices.Clone(t.Exclude), func(name string) bool { return slices.Contains(t.AlwaysExcluded, name) })
	refuseIdleExcludes(entries, own, columns)
	return entries
}

// refuseIdleExcludes fails entries that share an `exclude:` which matches a column of none of them.
func refuseIdleExcludes(entries []Entry, exclude, columns []string) {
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
	owners, clashing := map[string]int{}, []int{}
	for i := range entries {
		e := &entries[i]
		if e.Target == "" {
			continue
		}
		if err := schema.CheckTarget(e.Target); err != nil {
			e.Target, e.Err = "", problem.Wrap(err, "set `target:`")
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

// Named returns the entries that the names on a command line call for, or all if there are none.
// A name is a table's, with or without its schema, or its target's.
func Named(entries []Entry, names []string) ([]Entry, error) {
	if len(names) == 0 {
		return entries, nil
	}
	chosen := map[int]bool{}
	for _, name := range names {
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name || e.Target == name })
		if i < 0 {
			i = slices.IndexFunc(entries, func(e Entry) bool { return Calls(name, e.Name) || strings.EqualFold(name, e.Target) })
		}
		if i < 0 {
			return nil, problem.New(fmt.Sprintf("%q is not a table of the config", name), "add it under `tables:`")
		}
		chosen[i] = true
	}
	var named []Entry
	for i, e := range entries {
		if chosen[i] {
			named = append(named, e)
		}
	}
	return named, nil
}

// Calls reports whether what a person typed names the relation schema.name.
func Calls(typed, relation string) bool {
	typed = strings.ReplaceAll(typed, `"`, "")
	return strings.EqualFold(typed, relation) || strings.EqualFold("public."+typed, relation)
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

// Missing returns the entry of a heartbeat's table, if a pattern covers it and the database lacks it.
func Missing(tables []config.Table, listed []catalog.Listed, beat batch.Heartbeat) (Entry, bool) {
	present := slices.ContainsFunc(listed, func(l catalog.Listed) bool { return l.Schema == beat.Schema && l.Name == beat.Relation })
	if beat.Batch == 0 || present {
		return Entry{}, false
	}
	skipped := slices.ContainsFunc(tables, func(t config.Table) bool { return t.Skip && t.Matches(beat.Schema, beat.Relation) })
	first := slices.IndexFunc(tables, func(t config.Table) bool { return t.Pattern && t.Matches(beat.Schema, beat.Relation) })
	if skipped || first < 0 {
		return Entry{}, false
	}
	return Vanished(tables[first], beat.Schema, beat.Relation), true
}
