package postgres

import (
	"context"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/lineage"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// table completes a scan.Table to a source.Table.
type table struct {
	*scan.Table
	// previous is the table's last batch, or nil.
	previous *batch.Manifest
	tracer   *lineage.Tracer
}

// NewTable returns a scanned table as a source.Table. Previous is its last batch, or nil.
func NewTable(scanned *scan.Table, previous *batch.Manifest) source.Table {
	return newTable(scanned, previous)
}

func newTable(scanned *scan.Table, previous *batch.Manifest) *table {
	return &table{Table: scanned, previous: previous, tracer: lineage.New(scanned.Snapshot.Reader)}
}

func (t *table) Describe() source.Description {
	d := source.Description{
		Moment:          t.Snapshot.Moment,
		Checkpoint:      t.Checkpoint(),
		Shape:           t.Shape,
		Origin:          t.Origin,
		PartitionColumn: t.PartitionColumn(),
		Bytes:           t.Relation.Bytes,
		Readers:         t.Readers(),
		Clustered:       t.Clustered(),
		SteadyValues:    t.SteadyValues(),
		CanSketch:       t.CanSketch(),
		RunsKeys:        t.RunsKeys(),
	}
	if source.MarksByKey(t.Entry, t.Shape) {
		d.Origin.Files = t.Relation.Files
		d.Origin.Heaps = t.Relation.Heaps
	}
	if t.previous != nil {
		d.ReadsDifferently = t.ReadsDifferently(*t.previous)
		d.PossibleLeaks = t.PossibleLeaks(t.previous.Origin)
	}
	return d
}

func (t *table) Diff(ctx context.Context, windows batch.Windows) (source.Deltas, error) {
	stamps, err := t.Stamp(ctx, windows)
	if err != nil {
		return nil, err
	}
	return t.Deltas(windows, stamps), nil
}

func (t *table) Read(ctx context.Context, e source.Export, parts *part.Set) (source.Totals, error) {
	job := export.Job{
		Table:   t.Table,
		Pieces:  t.Pieces(e),
		Parts:   parts,
		Sketch:  e.Sketch,
		Witness: t.NewWitness(e.Shipments),
	}
	totals, stamps, err := job.Run(ctx)
	if err != nil {
		return source.Totals{}, err
	}
	var unstamped batch.Windows
	for _, s := range e.Shipments {
		if s.Unstamped {
			unstamped = append(unstamped, s.Window)
		}
	}
	totals.Deltas = t.Deltas(unstamped, stamps)
	if job.Witness != nil {
		totals.Witness = new(job.Witness.Witness())
	}
	return totals, nil
}

func (t *table) ReadAll(ctx context.Context, parts *part.Set) (source.Totals, error) {
	totals, _, err := export.Job{Table: t.Table, Pieces: t.Whole(), Parts: parts}.Run(ctx)
	return totals, err
}

func (t *table) ReadVersioned(ctx context.Context, windows batch.Windows, parts *part.Set) error {
	_, _, err := export.Job{Table: t.Table, Pieces: t.Versioned(windows), Parts: parts}.Run(ctx)
	return err
}

func (t *table) SampleRecords(ctx context.Context, spans []batch.Span, among, limit int64, add func([]byte, int) error) error {
	return export.Sample{Table: t.Table, Limit: limit, Add: add}.Run(ctx, spans, among)
}

func (t *table) AwaitDurable(ctx context.Context) error { return t.Snapshot.AwaitDurable(ctx) }

func (t *table) Horizon() uint64 { return t.Snapshot.Xmin }

func (t *table) TestWitness(ctx context.Context, shipped batch.Manifest) (source.Verdict, error) {
	if shipped.Witness == nil || !t.CanTest(*shipped.Witness) {
		return source.Untestable, nil
	}
	contradicted, err := t.Contradicts(ctx, shipped)
	if contradicted {
		return source.Contradicted, err
	}
	return source.Upheld, err
}

func (t *table) Exclusions(ctx context.Context, before []batch.Exclusion) ([]batch.Exclusion, error) {
	return t.Remember(ctx, t.tracer, before)
}

func (t *table) Leaks(ctx context.Context, known selection.Exclusions) ([]selection.Leak, error) {
	var previous batch.Origin
	if t.previous != nil {
		previous = t.previous.Origin
	}
	return t.Projection.Leaks(ctx, t.tracer, known, previous)
}

func (t *table) Auditable(shipped batch.Manifest) (source.Auditable, source.Comparability) {
	kept := t.Comparable(shipped)
	switch kept {
	case nil:
		return nil, source.NothingComparable
	case t.Projection:
		return t, source.AllComparable
	default:
		return newTable(scan.New(kept, t.Snapshot), nil), source.SomeColumnsComparable
	}
}
