package cli

import (
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
)

// isPattern reports whether a name on the command line stands for many tables, rather than for one with a * in its name.
func isPattern(entries []selection.Entry, name string) bool {
	callsOne := slices.ContainsFunc(entries, func(e selection.Entry) bool { return e.Target != "" && selection.Calls(name, e.Name) })
	return strings.Contains(name, "*") && !callsOne
}

// expandPatterns puts the names of its entries in the place of each pattern. One that matches nothing stays, to be refused.
func expandPatterns(entries []selection.Entry, names []string) []string {
	var expanded []string
	for _, name := range names {
		var matches []string
		if isPattern(entries, name) {
			matches = namesMatching(entries, config.Table{Name: name})
		}
		if len(matches) == 0 {
			matches = []string{name}
		}
		expanded = append(expanded, matches...)
	}
	return expanded
}

func namesMatching(entries []selection.Entry, pattern config.Table) []string {
	var names []string
	for _, e := range entries {
		if pattern.Matches(e.Schema, e.Relation) {
			names = append(names, e.Name)
		}
	}
	return names
}
