package push

import (
	"context"
	"fmt"

	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// takeSnapshot ships a whole relation as one window. Its rows have no versions
// to stamp, so a first reading, which is not uploaded, tells whether any differ.
func (j *job) takeSnapshot(ctx context.Context, table *scan.Table, t *taken) error {
	m, previous := t.manifest, j.state.Previous
	if j.asked.From != "" || j.asked.To != "" {
		return fmt.Errorf("%w: a snapshot has no cursor for --from and --to", ErrUsage)
	}
	m.Repair = j.replace(m) || m.AcceptTable
	m.LayoutChanged = previous != nil && previous.Origin.Layout != m.Origin.Layout
	window := batch.Window{Span: batch.Everything(m.Table)[0], Checked: t.at.UnixMicro()}

	if !j.newsIn(*m) || j.DryRun {
		totals, err := export.Run(ctx, table, table.Whole(), &export.Parts{Ref: t.parts.Ref, Throttles: j.throttles})
		if err != nil {
			return err
		}
		if !j.newsIn(*m) && totals.Checksum == previous.Origin.Checksum && totals.Rows == previous.SourceRows {
			t.manifest, t.windows = nil, batch.Windows{window}
			return nil
		}
		if j.DryRun {
			window.Rows, window.Content = totals.Rows, batch.AllRows
			m.Windows = batch.Windows{window}
			return j.estimate(ctx, table, *m, totals.Rows)
		}
		j.Meter.Expect(m.Target, totals.Rows)
	}
	if err := table.CheckKey(ctx); err != nil {
		return err
	}
	totals, err := export.Run(ctx, table, table.Whole(), t.parts)
	if err != nil {
		return err
	}
	window.Rows, window.Content = totals.Rows, batch.AllRows
	t.windows = batch.Windows{window}
	m.Windows, m.SourceRows, m.Unfit, m.Origin.Checksum = t.windows, totals.Rows, totals.Unfit, totals.Checksum
	return nil
}
