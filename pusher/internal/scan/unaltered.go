package scan

import "context"

// CheckUnaltered fails if something that was read beside the table has changed since the snapshot.
// Only the table itself can be locked before the snapshot is taken.
func (t *Table) CheckUnaltered(ctx context.Context) error {
	if t.Listed != nil && t.Listed.Kind.Versioned() && t.SteadyFilter() && len(t.Computed) == 0 {
		return nil
	}
	return t.Snapshot.CheckUnaltered(ctx, t.Snapshot)
}
