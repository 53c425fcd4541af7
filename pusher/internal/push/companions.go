package push

import (
	"context"
	"fmt"
	"strings"

	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/schema"
)

// A history and a changelog take their names from their table's target. Another config may have a table of such a name.

// checkHistory keeps a table out of another target's history, and a history out of another target.
func (t *table) checkHistory(ctx context.Context) error {
	base, suffixed := strings.CutSuffix(t.entry.Target, schema.HistorySuffix)
	if suffixed && schema.CheckTarget(base) == nil && t.state.Progress.Ledgered == 0 {
		other, err := state.Load(ctx, t.pusher.Bucket, base)
		if err != nil {
			return err
		}
		if hasHistory(other) {
			return clashError(t.entry.Target, "holds the history of the target "+base)
		}
	}
	if !t.entry.History || hasHistory(t.state) {
		return nil
	}
	other, err := state.Load(ctx, t.pusher.Bucket, t.entry.Target+schema.HistorySuffix)
	if err != nil || other.Last == 0 {
		return err
	}
	return clashError(other.Target, "would hold this table's history, but is another table's target")
}

// hasHistory reports whether a target's history table is in BigQuery, or on its way.
func hasHistory(s state.State) bool {
	_, written := s.Progress.ColumnMaps[s.Target+schema.HistorySuffix]
	return written || (s.Previous != nil && s.Previous.History != nil)
}

// checkChangelog keeps a table out of a changelog's target, and a changelog out of a table's.
func checkChangelog(s state.State, forChangelog bool) error {
	base, suffixed := strings.CutSuffix(s.Target, schema.ChangelogSuffix)
	switch {
	case !suffixed || s.Previous == nil || s.Previous.Table.IsChangelog() == forChangelog:
		return nil
	case forChangelog:
		return clashError(s.Target, "would hold this table's changelog, but is another table's target")
	default:
		return clashError(s.Target, "holds the changelog of the target "+base)
	}
}

func clashError(name, use string) error {
	return fmt.Errorf("%s %s. Nothing was changed: give this table a `target:` of its own", name, use)
}
