package loader

import (
	"context"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/sketch"
)

// readSketch finds the stored rows whose keys the sketch of the step's first batch lacks,
// and returns the bytes billed. No later batch of a step can have a sketch.
func (t *table) readSketch(ctx context.Context, m batch.Manifest, apply *bqsql.Apply) (int64, error) {
	if m.Sketch == nil {
		return 0, nil
	}
	spans := m.Windows.Where(func(w batch.Window) bool { return w.Content == batch.SketchedKeys }).Spans()
	type cell struct {
		Cell, N int64
		Total   string
	}
	cells, billed, err := t.Warehouse.Rows[cell](ctx, t.progress.Step.ID+"_sketch", apply.Sketch(spans, m.Sketch.Widths()))
	if err != nil {
		return 0, failure.FromBigQuery(err)
	}
	stored := sketch.New(m.Sketch.Capacity)
	for _, c := range cells {
		stored.AddCell(c.Cell, c.N, record.Wrap(c.Total))
	}
	hashes, ok := stored.Without(m.Sketch)
	if !ok {
		return 0, failure.New(batch.Replace, "sketch check: BigQuery's keys are not those of the last batch")
	}
	apply.NotInSketch = bqsql.NotInSketch{Batch: m.Batch, Hashes: hashes}
	return billed, nil
}
