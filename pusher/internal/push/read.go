package push

import (
	"context"
	"errors"
	"slices"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/sketch"
)

// reading is what a snapshot has yielded of a table.
type reading struct {
	// idle says that there is nothing to ship.
	idle bool
	// windows are all of the table's, as they stand afterwards.
	windows batch.Windows
	// more says that another batch should follow at once, with held.
	more bool
	held []batch.Span
	// rowsLeft says that rows of the batches that this one replaces may have left the source.
	rowsLeft bool
	// rows counts those that are shipped.
	rows int64
	// divisions counts the shipped windows that could as well have gone in batches of their own.
	divisions int64

	// These are as in batch.Manifest.
	unfit           int64
	changes         *batch.Changes
	extraScanSpans  []batch.Span
	repair, refills bool
	sketch          *sketch.Sketch
	witness         *batch.Witness
	checksum        uint64
	offset          *batch.Offset
	partition       *schema.Partition
}

// readWindows plans a batch, and exports it.
func (t *table) readWindows(ctx context.Context) (reading, error) {
	i := t.work.intent
	p, err := plan.Make(ctx, t.work.source, i.request)
	if err != nil {
		return reading{}, err
	}
	idle := len(p.Shipments) == 0 && !i.hasNews()
	var totals source.Totals
	if !idle {
		totals, err = t.committer.export(ctx, t, p)
		if err != nil {
			return reading{}, err
		}
	}
	outcome := p.Outcome(totals.Deltas)
	unforced := outcome.Windows.Shipped().Where(func(w batch.Window) bool { return !w.OverlapsAny(i.request.Forced) })
	return reading{
		idle:           idle,
		windows:        outcome.Windows,
		more:           p.More,
		held:           p.Held,
		rowsLeft:       !outcome.ForcedIntact,
		rows:           totals.Rows,
		divisions:      int64(len(unforced)),
		unfit:          totals.Unfit,
		extraScanSpans: outcome.ExtraScanSpans,
		repair:         outcome.Repair,
		refills:        slices.ContainsFunc(p.Shipments, func(s source.Shipment) bool { return s.Refilled && s.Rows > 0 }),
		sketch:         p.Sketch,
		witness:        totals.Witness,
	}, nil
}

// readWhole ships a relation as one window. Its rows have no versions to
// stamp, so a first reading, which is not uploaded, tells whether any differ.
func (t *table) readWhole(ctx context.Context) (reading, error) {
	i := t.work.intent
	window := batch.Window{Span: batch.Everything(i.shape)[0], Checked: t.work.description.Moment.Taken.UnixMicro()}
	var probed *source.Totals
	if !i.hasNews() {
		totals, err := t.probe(ctx)
		if err != nil {
			return reading{}, err
		}
		previous := t.state.Previous
		if totals.Checksum == previous.Origin.Checksum && totals.Rows == previous.SourceRows {
			return reading{idle: true, windows: batch.Windows{window}}, nil
		}
		probed = &totals
	}
	totals, err := t.committer.exportWhole(ctx, t, probed)
	if err != nil {
		return reading{}, err
	}
	window.Rows = totals.Rows
	window.Content = batch.AllRows
	return reading{
		windows:  batch.Windows{window},
		rows:     totals.Rows,
		unfit:    totals.Unfit,
		checksum: totals.Checksum,
		repair:   i.replaces() || i.acceptTable,
	}, nil
}

// probe reads every row, and keeps only the totals.
func (t *table) probe(ctx context.Context) (source.Totals, error) {
	return t.work.source.ReadAll(ctx, &part.Set{Ref: t.nextRef(), Throttles: t.pusher.Throttles})
}

// allowForLag keeps the stamps from vouching for a commit that a standby has yet to replay.
func (r *reading) allowForLag(now source.Moment, beat batch.Heartbeat) {
	if now.Behind == nil {
		return
	}
	known := max(0, now.Behind.UnixMicro(), beat.Through.UnixMicro())
	for n, w := range r.windows {
		r.windows[n].Checked = min(w.Checked, known)
	}
}

// finalize makes a reading ready to commit, while its snapshot is still open.
func (t *table) finalize(ctx context.Context, r reading) error {
	w := &t.work
	if err := w.source.CheckUnaltered(ctx); err != nil {
		return err
	}
	if r.idle {
		t.ready(r)
		return nil
	}
	var err error
	r.partition, err = t.partition(ctx)
	if err != nil {
		return err
	}
	m := t.manifestOf(r)
	if err := errors.Join(m.Validate(), m.CheckCounts()); err != nil {
		return err
	}
	if err := t.committer.prepare(ctx, t, m, r); err != nil {
		return err
	}
	t.ready(r)
	w.manifest = &m
	return nil
}

// ready passes a reading on to the commit.
func (t *table) ready(r reading) {
	t.work.stage = toCommit
	t.work.reading = r
	t.work.manifest = nil
}

// partition returns the final table's partitioning. That matters only to the batch that creates the table.
func (t *table) partition(ctx context.Context) (*schema.Partition, error) {
	d := t.work.description
	column := d.PartitionColumn
	previous := t.state.Previous
	if previous != nil && !t.work.intent.acceptTable {
		was := previous.Table
		if was.Partition != nil && was.Partition.Column == column && was.TypeOf(column) == d.Shape.TypeOf(column) {
			return was.Partition, nil
		}
	}
	if column == "" || d.Shape.Partition != nil {
		return d.Shape.Partition, nil
	}
	sample, err := t.work.source.Sample(ctx, column)
	if err != nil {
		return nil, err
	}
	return plan.Partition(d, t.entry.PartitionBy.Unit, sample), nil
}
