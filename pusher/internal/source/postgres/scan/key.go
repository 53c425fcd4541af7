package scan

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// keySubject names all that a proof of the key depends on.
func (t *Table) keySubject() string {
	return t.Origin.Definition + " " + t.Origin.Layout + " " + t.Relation.Files
}

// CheckKey reads the whole table to prove a key that no index proves. A repeated key would merge two rows into one.
func (t *Table) CheckKey(ctx context.Context) error { return t.checkKeyIn(ctx, t.everything()) }

// CheckShippedKeys proves the keys of the rows that are to be shipped. So that a load of many
// batches does not read the whole table for each, it builds on the last check, and returns the one to build on next.
func (t *Table) CheckShippedKeys(ctx context.Context, shipments []source.Shipment, last source.KeyProof) (source.KeyProof, error) {
	if t.KeyProven || len(t.Shape.Key) == 0 || len(shipments) == 0 {
		return last, nil
	}
	var windows batch.Windows
	for _, s := range shipments {
		windows = append(windows, wantedWindow(s))
	}
	if !t.Shape.Movable() {
		// Rows with one key lie in one window.
		return last, t.checkKeyIn(ctx, windows)
	}
	if last.Of == t.keySubject() && t.Steady() {
		newer, err := collectAll[struct{}](ctx, t, pass{windows: windows}, func(r *pg.Reader, p pass) string {
			return "SELECT " + t.from(p) + " AND " + t.rowWrittenSince(r, last.At.Xmin) + " LIMIT 1"
		})
		if err != nil || len(newer) == 0 {
			return last, err
		}
	}
	if err := t.CheckKey(ctx); err != nil {
		return last, err
	}
	return source.KeyProof{At: t.Checkpoint(), Of: t.keySubject()}, nil
}

func (t *Table) checkKeyIn(ctx context.Context, windows batch.Windows) error {
	if t.KeyProven || len(t.Shape.Key) == 0 {
		return nil
	}
	if t.Slices != nil {
		// A key can repeat across slices, so this is one query.
		if err := pg.Afford(t.Listed.LockDemand, t.Listed.Locks); err != nil {
			return fmt.Errorf("no index proves the key, and %w", err)
		}
	}
	var values, groups []string
	for _, name := range t.Shape.Key {
		f := t.Field(name)
		values = append(values, f.SQL)
		if f.Codec.Type == schema.String {
			groups = append(groups, "concat("+f.SQL+`) COLLATE "C"`)
		} else {
			groups = append(groups, f.SQL)
		}
	}
	hasNull := "max(num_nulls(" + strings.Join(values, ", ") + ")) > 0"
	sql := fmt.Sprintf("SELECT count(*), %s %s GROUP BY %s HAVING count(*) > 1 OR %[1]s LIMIT 1",
		hasNull, t.from(pass{windows: windows}), strings.Join(groups, ", "))
	var (
		rows int64
		null bool
	)
	err := t.Each(ctx, 1, func(ctx context.Context, r *pg.Reader, _, _ int) error {
		return r.QueryRow(ctx, sql).Scan(&rows, &null)
	})
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case err != nil:
		return fmt.Errorf("check the key: %w", err)
	default:
		return t.keyError(rows, null)
	}
}

// keyError leaves out the key's value, since errors are logged and stored.
func (t *Table) keyError(rows int64, null bool) error {
	finding := fmt.Sprintf("one value stands on %d of the rows", rows)
	switch {
	case null:
		finding = fmt.Sprintf("NULL stands on %d of the rows", rows)
	case t.Inherited():
		finding += ", as other tables inherit from this one and its indexes do not cover their rows"
	}
	cause := fmt.Errorf("key (%s) %w, but %s", strings.Join(t.Shape.Key, ", "), source.ErrBadKey, finding)
	return problem.Wrap(cause, "choose another `key:`, or `key: []` for none, or correct the rows")
}
