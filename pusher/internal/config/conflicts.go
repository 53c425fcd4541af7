package config

import (
	"slices"
	"strings"
)

// checkOptions refuses an entry's own settings that contradict its others,
// and drops the defaults that do.
func (r *reader) checkOptions(t *Table, own choices[Table]) {
	refuseIf := func(contradicts bool, name, problem string) {
		if c, given := own[name]; given && contradicts {
			r.refuse(c.line, "%s %s", name, problem)
		}
	}
	refuseIf(t.Mode == CDC, "query", "cannot be read with `mode: cdc`: use `mode: snapshot`")
	refuseIf(t.Pattern, "query", "needs a name without *: rename the entry")
	refuseIf(t.Pattern, "target", "would be shared by all that the pattern matches: give the table an entry of its own")
	if !t.History {
		refuseIf(t.Mode == Snapshot && t.HistoryRetention != 0, "history_retention", "needs `history: true`: set that, or remove it")
		t.HistoryRetention = 0
	}
	if t.InsertsOnly {
		refuseIf(t.Deletes == Apply, "deletes", "cannot be applied with `inserts_only: true`: remove one of them")
		t.Deletes = Mark
	}
}

// checkColumns refuses the use of a column that is not copied.
func (r *reader) checkColumns(t Table, given choices[Table]) {
	if t.Columns != nil && len(t.Columns) == 0 {
		r.refuse(given["columns"].line, "columns is empty: list the columns to copy, or remove it to copy all")
	}
	if len(t.ClusterBy) > maxClusterColumns {
		r.refuse(given["cluster_by"].line, "cluster_by has %d columns: BigQuery takes up to %d", len(t.ClusterBy), maxClusterColumns)
	}
	excluded := setOf(t.Exclude)
	allowed := map[string]bool{}
	computed := map[string]bool{}
	for _, name := range t.Columns {
		allowed[strings.ToLower(name)] = true
		if excluded[name] {
			r.refuse(given["columns"].line, "%s is in both columns and exclude: remove it from one", show(name))
		}
	}
	for _, column := range t.Computed {
		computed[column.Name] = true
	}
	uses := map[string][]string{"key": t.Key, "cursor": {t.Cursor}, "partition_by": {t.PartitionBy.Column}, "cluster_by": t.ClusterBy}
	for use, columns := range uses {
		for _, name := range columns {
			switch {
			case name == "" || computed[name]:
			case excluded[name]:
				r.refuse(given[use].line, "%s needs the column %s in %s: remove it from exclude", use, show(name), show(t.Name))
			case len(allowed) > 0 && !allowed[strings.ToLower(name)]:
				r.refuse(given[use].line, "%s needs the column %s in %s: add it to columns", use, show(name), show(t.Name))
			}
		}
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// without returns the names that are not among others.
func without(names, others []string) []string {
	dropped := setOf(others)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return dropped[name] })
}
