package push

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// taken is what one snapshot has yielded.
type taken struct {
	// manifest is nil if there is nothing to ship.
	manifest *batch.Manifest
	parts    *export.Parts
	at       time.Time
	windows  batch.Windows
	more     bool
	held     []batch.Span
	retired  bool
	position *batch.Offset
	// booted is set once the witnesses have been tested on this run of the server.
	booted int64
}

func (t taken) noteIn(beat batch.Heartbeat) batch.Heartbeat {
	beat.StampedAt, beat.Through, beat.PendingWindows, beat.Retired, beat.Checked = t.at, t.windows.Through(), len(t.windows.Pending()), t.retired, nil
	beat.Offset = t.position
	beat.Booted = t.booted
	for _, w := range t.windows {
		beat.Checked = append(beat.Checked, w.Checked)
	}
	if m := t.manifest; m != nil {
		beat.Batch, beat.ShippedAt, beat.MergeEvery = m.Batch, t.at, m.MergeEvery
	}
	return beat
}

// draft starts the table's next manifest.
func (j *job) draft(at time.Time) taken {
	s := j.state
	m := &batch.Manifest{
		Version: batch.Version, ID: rand.Text()[:16], Lineage: s.Progress.Lineage, Target: s.Target, Batch: s.Last + 1,
		TakenAt: at, Parts: []batch.Part{},
	}
	if s.Previous != nil {
		m.Lineage = s.Previous.Lineage
	}
	if m.Lineage == "" {
		m.Lineage = m.ID
	}
	t := taken{manifest: m, at: at, parts: &export.Parts{
		Ref: batch.Ref{Target: m.Target, Batch: m.Batch}, ManifestID: m.ID, Throttles: j.throttles,
		Progress: func(rows int64) { j.Meter.Add(m.Target, rows) },
	}}
	if !j.DryRun {
		t.parts.Bucket = j.Bucket
	}
	return t
}

// selectIn describes the table as a snapshot has it.
func (j *job) selectIn(ctx context.Context, s *pg.Snapshot) (*scan.Table, error) {
	sel, err := projection.Select(ctx, s, j.entry, j.state.Previous)
	return scan.New(sel, s), err
}

// draftOf starts the next manifest of a table.
func (j *job) draftOf(table *scan.Table) taken {
	t := j.draft(table.Snapshot.Taken)
	m := t.manifest
	m.Table, m.Deletes, m.Origin = table.Shape, table.DeletePolicy(), table.Origin
	if table.History {
		m.History = &batch.History{Retention: batch.InSeconds(table.HistoryRetention)}
	}
	return t
}

// take reads the table in a new snapshot, and stores the parts of its next batch.
func (j *job) take(ctx context.Context) (taken, error) {
	var t taken
	err := j.DB.WithSnapshot(ctx, projection.ToLock(j.entry), func(ctx context.Context, s *pg.Snapshot) error {
		if t.parts != nil {
			// An earlier try has met a lock.
			j.discard(ctx, t)
		}
		table, err := j.selectIn(ctx, s)
		if err != nil {
			return err
		}
		t = j.draftOf(table)
		if err := j.guard(ctx, table, t.manifest); err != nil {
			return err
		}
		if table.Mode == config.Snapshot {
			err = j.takeSnapshot(ctx, table, &t)
		} else {
			err = j.takeIncremental(ctx, table, &t)
		}
		if err != nil {
			return err
		}
		if s.Behind != nil {
			// The stamps vouch for no commit that the standby has yet to replay.
			known := max(0, s.Behind.UnixMicro(), j.state.Heartbeat.Through.UnixMicro())
			for i, w := range t.windows {
				t.windows[i].Checked = min(w.Checked, known)
			}
		}
		return j.seal(ctx, table, t)
	})
	if err != nil && t.parts != nil {
		j.discard(ctx, t)
	}
	return t, err
}

func (j *job) takeIncremental(ctx context.Context, table *scan.Table, t *taken) error {
	m := t.manifest
	request, err := j.request(table, m)
	if err != nil {
		return err
	}
	restored, err := j.restored(ctx, table)
	if err != nil {
		return err
	}
	t.booted = table.Snapshot.Booted
	if restored {
		oweValues(&request, m)
	} else if err := j.noteTruncations(ctx, table, &request, m); err != nil {
		return err
	}
	if marksByKey(m) {
		m.Origin.Files = table.Relation.Files
		m.Origin.Heaps = table.Relation.Heaps
	}
	if err := j.takeWindows(ctx, table, t, request); err != nil || t.manifest == nil {
		return err
	}
	if collector := t.parts.Witness; collector != nil {
		m.Witness = new(collector.Witness())
		m.Witness.AfterRestore = restored
	}
	return nil
}

