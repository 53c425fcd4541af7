package selection

import (
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// schemaSeparator stands between a schema and a relation in a default target.
const schemaSeparator = "__"

// Relation is the name of a table or a view.
type Relation struct{ Schema, Name string }

func (r Relation) String() string { return r.Schema + "." + r.Name }

// TargetOf returns the name in BigQuery of a relation that t covers.
func TargetOf(t config.Table, schemaName, relation string) string {
	if t.Target != "" {
		return t.Target
	}
	if t.SnakeCase {
		schemaName = SnakeCase(schemaName)
		relation = SnakeCase(relation)
	}
	if schemaName != config.DefaultSchema {
		relation = schemaName + schemaSeparator + relation
	}
	return schema.TargetName(relation)
}

// Matcher finds the entry of a config that covers a relation. The relation's
// own entry wins over a pattern, and an earlier pattern over a later one.
// Its results point into the slice that it was made from.
type Matcher struct {
	// byRelation is keyed by the relation's name in lower case. It has no patterns or queries.
	byRelation map[string][]*config.Table
	// byTarget has the entries that copy one relation or one query.
	byTarget map[string]*config.Table
	patterns []*config.Table
}

// NewMatcher indexes a config's entries.
func NewMatcher(tables []config.Table) Matcher {
	m := Matcher{byRelation: map[string][]*config.Table{}, byTarget: map[string]*config.Table{}}
	for i := range tables {
		t := &tables[i]
		if t.Pattern {
			m.patterns = append(m.patterns, t)
			continue
		}
		if t.Query == "" {
			name := strings.ToLower(t.Relation)
			m.byRelation[name] = append(m.byRelation[name], t)
		}
		if !t.Skip {
			m.byTarget[TargetOf(*t, t.Schema, t.Relation)] = t
		}
	}
	return m
}

// ownEntries returns the entries that name a relation, one in its exact letter case first.
func (m Matcher) ownEntries(r Relation) []*config.Table {
	var found []*config.Table
	for _, t := range m.byRelation[strings.ToLower(r.Name)] {
		if t.Schema == r.Schema && t.Relation == r.Name {
			found = slices.Insert(found, 0, t)
		} else if t.Matches(r.Schema, r.Name) {
			found = append(found, t)
		}
	}
	return found
}

// patternsFor returns the patterns that match a relation, in the config's order.
func (m Matcher) patternsFor(r Relation) []*config.Table {
	return slices.DeleteFunc(slices.Clone(m.patterns), func(t *config.Table) bool { return !t.Matches(r.Schema, r.Name) })
}

// entryFor returns the entry that wins a relation.
func (m Matcher) entryFor(l catalog.Listed) (config.Table, bool) {
	r := Relation{l.Schema, l.Name}
	entries := m.ownEntries(r)
	if len(entries) == 0 && !l.Inner {
		entries = m.patternsFor(r)
	}
	if len(entries) == 0 {
		return config.Table{}, false
	}
	return *entries[0], true
}

// Missing returns the entry of a heartbeat's table, if a pattern covers it and the database lacks it.
func Missing(tables []config.Table, listed []catalog.Listed, beat batch.Heartbeat) (Entry, bool) {
	r := Relation{beat.Schema, beat.Relation}
	if beat.Batch == 0 || indexOf(listed, r) >= 0 {
		return Entry{}, false
	}
	m := NewMatcher(tables)
	patterns := m.patternsFor(r)
	skipped := slices.ContainsFunc(m.ownEntries(r), func(t *config.Table) bool { return t.Skip })
	if skipped || len(patterns) == 0 || patterns[0].Skip {
		return Entry{}, false
	}
	return Vanished(*patterns[0], r.Schema, r.Name), true
}

func indexOf(listed []catalog.Listed, r Relation) int {
	return slices.IndexFunc(listed, func(l catalog.Listed) bool { return l.Schema == r.Schema && l.Name == r.Name })
}

// TargetMatch is what a config says of a target in the bucket.
type TargetMatch struct {
	// Entry is nil if the config copies nothing to the target.
	Entry *config.Table
	// Label names the table that Entry copies there.
	Label Label
	// Used holds Entry, and the entries that it or a `skip` has won the table from.
	Used []*config.Table
}

// MatchTarget finds the entry that copies to a target, without the source's catalog.
func (m Matcher) MatchTarget(target string, beat batch.Heartbeat) TargetMatch {
	match := TargetMatch{Entry: m.byTarget[target]}
	if match.Entry != nil {
		match.Label = LabelOf(*match.Entry)
		match.Used = append(match.Used, match.Entry)
	}
	for _, r := range relationsBehind(target, beat) {
		entries := slices.Concat(m.ownEntries(r), m.patternsFor(r))
		if len(entries) == 0 {
			continue
		}
		match.Used = append(match.Used, entries[1:]...)
		winner := entries[0]
		if winner.Skip || TargetOf(*winner, r.Schema, r.Name) != target {
			continue
		}
		match.Used = append(match.Used, winner)
		if match.Entry == nil {
			match.Entry = winner
			match.Label = Label{Name: r.String(), Relation: r}
		}
	}
	return match
}

// relationsBehind returns the relation that a target was copied from or, without a heartbeat, those that its name suggests.
func relationsBehind(target string, beat batch.Heartbeat) []Relation {
	switch {
	case beat.Name != "" && beat.Relation == "":
		return nil // a query
	case beat.Name != "":
		return []Relation{{beat.Schema, beat.Relation}}
	}
	var guesses []Relation
	schemaName, name, ok := strings.Cut(target, schemaSeparator)
	if ok {
		guesses = append(guesses, Relation{schemaName, name})
	}
	return append(guesses, Relation{config.DefaultSchema, target})
}
