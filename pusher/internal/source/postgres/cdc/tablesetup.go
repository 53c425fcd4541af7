package cdc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
)

// tableSetup is one table's share of a Setup.
type tableSetup struct {
	names Names
	entry selection.Entry
	// all holds every captured entry.
	all []selection.Entry

	statements []Statement
	err        error
}

// plan works the statements out anew.
func (t *tableSetup) plan(ctx context.Context, snapshot *pg.Snapshot) error {
	e := t.entry
	if e.Err != nil {
		return e.Err
	}
	facts, err := Describe(ctx, snapshot.Reader, t.names, e)
	if err != nil {
		return err
	}
	var p *projection.Projection
	err = snapshot.Try(ctx, func() (err error) {
		p, err = projection.Select(ctx, snapshot, e, nil)
		return err
	})
	if err != nil && facts.Publication != "" && !errors.Is(err, source.ErrLocked) {
		// The config may call a column by a former name, which only the bucket knows. A push judges that.
		return nil
	}
	if err != nil {
		return err
	}
	if err := facts.refusal(p); err != nil {
		return err
	}
	isAncestor := func(other selection.Entry) bool { return slices.Contains(facts.Ancestors, other.Name) }
	if slices.ContainsFunc(t.all, isAncestor) {
		return errShadowed
	}
	t.statements, err = facts.identityStatements(p)
	if err != nil {
		return err
	}
	var member bool
	err = snapshot.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_publication AS p JOIN pg_publication_rel AS r ON r.prpubid = p.oid
WHERE p.pubname = $1::name AND r.prrelid = $2::oid AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL)`,
		t.names.Of(e), p.Relation.OID).Scan(&member)
	if !member {
		sql := fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE ONLY %s", t.names.Of(e), pg.Name(*e.Listed))
		t.statements = append(t.statements, Statement{SQL: sql})
	}
	return err
}

// identityStatements sets REPLICA IDENTITY FULL only for settings that need it, since it puts every old row in the WAL.
func (f Facts) identityStatements(p *projection.Projection) ([]Statement, error) {
	if !needsOldRows(p) || len(f.Partial) == 0 {
		return nil, nil
	}
	if f.whyNotFull(p) != "" {
		return nil, f.OldRowsError(p)
	}
	var statements []Statement
	for _, table := range f.Partial {
		sql := "ALTER TABLE ONLY " + table + " REPLICA IDENTITY FULL"
		statements = append(statements, Statement{SQL: sql, Optional: f.Full, locks: table})
	}
	return statements, nil
}
