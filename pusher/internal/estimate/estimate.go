// Package estimate works out what a push would upload, and what BigQuery would bill for it.
package estimate

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/bill"
)

// Batch is a manifest whose rows have been counted but not read. It stands for all the batches that a push would make of it.
type Batch struct {
	Manifest batch.Manifest
	// Rows is how many it would ship, at most BatchRows at a time.
	Rows, BatchRows int64
	// Divisions is the most batches that they could be divided into, if that is more than one.
	Divisions int64
	// Previous is the table's last batch, or nil.
	Previous *batch.Manifest
	// HasMarks says that the final table has marked rows, or will once the waiting batches are applied.
	HasMarks bool
}

// Cost is an estimate.
type Cost struct {
	Batches              int
	Bytes, Unfit, Billed int64
}

// Cost samples the table's rows, and scales them up to the batch.
func (b Batch) Cost(ctx context.Context, table source.Table) (Cost, error) {
	m := b.Manifest
	shipped := m.Windows.Shipped()
	sampled := shipped
	if shipped.Rows() == 0 {
		sampled = m.Windows
	}
	size, err := MeasureRows(ctx, table, sampled.Spans(), sampled.Rows())
	if err != nil {
		return Cost{}, err
	}
	share, err := b.shareReached(ctx, table)
	if err != nil {
		return Cost{}, err
	}
	batches := max(1, min(b.Divisions, (b.Rows+b.BatchRows-1)/b.BatchRows))
	work := bill.Work{
		Row:         size.RowSize,
		Rows:        float64(b.Rows),
		Batches:     float64(batches),
		Reached:     max(float64(shipped.Rows()), share*float64(m.Windows.Rows())),
		FirstLoad:   b.Previous == nil,
		Pruned:      m.Table.Cursor != "" && table.Describe().PartitionColumn == m.Table.Cursor,
		OnlyInserts: m.OnlyInserts(b.HasMarks),
	}
	return Cost{
		Batches: int(batches),
		Bytes:   int64(size.Gzip * work.Rows),
		Unfit:   int64(size.Unfit * work.Rows),
		Billed:  work.Bytes(),
	}, nil
}

// shareReached returns the share of the table's rows that lie in the partitions which the merge reads.
func (b Batch) shareReached(ctx context.Context, table source.Table) (float64, error) {
	if b.Previous == nil {
		return 0, nil
	}
	m := b.Manifest
	partition := b.Previous.Table.Partition
	if partition == nil || partition.Column != m.Table.Cursor {
		return 1, nil
	}
	sample, err := table.Sample(ctx, m.Table.Cursor)
	if err != nil {
		return 0, err
	}
	read := slices.Concat(m.Written(), m.ExtraScanSpans)
	width := partition.Width(m.Table.Axis())
	reached := 0
	for _, position := range sample.Quantiles {
		start := position - position%width
		if (batch.Span{From: start, To: start + width}).OverlapsAny(read) {
			reached++
		}
	}
	return float64(reached) / float64(max(1, len(sample.Quantiles))), nil
}
