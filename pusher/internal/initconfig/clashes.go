package initconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/schema"
)

// numbered returns the first of name_2, name_3 and so on that is free.
func numbered(name string, free func(string) bool) string {
	for n := 2; ; n++ {
		other := fmt.Sprintf("%s_%d", name, n)
		if free(other) {
			return other
		}
	}
}

// separateTargets gives a `target` to each table whose name in BigQuery is taken.
// A name goes first to a table that is copied, and then to the one that is already so called.
func separateTargets(tables []*table) {
	usual := func(t *table) string { return selection.TargetOf(config.Table{}, t.Schema, t.Relation) }
	rank := func(t *table) int {
		switch {
		case t.leftOut:
			return 2
		case usual(t) != t.Relation:
			return 1
		default:
			return 0
		}
	}
	owners := map[string]*table{}
	for _, t := range slices.SortedStableFunc(slices.Values(tables), func(a, b *table) int { return cmp.Compare(rank(a), rank(b)) }) {
		owners[usual(t)] = cmp.Or(owners[usual(t)], t)
	}
	for _, t := range tables {
		owner := owners[usual(t)]
		if owner != t {
			t.Target = numbered(usual(t), func(name string) bool { return owners[name] == nil })
			owners[t.Target] = t
			t.note("%s already lands as %s, so this one has a target of its own.", owner.Name, usual(t))
		}
	}
}

func folded(column string) string { return strings.ToLower(schema.ColumnName(column)) }

// separateColumns ships under another name each column that BigQuery could not tell from an earlier one.
func (t *table) separateColumns(ctx context.Context, s *pg.Snapshot) error {
	taken := map[string]bool{}
	for _, name := range t.listed.Columns {
		taken[folded(name)] = true
	}
	if len(taken) == len(t.listed.Columns) {
		return nil
	}
	relation, err := s.Describe(ctx, t.listed)
	if err != nil {
		return err
	}
	// The config cannot exclude a name with spaces at its ends, and a key that is renamed is no longer proven.
	rank := func(c pg.Column) int {
		switch {
		case strings.TrimSpace(c.Name) != c.Name:
			return 0
		case len(relation.Unique) > 0 && slices.Contains(relation.Unique[0], c.Number):
			return 1
		default:
			return 2
		}
	}
	owners := map[string]string{}
	for _, c := range slices.SortedStableFunc(slices.Values(relation.Columns), func(a, b pg.Column) int { return cmp.Compare(rank(a), rank(b)) }) {
		// A second name would get a credential past its exclusion.
		if slices.Contains(t.credentials, c.Name) {
			continue
		}
		owner, clashes := owners[folded(c.Name)]
		if !clashes {
			owners[folded(c.Name)] = c.Name
			continue
		}
		if rank(c) == 0 {
			return problem.New(fmt.Sprintf("columns %q and %q would land under one name", owner, c.Name),
				"rename one, or copy the table with a `query`")
		}
		name := numbered(schema.ColumnName(c.Name), func(name string) bool { return !taken[folded(name)] })
		taken[folded(name)] = true
		t.Exclude = append(t.Exclude, c.Name)
		t.Computed = append(t.Computed, config.Computed{Name: name, SQL: pg.Ident(c.Name)})
		t.note("BigQuery cannot tell column %q from %q, so it lands as %s.", c.Name, owner, name)
	}
	return nil
}
