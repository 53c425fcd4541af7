package config

import (
	"maps"
	"slices"
	"strings"
)

func (r *reader) defaults(n *node) choices[Table] {
	given := r.tableChoices("defaults", n)
	for _, s := range tableSettings {
		if c, found := given[s.name]; found && s.notInDefault {
			r.refuse(c.line, "%s cannot be a default: move it under its table", s.name)
			delete(given, s.name)
		}
	}
	return given
}

func (r *reader) tableChoices(owner string, n *node) choices[Table] {
	if n.kind != mapping && n.kind != null {
		r.refuse(n.line, "%s: want settings, as in {mode: snapshot}, with a space after each colon", owner)
	}
	return match(r, tableSettings, n)
}

func (r *reader) tables(n *node, defaults choices[Table]) []Table {
	entries := r.entries(n)
	if len(entries) == 0 {
		r.refuse(n.line, "no tables: list them under `tables:`, or run `waybill init`")
	}
	type identity struct {
		schema, relation string
		pattern          bool
	}
	var tables []Table
	listed := map[identity]int{}
	targets := map[string]int{}
	for _, entry := range entries {
		t := r.table(entry, defaults)
		id := identity{t.Schema, t.Relation, t.Pattern}
		if line, repeated := listed[id]; repeated && t.Relation != "" {
			r.refuse(entry.line, "table %s is already listed on line %d: keep one", show(t.Name), line)
		} else if line, taken := targets[t.Target]; taken && t.Target != "" {
			r.refuse(entry.line, "target %s is already that of the table on line %d: choose another", show(t.Target), line)
		}
		listed[id] = entry.line
		targets[t.Target] = entry.line
		tables = append(tables, t)
	}
	return tables
}

// entries takes a mapping, a name, or a list of either.
func (r *reader) entries(n *node) []pair {
	if n.kind == scalar {
		if strings.ContainsAny(n.text, " \n") && !strings.Contains(n.text, `"`) {
			r.refuse(n.line, "tables: end each table's name with a colon, or list the names as in [a, b]")
		}
		return []pair{{n.text, n.line, &node{}}}
	}
	entries := slices.Clone(n.pairs)
	for _, item := range n.items {
		entries = append(entries, r.entries(item)...)
	}
	return entries
}

func (r *reader) table(entry pair, defaults choices[Table]) Table {
	schema, relation, err := parseName(entry.key)
	if err != nil {
		r.refuse(entry.line, "table %s: %v", show(entry.key), err)
	}
	t := Table{Name: entry.key, Schema: schema.text, Relation: relation.text, Pattern: schema.isPattern() || relation.isPattern()}
	if entry.value.kind != mapping && entry.value.kind != null && slices.Contains(settingNames(tableSettings), strings.ToLower(entry.key)) {
		r.refuse(entry.line, "%s is a setting: indent it further than its table's name", entry.key)
		return t
	}
	own := r.tableChoices("table "+show(entry.key), entry.value)
	mode := modeOf(own, defaults)
	inherited := choices[Table]{}
	for _, s := range tableSettings {
		if c, given := own[s.name]; given && !c.off && !s.appliesTo(mode) {
			r.refuse(c.line, "%s needs `mode: %s`: set that, or remove it", s.name, s.modes[0])
		}
		// An entry without a mode may turn out to be a view.
		applies := s.appliesTo(mode) || (mode == "" && s.appliesTo(Snapshot))
		if c, given := defaults[s.name]; given && applies {
			inherited[s.name] = c
		}
	}
	apply(tableSettings, &t, inherited)
	t.AlwaysExcluded = t.Exclude
	all := maps.Clone(inherited)
	maps.Copy(all, own)
	apply(tableSettings, &t, all)
	t.Mode = mode
	if _, given := own["exclude"]; given {
		// Replacing the default list would export its columns unnoticed.
		t.Exclude = append(slices.Clip(t.Exclude), without(t.AlwaysExcluded, t.Exclude)...)
	}
	r.checkOptions(&t, own)
	r.checkColumns(t, all)
	return t
}

// modeOf gives a query the mode snapshot, whatever the defaults say.
func modeOf(own, defaults choices[Table]) Mode {
	var t Table
	if _, isQuery := own["query"]; isQuery {
		t.Mode = Snapshot
	} else {
		defaults["mode"].applyTo(&t)
	}
	own["mode"].applyTo(&t)
	return t.Mode
}
