package selection

import (
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
)

// Label holds the names by which a command line can ask for a table.
type Label struct {
	// Name is the one that commands print.
	Name string
	// Target is empty if the table has none.
	Target   string
	Relation Relation
}

// LabelOf returns the label of an entry.
func LabelOf(t config.Table) Label {
	return Label{Name: t.Name, Target: t.Target, Relation: Relation{t.Schema, t.Relation}}
}

// Labels are the tables that a command can choose from.
type Labels []Label

// LabelsOf returns the entries' labels, in order.
func LabelsOf(entries []Entry) Labels {
	labels := make(Labels, len(entries))
	for i, e := range entries {
		labels[i] = LabelOf(e.Table)
	}
	return labels
}

// IsPattern reports whether a name stands for many tables, rather than for one with a * in its name.
func (labels Labels) IsPattern(typed string) bool {
	namesOne := slices.ContainsFunc(labels, func(l Label) bool { return l.Target != "" && Calls(typed, l.Name) })
	return strings.Contains(typed, "*") && !namesOne
}

// Find returns the indexes of the tables that a name on a command line stands for.
// It is a pattern as in the config, a table's name with or without the default schema, or a target.
func (labels Labels) Find(typed string) []int {
	if typed == "" {
		return nil
	}
	if labels.IsPattern(typed) {
		found := labels.matching(config.Table{Name: typed})
		if len(found) > 0 {
			return found
		}
	}
	// Two tables may differ only in letter case, so the closest reading wins.
	readings := []func(Label) bool{
		func(l Label) bool { return typed == l.Name || typed == l.Target },
		func(l Label) bool { return Calls(typed, l.Name) || strings.EqualFold(typed, l.Target) },
		func(l Label) bool { return Calls(l.Name, typed) },
	}
	for _, reading := range readings {
		i := slices.IndexFunc(labels, reading)
		if i >= 0 {
			return []int{i}
		}
	}
	return nil
}

func (labels Labels) matching(pattern config.Table) []int {
	var found []int
	for i, l := range labels {
		if l.Relation.Name != "" && pattern.Matches(l.Relation.Schema, l.Relation.Name) {
			found = append(found, i)
		}
	}
	return found
}

// Named returns the entries that the names on a command line stand for, or all if there are none.
func Named(entries []Entry, names []string) ([]Entry, error) {
	if len(names) == 0 {
		return entries, nil
	}
	labels := LabelsOf(entries)
	var chosen []int
	for _, name := range names {
		found := labels.Find(name)
		if len(found) == 0 && strings.Contains(name, "*") {
			return nil, problem.New(fmt.Sprintf("%q matches no table of the config", name), "correct the pattern")
		}
		if len(found) == 0 {
			return nil, problem.New(fmt.Sprintf("%q is not a table of the config", name), "correct the name, or add it under `tables:`")
		}
		chosen = append(chosen, found...)
	}
	slices.Sort(chosen)
	var named []Entry
	for _, i := range slices.Compact(chosen) {
		named = append(named, entries[i])
	}
	return named, nil
}

// Calls reports whether what a person typed names the relation schema.name.
func Calls(typed, relation string) bool {
	typed = strings.ReplaceAll(typed, `"`, "")
	return strings.EqualFold(typed, relation) || strings.EqualFold(config.DefaultSchema+"."+typed, relation)
}
