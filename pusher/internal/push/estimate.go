package push

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/pusher/internal/source/postgres/trial"
	"waybill.invalid/shared/batch"
)

const (
	// DollarsPerTiB is BigQuery's on-demand list price in the US.
	DollarsPerTiB = 6.25
	// leastBilled is what BigQuery bills for each table that a statement names.
	leastBilled = 10 << 20
	// ownBytes is the size of the columns that Waybill adds to a row.
	ownBytes = 32
)

// Dollars prices bytes billed.
func Dollars(billed int64) float64 { return float64(billed) / (1 << 40) * DollarsPerTiB }

// estimate records what a dry run would ship: m, with the given number of rows.
func (j *job) estimate(ctx context.Context, table *scan.Table, m batch.Manifest, rows int64) error {
	shipped := m.Windows.Shipped()
	spans, among := shipped.Spans(), shipped.Rows()
	if among == 0 {
		spans, among = batch.Everything(m.Table), m.Windows.Rows()
	}
	size, err := trial.Encode(ctx, table, spans, among)
	if err != nil {
		return err
	}
	share, err := j.shareReached(ctx, table, m)
	if err != nil {
		return err
	}
	w := work{
		size: size, rows: float64(rows), reached: max(float64(shipped.Rows()), share*float64(m.Windows.Rows())),
		batches:  float64(max(1, min(int64(len(shipped)), (rows+j.Config.BatchRows-1)/j.Config.BatchRows))),
		onlyAdds: mergeOnlyInserts(m, j.state.Progress.Marked > 0 || len(j.backlog.MayHaveDeletes) > 0),
		pruned:   m.Table.Cursor != "" && table.PartitionColumn() == m.Table.Cursor,
	}
	if j.state.Previous == nil {
		w.arriving = w.rows
	}
	r := &j.result
	r.Outcome, r.Batches, r.Windows, r.Rows = Planned, int(w.batches), len(shipped), rows
	r.Bytes, r.Unfit, r.Billed = int64(size.Gzip*w.rows), int64(size.Unfit*w.rows), int64(w.billed())
	return nil
}

// mergeOnlyInserts reports whether the function can apply m without reading the stored rows.
// hasMarks says that the final table has marked rows, or will once the waiting batches are applied.
func mergeOnlyInserts(m batch.Manifest, hasMarks bool) bool {
	// A new row is compared with the marked ones, since it may be one of them that has returned.
	mayReturn := m.Deletes == batch.Mark && (hasMarks || m.AcceptTable)
	if mayReturn || len(m.ExtraScanSpans) > 0 || m.Repair || m.Refills {
		return false
	}
	if m.Changes != nil {
		// Beside changes, a window is sent only to be counted.
		return m.Changes.OnlyAdds && len(m.Changes.Truncations) == 0
	}
	return !slices.ContainsFunc(m.Windows.Shipped(), func(w batch.Window) bool { return w.Content != batch.AddedRows })
}

// shareReached returns the share of the table's rows that lie in the partitions which a batch reads.
func (j *job) shareReached(ctx context.Context, table *scan.Table, m batch.Manifest) (float64, error) {
	if j.state.Previous == nil {
		return 0, nil
	}
	partition := j.state.Previous.Table.Partition
	if partition == nil || partition.Column != m.Table.Cursor {
		return 1, nil
	}
	sample, err := table.Sample(ctx, m.Table.Cursor)
	if err != nil {
		return 0, err
	}
	spans, width, reached := slices.Concat(m.Written(), m.ExtraScanSpans), partition.Width(m.Table.Axis()), 0
	for _, position := range sample.Quantiles {
		start := position - position%width
		if slices.ContainsFunc(spans, batch.Span{From: start, To: start + width}.Overlaps) {
			reached++
		}
	}
	return float64(reached) / float64(max(1, len(sample.Quantiles))), nil
}

// work is what the function would have to do for a table.
type work struct {
	size          trial.RowSize
	rows, batches float64
	// reached counts the rows in the partitions that are read, and arriving those of them that a first load brings.
	reached, arriving float64
	// pruned says that each batch reads only its own partitions.
	onlyAdds, pruned bool
}

// billed follows the function's statements, for a batch of average size.
func (w work) billed() float64 {
	rows, reached := w.rows/w.batches, w.reached/w.batches
	if !w.pruned {
		reached = w.reached - w.arriving*(w.batches-1)/(2*w.batches)
	}
	stored := w.size.Typed + ownBytes
	staging, staged, final, keys := rows*w.size.Text, rows*stored, reached*stored, reached*(w.size.Key+ownBytes/2)
	statements := [][]float64{
		{staging},       // the checksum
		{0, 0},          // the predecessor
		{staging},       // the casts
		{staged, 0},     // the merge
		{staged, final}, // the check of values
		{keys},          // the check of windows
		{0},             // reading the ledger back
	}
	if !w.onlyAdds {
		before := max(0, reached-w.arriving/w.batches) * stored
		// Planning reads the stored rows, the merge rewrites their partitions, and three statements read the plan.
		statements[3][1] = before
		statements = append(statements, []float64{staged, before}, []float64{0, 0, 0})
	}
	var total float64
	for _, bytes := range slices.Concat(statements...) {
		total += max(leastBilled, bytes)
	}
	return total * w.batches
}