func (j *job) takeWindows(ctx context.Context, table *scan.Table, t *taken, request plan.Request) error {
	m := t.manifest
	p, err := plan.Make(ctx, table, request)
	if err != nil {
		return err
	}
	idle := len(p.Shipments) == 0 && !j.newsIn(*m)
	var totals export.Totals
	if !idle && !j.DryRun {
		if totals, err = j.export(ctx, table, t.parts, p); err != nil {
			return err
		}
	}
	outcome := p.Outcome(totals.Stamps)
	if t.windows, t.more, t.held = outcome.Windows, p.More, p.Held; idle {
		t.manifest = nil
		return nil
	}
	m.Windows, m.ExtraScanSpans, m.Repair, m.SourceRows = outcome.Windows, outcome.Reach, outcome.Mend, outcome.Windows.Shipped().Rows()
	m.NoRowsLost, m.Sketch, m.Unfit = m.NoRowsLost && outcome.ForcedIntact, p.Sketch, totals.Unfit
	m.Refills = slices.ContainsFunc(p.Shipments, func(s scan.Shipment) bool { return s.Refilled && s.Rows > 0 })
	if j.DryRun {
		rows, _ := scan.Count(p.Shipments, nil)
		return j.estimate(ctx, table, *m, rows)
	}
	return nil
}

// export stores a plan's parts, and checks that the server sent as many rows as the stamps count.
func (j *job) export(ctx context.Context, table *scan.Table, parts *export.Parts, p plan.Plan) (export.Totals, error) {
	expected, _ := scan.Count(p.Shipments, nil)
	j.Meter.Expect(parts.Ref.Target, expected+p.Later)
	var err error
	j.keyCheck, err = table.CheckShippedKeys(ctx, p.Shipments, j.keyCheck)
	if err != nil {
		return export.Totals{}, err
	}
	parts.Sketch = p.Sketch
	parts.Witness = table.NewWitness(p.Shipments)
	totals, err := export.Run(ctx, table, table.Pieces(p.Shipments), parts)
	if rows, keys := scan.Count(p.Shipments, totals.Stamps); err == nil && (totals.Rows != rows || totals.Keys != keys) {
		err = fmt.Errorf("%w: %d rows were counted but %d read: a partition was attached meanwhile, or `where:` gives different answers",
			pg.ErrInterrupted, rows+keys, totals.Rows+totals.Keys)
	}
	return totals, err
}

// newsIn reports whether a manifest has something to say even without rows.
func (j *job) newsIn(m batch.Manifest) bool {
	previous := j.state.Previous
	if previous == nil || m.Replaces > 0 || m.AcceptTable || m.DropMarked || m.Gap || j.hastens() || !j.ownsTarget() {
		return true
	}
	m.Table.Partition, m.Origin.Offset, m.Origin.Started = previous.Table.Partition, previous.Origin.Offset, previous.Origin.Started
	m.Origin.LSN, m.Origin.Xmax, m.Origin.Checksum = previous.Origin.LSN, previous.Origin.Xmax, previous.Origin.Checksum
	m.Origin.Truncated = previous.Origin.Truncated
	if previous.Origin.Files == "" {
		m.Origin.Files = ""
		m.Origin.Heaps = 0
	}
	return !reflect.DeepEqual(m.Table, previous.Table) || !reflect.DeepEqual(m.Origin, previous.Origin) ||
		m.Deletes != previous.Deletes || !reflect.DeepEqual(m.History, previous.History)
}

// seal completes a manifest whose parts are stored, while its snapshot is still open.
func (j *job) seal(ctx context.Context, table *scan.Table, t taken) error {
	if err := table.CheckUnaltered(ctx); err != nil {
		return err
	}
	m := t.manifest
	if m == nil || j.DryRun {
		return nil
	}
	m.Parts = t.parts.Stored()
	m.ShippedRows = m.Records()
	m.Origin.HasUnfit = m.Origin.HasUnfit || m.Unfit > 0
	if !t.more && m.Replaces == 0 && !m.AcceptTable && !m.Gap && m.Batch > 1 {
		m.MergeEvery = j.deferral()
	}
	// Partitioning matters only to the batch that creates the final table.
	column := table.PartitionColumn()
	if previous := j.state.Previous; previous != nil && !m.AcceptTable && previous.Table.Partition != nil &&
		previous.Table.Partition.Column == column && previous.Table.TypeOf(column) == m.Table.TypeOf(column) {
		m.Table.Partition = previous.Table.Partition
	} else if column != "" && m.Table.Partition == nil {
		sample, err := table.Sample(ctx, column)
		if err != nil {
			return err
		}
		m.Table.Partition = table.Partition(sample.Extent(), sample.Rows, t.at)
	}
	if err := errors.Join(m.Validate(), m.CheckCounts()); err != nil {
		return err
	}
	return table.Snapshot.AwaitDurable(ctx)
}
