package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/schema"
)

type relation struct{ schema, name string }

func (r relation) folded() relation {
	return relation{strings.ToLower(r.schema), strings.ToLower(r.name)}
}

// entries finds the config's entry for what the bucket holds, without the source's catalog.
type entries struct {
	byTarget   map[string]*config.Table
	byRelation map[relation][]*config.Table
	patterns   []*config.Table
	// pushed holds the entries that match something in the bucket.
	pushed map[*config.Table]bool
}

func index(configured []config.Table) entries {
	e := entries{byTarget: map[string]*config.Table{}, byRelation: map[relation][]*config.Table{}, pushed: map[*config.Table]bool{}}
	for i := range configured {
		c := &configured[i]
		if c.Pattern {
			e.patterns = append(e.patterns, c)
			continue
		}
		key := relation{c.Schema, c.Relation}.folded()
		e.byRelation[key] = append(e.byRelation[key], c)
		if !c.Skip {
			e.byTarget[selection.TargetOf(*c, c.Schema, c.Relation)] = c
		}
	}
	return e
}

// owner returns the entry that copies one of relations to target, or nil, and the table's name.
// As in a push, a table's own entry wins over a pattern, and an earlier pattern over a later one.
func (e entries) owner(target string, relations []relation) (*config.Table, string) {
	owner, name := e.byTarget[target], ""
	if owner != nil {
		e.pushed[owner], name = true, owner.Name
	}
	for _, r := range relations {
		matching := slices.DeleteFunc(slices.Concat(e.byRelation[r.folded()], e.patterns), func(c *config.Table) bool {
			return !c.Matches(r.schema, r.name)
		})
		for i, c := range matching {
			copies := i == 0 && !c.Skip && selection.TargetOf(*c, r.schema, r.name) == target
			if copies && owner == nil {
				owner, name = c, r.schema+"."+r.name
			}
			// A pattern whose tables all have earlier entries has nothing to push.
			e.pushed[c] = e.pushed[c] || copies || i > 0
		}
	}
	return owner, name
}

// origins returns the relation that a table comes from or, without a heartbeat, those that its target suggests.
func origins(t Table, target string) []relation {
	if beat := t.Heartbeat; beat.Name != "" {
		if beat.Relation == "" {
			return nil
		}
		return []relation{{beat.Schema, beat.Relation}}
	}
	var guesses []relation
	if schemaName, name, found := strings.Cut(target, "__"); found {
		guesses = append(guesses, relation{schemaName, name})
	}
	return append(guesses, relation{"public", target})
}

// covered returns the stored tables that the config copies, and the entries that have never been pushed.
func covered(stored []Table, configured []config.Table) []Table {
	var tables []Table
	e, names := index(configured), map[string]string{}
	for _, t := range stored {
		if base, suffixed := strings.CutSuffix(t.Target, schema.ChangelogSuffix); suffixed {
			if owner, name := e.owner(base, origins(t, base)); owner != nil && owner.Changelog {
				t.ChangelogOf = cmp.Or(names[base], name)
				t.Name, t.Heartbeat.Paused = cmp.Or(t.Heartbeat.Name, t.Target), owner.Paused
				tables = append(tables, t)
				continue
			}
		}
		if owner, name := e.owner(t.Target, origins(t, t.Target)); owner != nil {
			t.Name, t.Heartbeat.Paused = cmp.Or(t.Heartbeat.Name, name), owner.Paused
			names[t.Target] = t.Name
			tables = append(tables, t)
		}
	}
	for i, c := range configured {
		if !e.pushed[&configured[i]] && !c.Skip {
			t := Table{Name: c.Name}
			t.Heartbeat.Paused = c.Paused
			tables = append(tables, t)
		}
	}
	sortByName(tables)
	return tables
}

// sortByName puts a changelog after its table.
func sortByName(tables []Table) {
	slices.SortStableFunc(tables, func(a, b Table) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.ChangelogOf, a.Name), cmp.Or(b.ChangelogOf, b.Name)), cmp.Compare(a.Name, b.Name))
	})
}

// UnknownError is a name that no table of the config has.
type UnknownError struct{ Name string }

func (u UnknownError) Error() string {
	return fmt.Sprintf("%q is not a table of the config, or a pattern's table that has not been pushed yet", u.Name)
}

func named(tables []Table, names []string) ([]Table, error) {
	if len(names) == 0 {
		return tables, nil
	}
	chosen := map[string]bool{}
	for _, name := range names {
		i := slices.IndexFunc(tables, func(t Table) bool { return t.Name == name || (t.Target == name && name != "") })
		if i < 0 {
			i = slices.IndexFunc(tables, func(t Table) bool { return selection.Calls(name, t.Name) || selection.Calls(t.Name, name) })
		}
		if i < 0 {
			return nil, UnknownError{name}
		}
		chosen[tables[i].Name] = true
	}
	return slices.DeleteFunc(tables, func(t Table) bool { return !chosen[t.Name] && !chosen[t.ChangelogOf] }), nil
}
