package scan

import (
	"context"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Versioned returns the queries that export every row of the windows with its xmin, whatever the table's mode.
func (t *Table) Versioned(windows batch.Windows) []Piece {
	columns := t.values("xmin")
	var pieces []Piece
	for _, p := range t.passes(windows) {
		sql := "SELECT " + columns + " " + t.from(p)
		pieces = append(pieces, Piece{Op: record.Put, SQL: func(*pg.Reader) string { return sql }})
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

// VersionsSince returns the xmins that a row can have if it is newer than a window's stamp.
func (t *Table) VersionsSince(shipped batch.Window, now source.Delta) source.Versions {
	switch {
	case now.Change == source.Same:
		return source.Versions{}
	case now.Change == source.Added && shipped.Rows > 0:
		return t.versionsFrom(shipped.Xmax)
	case now.Change == source.Updated || now.Change == source.KeysGone || (now.CheckpointUsable && t.Where == ""):
		return t.versionsFrom(shipped.Xmin)
	default:
		return source.Versions{Count: batch.AllVersions}
	}
}

// VersionsAfter returns the xmins that a row can have if it is newer than a captured table's offset.
func (t *Table) VersionsAfter(shipped batch.Window, offset *batch.Offset) source.Versions {
	// An attached partition brings old rows.
	if offset == nil || shipped.Partitions != t.Relation.Partitions {
		return source.Versions{Count: batch.AllVersions}
	}
	return t.versionsFrom(slices.Min(append([]uint64{offset.Xmax, t.Snapshot.Xmax}, offset.Running...)))
}

func (t *Table) versionsFrom(transaction uint64) source.Versions {
	count := min(t.Snapshot.Xmax-transaction, batch.AllVersions)
	return source.Versions{First: uint32(transaction), Count: int64(count)}
}
