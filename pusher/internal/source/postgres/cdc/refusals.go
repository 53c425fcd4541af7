package cdc

import (
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source/postgres/projection"
)

// runSetup is the fix for a table, or a database, for which `cdc setup` has work to do.
const runSetup = "run `waybill cdc setup`"

var errShadowed = problem.New("it is a partition of a table that is captured too, under whose name its changes come",
	"take one of them out of the config")

// guardedColumns returns the columns that fail every UPDATE and DELETE of a published table if they are in its replica identity.
func (f Facts) guardedColumns(p *projection.Projection) []string {
	var names []string
	for _, c := range p.Relation.Columns {
		if c.Generated && f.GuardsGenerated {
			names = append(names, c.Name)
		}
	}
	return names
}

// whyNotFull returns why REPLICA IDENTITY FULL would fail the application's writes, or "".
func (f Facts) whyNotFull(p *projection.Projection) string {
	if f.ColumnList != "" {
		return fmt.Sprintf("publication %q has a column list for it", f.ColumnList)
	}
	guarded := f.guardedColumns(p)
	if len(guarded) > 0 {
		return fmt.Sprintf("column %q is generated", guarded[0])
	}
	return ""
}

// refusal returns why the table must not, or cannot, be captured as it is.
func (f Facts) refusal(p *projection.Projection) error {
	if f.Unpublishable != "" {
		return problem.New(f.Unpublishable+" is unlogged, foreign or inherited from, so its changes cannot all be captured",
			"use `mode: incremental`")
	}
	for _, field := range p.Fields {
		if field.Source.Generated {
			return problem.New(fmt.Sprintf("column %q is generated, and replication leaves it out", field.Source.Name),
				"list it under `exclude:`, and its expression under `computed:`")
		}
	}
	if p.InsertsOnly {
		return nil
	}
	return f.identityRefusal(p)
}

// identityRefusal returns why the table's updates and deletes must not be published.
func (f Facts) identityRefusal(p *projection.Projection) error {
	const writesWouldFail = "the application's own UPDATE and DELETE would fail"
	partitioned := p.Listed.Kind == catalog.Partitioned
	someFull := len(f.Partial) < len(f.Heaps)
	for _, name := range f.guardedColumns(p) {
		if someFull || slices.Contains(f.SomeIdentifying, name) || (partitioned && slices.Contains(f.Primary, name)) {
			return problem.New(
				fmt.Sprintf("column %q is generated, so with it in the replica identity %s", name, writesWouldFail),
				"keep the identity to a plain key and do without `where` and `changelog`, or use `mode: incremental`")
		}
	}
	if partitioned && len(f.Primary) == 0 {
		return problem.New(
			"the table is partitioned and has no primary key, or a deferrable one, so "+writesWouldFail+" on each new partition",
			"add a primary key, set `inserts_only: true`, or use `mode: incremental`")
	}
	if len(f.Partial) == 0 {
		return nil
	}
	fix := fmt.Sprintf("run ALTER TABLE %s REPLICA IDENTITY FULL, or set `inserts_only: true`", f.Partial[0])
	if f.whyNotFull(p) != "" {
		fix = "give it a replica identity that is the key to be copied, or else `inserts_only: true` or `mode: incremental`"
	}
	if len(f.Identifying) == 0 {
		return problem.New("the table has no usable replica identity, so once it is published "+writesWouldFail, fix)
	}
	if !needsOldRows(p) && !f.sendsKey(p) {
		return problem.New("the table's replica identity does not hold the key that is copied, so a delete could not name its row", fix)
	}
	return nil
}

// OldRowsError returns the error of a table that cannot go on without its old rows. Some of its tree must be Partial.
func (f Facts) OldRowsError(p *projection.Projection) error {
	reason := f.whyNotFull(p)
	if reason != "" {
		return problem.New(
			"`where`, `changelog` and a computed key need the old row, and "+reason+
				", so sending that would make the application's own UPDATE and DELETE fail",
			"use none of those settings, or `mode: incremental`")
	}
	return problem.New("`where`, `changelog` and a computed key need REPLICA IDENTITY FULL on "+f.Partial[0], runSetup)
}

// Check returns why the table cannot be followed now. A partition that lacks FULL, as each new one does, is no reason.
func (f Facts) Check(p *projection.Projection) error {
	if err := f.refusal(p); err != nil {
		return err
	}
	switch {
	case f.Shadowed:
		return errShadowed
	case f.Publication == "":
		return problem.New("the table is not in its publication (it is new to the config, or was swapped or taken out)",
			runSetup+", and the next push copies it afresh")
	case needsOldRows(p) && !f.Full:
		return f.OldRowsError(p)
	default:
		return nil
	}
}
