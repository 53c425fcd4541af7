package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/selection"
)

// UnknownError is a name that stands for no table.
type UnknownError struct{ Name string }

func (u UnknownError) Error() string {
	if strings.Contains(u.Name, "*") {
		return fmt.Sprintf("%q matches no table of the config that has been pushed: run `waybill status` to see the names", u.Name)
	}
	return fmt.Sprintf("%q is not a table of the config, or its pattern has not pushed it yet: "+
		"run `waybill status` to see the names", u.Name)
}

// find returns the tables that a name on the command line stands for.
func find(tables []Table, name string) []Table {
	labels := make(selection.Labels, len(tables))
	for i, t := range tables {
		labels[i] = selection.Label{Name: t.Name, Target: t.Target, Relation: t.relation}
	}
	var found []Table
	for _, i := range labels.Find(name) {
		found = append(found, tables[i])
	}
	return found
}

// named returns the tables that the names stand for, with their changelogs, or all if there are no names.
func named(tables []Table, names []string) ([]Table, error) {
	if len(names) == 0 {
		return tables, nil
	}
	chosen := map[string]bool{}
	for _, name := range names {
		found := find(tables, name)
		if len(found) == 0 {
			return nil, UnknownError{name}
		}
		for _, t := range found {
			chosen[t.Name] = true
		}
	}
	return slices.DeleteFunc(tables, func(t Table) bool { return !chosen[t.Name] && !chosen[t.ChangelogOf] }), nil
}

// namedAnywhere is like named, but a name may also be that of a stored table which the config does not list.
func namedAnywhere(tables, stored []Table, names []string) ([]Table, error) {
	unlisted := unlistedRows(tables, stored)
	var found []Table
	var inConfig []string
	for _, name := range names {
		rows := findUnlisted(tables, unlisted, name)
		if len(rows) == 0 {
			inConfig = append(inConfig, name)
		}
		for _, t := range rows {
			if t.Refusal != nil {
				t.Heartbeat.Paused = false
				t = t.refusedWith(t.Refusal)
			}
			found = append(found, t)
		}
	}
	if len(found) > 0 && len(inConfig) == 0 {
		return found, nil
	}
	chosen, err := named(tables, inConfig)
	return append(chosen, found...), err
}

// unlistedRows returns the stored tables that are not among the config's, under their heartbeats' names.
func unlistedRows(tables, stored []Table) []Table {
	var unlisted []Table
	for _, s := range stored {
		if !slices.ContainsFunc(tables, func(t Table) bool { return t.Target == s.Target }) {
			s.Name = cmp.Or(s.Heartbeat.Name, s.Target)
			s.relation = selection.Relation{Schema: s.Heartbeat.Schema, Name: s.Heartbeat.Relation}
			unlisted = append(unlisted, s)
		}
	}
	return unlisted
}

// findUnlisted returns the unlisted tables that a name stands for, unless it stands for some of the config's.
func findUnlisted(tables, unlisted []Table, name string) []Table {
	own := slices.DeleteFunc(slices.Clone(unlisted), Table.isForeign)
	// A target comes first, since a table that has a new `target:` shares its name with the old one.
	i := slices.IndexFunc(own, func(t Table) bool { return t.Target == name })
	if i >= 0 {
		return own[i : i+1]
	}
	if len(find(tables, name)) > 0 {
		return nil
	}
	found := find(own, name)
	if len(found) > 0 {
		return found
	}
	return find(unlisted, name)
}
