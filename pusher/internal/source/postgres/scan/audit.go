package scan

import (
	"context"
	"fmt"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Versioned returns the queries that export every row of the windows with its xmin, whatever the table's mode.
func (t *Table) Versioned(windows batch.Windows) []Piece {
	columns := t.values("xmin")
	var pieces []Piece
	for _, p := range t.passes(windows) {
		pieces = append(pieces, Piece{Op: record.Put, SQL: func(*pg.Reader) string { return "SELECT " + columns + " " + t.from(p) }})
	}
	return pieces
}

// FiltersOut reports whether `where:` keeps any row in spans from being copied.
func (t *Table) FiltersOut(ctx context.Context, spans []batch.Span) (bool, error) {
	if t.Where == "" {
		return false, nil
	}
	found, err := collectAll[struct{}](ctx, t, pass{only: t.Within(spans)}, func(_ *pg.Reader, p pass) string {
		return "SELECT FROM " + t.From + " WHERE " + t.Filter + " IS NOT TRUE AND " + p.only + " LIMIT 1"
	})
	if err != nil {
		return false, fmt.Errorf("look for rows outside `where:`: %w", err)
	}
	return len(found) > 0, nil
}
