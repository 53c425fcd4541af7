package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// pass is one read of some windows. Only, if set, is a further condition, such as on the rows' pages.
type pass struct {
	windows batch.Windows
	only    string
}

func (p pass) and(condition string) pass {
	if p.only != "" {
		condition = p.only + " AND " + condition
	}
	return pass{p.windows, condition}
}

// passes shares out the reading of windows.
func (t *Table) passes(windows batch.Windows) []pass {
	// An index, if there is one, does better than a range of pages for a few windows.
	const few = 3
	indexed := t.Shape.Cursor != "" && t.Field(t.Shape.Cursor).Source.Indexed
	switch {
	case len(windows) == 0:
		return nil
	case t.Slices != nil:
		return t.sliced(pass{windows: windows})
	case t.Clustered() && t.Relation.Pages >= smallHeap:
		passes := make([]pass, len(windows))
		for i := range windows {
			passes[i].windows = windows[i : i+1]
		}
		return passes
	case indexed && len(windows) <= few:
		return []pass{{windows: windows}}
	default:
		return t.byPages(windows)
	}
}

func (t *Table) byPages(windows batch.Windows) []pass {
	readers := int64(t.Readers())
	passes := make([]pass, readers)
	for i := range readers {
		var pages []string
		if i > 0 {
			pages = append(pages, fmt.Sprintf("ctid >= '(%d,0)'", t.Relation.LongestHeap*i/readers))
		}
		if i < readers-1 {
			pages = append(pages, fmt.Sprintf("ctid < '(%d,0)'", t.Relation.LongestHeap*(i+1)/readers))
		}
		passes[i] = pass{windows, strings.Join(pages, " AND ")}
	}
	return passes
}

// sliced repeats a pass for each of the table's slices, if it has any.
func (t *Table) sliced(p pass) []pass {
	if t.Slices == nil {
		return []pass{p}
	}
	passes := make([]pass, len(t.Slices))
	for i, slice := range t.Slices {
		passes[i] = p.and(slice)
	}
	return passes
}

// from returns the FROM and WHERE clauses of a pass.
func (t *Table) from(p pass) string {
	sql := "FROM " + t.From + " WHERE " + t.Filter + " AND " + t.Within(p.windows.Spans())
	if p.only != "" {
		sql += " AND " + p.only
	}
	return sql
}

// everything returns windows that cover the table.
func (t *Table) everything() batch.Windows { return windowsOver(batch.Everything(t.Shape)) }

func windowsOver(spans []batch.Span) batch.Windows {
	windows := make(batch.Windows, len(spans))
	for i, span := range spans {
		windows[i].Span = span
	}
	return windows
}

// Each runs tasks 0 to n-1 on the table's readers. A task is told its reader's number, below Readers.
func (t *Table) Each(ctx context.Context, n int, task func(ctx context.Context, r *pg.Reader, reader, i int) error) error {
	return t.Snapshot.Each(ctx, t.Readers(), n, func(ctx context.Context, r *pg.Reader, reader, i int) error {
		if t.Slices == nil {
			return task(ctx, r, reader, i)
		}
		return r.Briefly(ctx, func() error {
			if err := task(ctx, r, reader, i); err != nil {
				return err
			}
			return t.checkUnaltered(ctx, r)
		})
	})
}

// collect runs a query for each pass, and returns the rows of each.
func collect[T any](ctx context.Context, t *Table, passes []pass, sql func(*pg.Reader, pass) string) ([][]T, error) {
	found := make([][]T, len(passes))
	err := t.Each(ctx, len(passes), func(ctx context.Context, r *pg.Reader, _, i int) (err error) {
		found[i], err = pg.Collect[T](ctx, r, sql(r, passes[i]))
		return err
	})
	return found, err
}

// collectAll runs one query, on each slice if the table has any, and returns all the rows.
func collectAll[T any](ctx context.Context, t *Table, p pass, sql func(*pg.Reader, pass) string) ([]T, error) {
	found, err := collect[T](ctx, t, t.sliced(p), sql)
	return slices.Concat(found...), err
}

// CheckUnaltered fails if something that was read beside the table has changed since the snapshot.
// Only the table itself can be locked before the snapshot is taken.
func (t *Table) CheckUnaltered(ctx context.Context) error {
	return t.checkUnaltered(ctx, t.Snapshot.Reader)
}

func (t *Table) checkUnaltered(ctx context.Context, r *pg.Reader) error {
	if t.Listed != nil && t.Listed.Kind.Versioned() && t.Steady() {
		return nil
	}
	return r.CheckUnaltered(ctx, t.Snapshot)
}
