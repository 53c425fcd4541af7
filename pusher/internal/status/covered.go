package status

import (
	"cmp"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/schema"
)

// covered returns the stored tables that the config copies, and the entries that have never been pushed.
func covered(stored []Table, configured []config.Table) []Table {
	matcher := selection.NewMatcher(configured)
	used := map[*config.Table]bool{}
	matchTarget := func(target string, t Table) selection.TargetMatch {
		match := matcher.MatchTarget(target, t.Heartbeat)
		for _, entry := range match.Used {
			used[entry] = true
		}
		return match
	}

	var tables []Table
	nameOfTarget := map[string]string{}
	for _, t := range stored {
		if base, ok := strings.CutSuffix(t.Target, schema.ChangelogSuffix); ok {
			match := matchTarget(base, t)
			if match.Entry != nil && match.Entry.Changelog {
				t.Name = cmp.Or(t.Heartbeat.Name, t.Target)
				t.ChangelogOf = cmp.Or(nameOfTarget[base], match.Label.Name)
				t.Heartbeat.Paused = match.Entry.Paused
				tables = append(tables, t)
				continue
			}
		}
		match := matchTarget(t.Target, t)
		if match.Entry != nil {
			t.Name = cmp.Or(t.Heartbeat.Name, match.Label.Name)
			t.relation = match.Label.Relation
			t.Heartbeat.Paused = match.Entry.Paused
			nameOfTarget[t.Target] = t.Name
			tables = append(tables, t)
		}
	}
	for i, entry := range configured {
		if !used[&configured[i]] && !entry.Skip {
			tables = append(tables, emptyRow(entry))
		}
	}
	sortByName(tables)
	return tables
}

// emptyRow returns the row of an entry that has nothing of its own in the bucket.
func emptyRow(entry config.Table) Table {
	t := Table{Name: entry.Name, relation: selection.LabelOf(entry).Relation}
	t.Heartbeat.Paused = entry.Paused
	return t
}

// sortByName puts a changelog after its table.
func sortByName(tables []Table) {
	slices.SortStableFunc(tables, func(a, b Table) int {
		return cmp.Or(
			cmp.Compare(cmp.Or(a.ChangelogOf, a.Name), cmp.Or(b.ChangelogOf, b.Name)),
			cmp.Compare(a.Name, b.Name),
		)
	})
}
