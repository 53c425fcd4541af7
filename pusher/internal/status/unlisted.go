package status

import (
	"cmp"
	"slices"

	"waybill.invalid/pusher/internal/selection"
)

// namedAnywhere is named, but a name may also be that of a stored table which the config does not list.
func namedAnywhere(tables, stored []Table, names []string) ([]Table, error) {
	unlisted := slices.DeleteFunc(slices.Clone(stored), func(s Table) bool {
		return slices.ContainsFunc(tables, func(t Table) bool { return t.Target == s.Target })
	})
	var found []Table
	var inConfig []string
	for _, name := range names {
		i := findUnlisted(tables, unlisted, name)
		if i < 0 {
			inConfig = append(inConfig, name)
			continue
		}
		t := unlisted[i]
		t.Name = cmp.Or(t.Heartbeat.Name, t.Target)
		if t.Refusal != nil {
			t = t.refused(t.Name, false)
		}
		found = append(found, t)
	}
	if len(found) > 0 && len(inConfig) == 0 {
		return found, nil
	}
	chosen, err := named(tables, inConfig)
	return append(chosen, found...), err
}

// findUnlisted returns the index of the unlisted table that a name calls for, or -1.
// A target's name comes first, since a table that has a new `target:` shares its own name with the old one.
func findUnlisted(tables, unlisted []Table, name string) int {
	byTarget := slices.IndexFunc(unlisted, func(t Table) bool { return t.Target == name && !t.isForeign() })
	if byTarget >= 0 {
		return byTarget
	}
	if _, err := named(slices.Clone(tables), []string{name}); err == nil {
		return -1
	}
	calls := func(t Table) bool { return t.Target == name || selection.Calls(name, t.Heartbeat.Name) }
	own := slices.IndexFunc(unlisted, func(t Table) bool { return calls(t) && !t.isForeign() })
	if own >= 0 {
		return own
	}
	return slices.IndexFunc(unlisted, calls)
}
