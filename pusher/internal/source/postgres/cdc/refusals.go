package cdc

import (
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/source/postgres/projection"
)

// ErrNotSetUp is a table, or a database, for which `cdc setup` has work to do.
var ErrNotSetUp = errors.New("run `waybill cdc setup`")

var errShadowed = errors.New("it is a partition of a table that is captured too, under whose name its changes come: take one of them out of the config")

// guardedColumns returns the columns that fail every UPDATE and DELETE of a published table if they are in its replica identity.
func (f Facts) guardedColumns(sel *projection.Projection) []string {
	var names []string
	for _, c := range sel.Relation.Columns {
		if c.Generated && f.GuardsGenerated {
			names = append(names, c.Name)
		}
	}
	return names
}

// againstFull returns why REPLICA IDENTITY FULL would fail the application's writes, or "".
func (f Facts) againstFull(sel *projection.Projection) string {
	if f.ColumnList != "" {
		return fmt.Sprintf("publication %q has a column list for it", f.ColumnList)
	}
	if guarded := f.guardedColumns(sel); len(guarded) > 0 {
		return fmt.Sprintf("column %q is generated", guarded[0])
	}
	return ""
}

// refusal returns why the table must not, or cannot, be captured as it is.
func (f Facts) refusal(sel *projection.Projection) error {
	if f.Unfit != "" {
		return fmt.Errorf("%s is unlogged, foreign or inherited from, so its changes cannot all be captured: use `mode: incremental`", f.Unfit)
	}
	for _, field := range sel.Fields {
		if field.Source.Generated {
			return fmt.Errorf("column %q is generated, and replication leaves it out: list it under `exclude:`, and its expression under `computed:`", field.Source.Name)
		}
	}
	if sel.InsertsOnly {
		return nil
	}
	return f.identityRefusal(sel)
}

// identityRefusal returns why the table's updates and deletes must not be published.
func (f Facts) identityRefusal(sel *projection.Projection) error {
	partitioned := sel.Listed.Kind == catalog.Partitioned
	someFull := len(f.Partial) < len(f.Heaps)
	for _, name := range f.guardedColumns(sel) {
		if someFull || slices.Contains(f.SomeIdentifying, name) || (partitioned && slices.Contains(f.Primary, name)) {
			return fmt.Errorf("column %q is generated, so with it in the replica identity the application's own UPDATE and DELETE would fail: "+
				"keep the identity to a plain key and do without `where` and `changelog`, or use `mode: incremental`", name)
		}
	}
	if partitioned && len(f.Primary) == 0 {
		return errors.New("the table is partitioned and has no primary key, or a deferrable one, so the application's own UPDATE and DELETE would fail " +
			"on each new partition: add a primary key, set `inserts_only: true`, or use `mode: incremental`")
	}
	if len(f.Partial) == 0 {
		return nil
	}
	fix := fmt.Sprintf("run ALTER TABLE %s REPLICA IDENTITY FULL, or set `inserts_only: true`", f.Partial[0])
	if f.againstFull(sel) != "" {
		fix = "give it a replica identity that is the key to be copied, or else `inserts_only: true` or `mode: incremental`"
	}
	if len(f.Identifying) == 0 {
		return fmt.Errorf("the table has no usable replica identity, so once it is published the application's own UPDATE and DELETE would fail: %s", fix)
	}
	if !needsOldRows(sel) && !f.sendsKey(sel) {
		return fmt.Errorf("the table's replica identity does not hold the key that is copied, so a delete could not name its row: %s", fix)
	}
	return nil
}

// WantOfFull returns the error of a table that cannot go on without its old rows. Some of its tree must be Partial.
func (f Facts) WantOfFull(sel *projection.Projection) error {
	if reason := f.againstFull(sel); reason != "" {
		return fmt.Errorf("`where`, `changelog` and a computed key need the old row, and %s, so sending that would make "+
			"the application's own UPDATE and DELETE fail: use none of those settings, or `mode: incremental`", reason)
	}
	return fmt.Errorf("`where`, `changelog` and a computed key need REPLICA IDENTITY FULL on %s: %w", f.Partial[0], ErrNotSetUp)
}

// Check returns why the table cannot be followed now. A partition that lacks FULL, as each new one does, is no reason.
func (f Facts) Check(sel *projection.Projection) error {
	switch err := f.refusal(sel); {
	case err != nil:
		return err
	case f.Shadowed:
		return errShadowed
	case f.Publication == "":
		return fmt.Errorf("the table is not in its publication (it is new to the config, or was swapped or taken out): %w, and the next push copies it afresh", ErrNotSetUp)
	case needsOldRows(sel) && !f.Full:
		return f.WantOfFull(sel)
	default:
		return nil
	}
}
