package initconfig

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/credential"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
)

// columnTypesSQL reads only the catalog, so it covers the relations that the role may not read yet.
const columnTypesSQL = `SELECT c.oid, n.nspname::text, c.relname::text, a.attname::text, coalesce(nullif(t.typbasetype, 0), t.oid)
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN pg_type AS t ON t.oid = a.atttypid
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname !~ '^pg_'
ORDER BY c.oid, a.attnum`

// excludeCredentials treats the entries that are commented out as well, so that removing a # gives none away.
func excludeCredentials(ctx context.Context, db *pg.DB, tables []*table) error {
	return db.WithSnapshot(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
		if err := excludeByName(ctx, s.Reader, tables); err != nil {
			return err
		}
		return excludeDerived(ctx, s.Reader, tables)
	})
}

func excludeByName(ctx context.Context, reader *pg.Reader, tables []*table) error {
	type row struct {
		OID                      uint32
		Schema, Relation, Column string
		Type                     uint32
	}
	rows, err := pg.Collect[row](ctx, reader, columnTypesSQL)
	if err != nil {
		return fmt.Errorf("list the columns: %w", err)
	}
	oids := map[string]uint32{}
	columns := map[string][]credential.Column{}
	for _, r := range rows {
		relation := pg.Ident(r.Schema, r.Relation)
		oids[relation] = r.OID
		columns[relation] = append(columns[relation], credential.Column{Name: r.Column, Type: r.Type})
	}
	for _, t := range tables {
		t.oid = oids[pg.Name(t.listed)]
		t.credentials = credential.Find(t.Relation, columns[pg.Name(t.listed)])
		t.Exclude = slices.Clone(t.credentials)
		if len(t.credentials) > 0 {
			t.note("What looks like a credential is excluded: %s. To copy one, take it out of `exclude`.", strings.Join(t.credentials, ", "))
		}
	}
	return nil
}

// lostKey reports whether the table had a key, and has none without its credentials.
func (t *table) lostKey(sel *projection.Projection) bool {
	if len(sel.Shape.Key) > 0 {
		return false
	}
	return slices.ContainsFunc(sel.Relation.Unique, func(index []int16) bool {
		var nullable, secret bool
		for _, c := range sel.Relation.Columns {
			if slices.Contains(index, c.Number) {
				nullable = nullable || !c.NotNull
				secret = secret || slices.Contains(t.credentials, c.Name)
			}
		}
		return secret && !nullable
	})
}

// Credentials returns the columns, as schema.table.column, that are excluded from the copied tables.
func (d Draft) Credentials() []string {
	names := []string{}
	for _, t := range d.tables {
		if t.leftOut {
			continue
		}
		for _, column := range t.credentials {
			names = append(names, t.Name+"."+column)
		}
	}
	return names
}
