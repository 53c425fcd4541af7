package initconfig

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/lineage"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// derivation is a column, with the other columns that its values may come from.
type derivation struct {
	table  *table
	column string
	from   []origin
}

// origin is a column of a table of the draft.
type origin struct {
	table  *table
	column string
}

// excludeDerived excludes each column that comes from a credential, since a push would hold its table.
func excludeDerived(ctx context.Context, reader *pg.Reader, tables []*table) error {
	if !slices.ContainsFunc(tables, func(t *table) bool { return len(t.credentials) > 0 }) {
		return nil
	}
	derivations, err := traceColumns(ctx, reader, tables)
	if err != nil {
		return err
	}
	// What is excluded here is followed in its turn.
	var secrets []origin
	for _, t := range tables {
		for _, column := range t.credentials {
			secrets = append(secrets, origin{t, column})
		}
	}
	for len(secrets) > 0 {
		var next []origin
		for _, d := range derivations {
			if d.excludeIfDerived() {
				next = append(next, origin{d.table, d.column})
			}
		}
		for _, secret := range secrets {
			next = append(next, secret.excludeFromCopies(tables)...)
		}
		secrets = next
	}
	return nil
}

func traceColumns(ctx context.Context, reader *pg.Reader, tables []*table) ([]derivation, error) {
	byOID := map[uint32]*table{}
	for _, t := range tables {
		byOID[t.oid] = t
	}
	tracer := lineage.New(reader)
	var derivations []derivation
	for _, t := range tables {
		family, err := tracer.Family(ctx, t.oid)
		if err != nil {
			return nil, err
		}
		if len(family) == 0 {
			continue
		}
		for i, column := range family[0].Columns {
			origins, err := tracer.Trace(ctx, pg.Place{Relation: t.oid, Number: int16(i + 1)})
			if err != nil {
				return nil, err
			}
			d := derivation{table: t, column: column}
			for _, c := range origins.Columns {
				owner, listed := byOID[c.Relation.OID]
				if listed {
					d.from = append(d.from, origin{owner, c.Name()})
				}
			}
			derivations = append(derivations, d)
		}
	}
	return derivations, nil
}

func (d derivation) excludeIfDerived() bool {
	secrets := slices.DeleteFunc(slices.Clone(d.from), func(o origin) bool { return !slices.Contains(o.table.credentials, o.column) })
	if len(secrets) == 0 || slices.Contains(d.table.credentials, d.column) {
		return false
	}
	// A column of the same table is the plainest reason to give.
	own := slices.IndexFunc(secrets, func(o origin) bool { return o.table == d.table })
	reason := secrets[max(own, 0)]
	d.table.excludeSecret(d.column)
	d.table.note("Column %s is excluded, as it comes from %s.%s. To copy it, take it out of `exclude` and run `waybill push --confirm %s`.",
		d.column, reason.table.Name, reason.column, d.table.Name)
	return true
}

// excludeFromCopies excludes a column from the copies of its table, where the catalog shows no origin for it, and returns them.
func (o origin) excludeFromCopies(tables []*table) []origin {
	if !o.table.listed.Kind.Versioned() {
		return nil
	}
	var copies []origin
	for _, t := range tables {
		exposed := slices.Contains(t.listed.Columns, o.column) && !slices.Contains(t.credentials, o.column)
		if exposed && t.listed.Kind.Versioned() && selection.LooksLikeCopy(t.listed, o.table.listed, o.column) {
			t.excludeSecret(o.column)
			t.note("Column %s is excluded, as this looks like a copy of %s. To copy it, take it out of `exclude`.", o.column, o.table.Name)
			copies = append(copies, origin{t, o.column})
		}
	}
	return copies
}

func (t *table) excludeSecret(column string) {
	t.credentials = append(t.credentials, column)
	t.Exclude = append(t.Exclude, column)
}
