package push

import (
	"cmp"
	"crypto/rand"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/shared/batch"
)

func (t *table) nextRef() batch.Ref {
	return batch.Ref{Target: t.state.Target, Batch: t.state.Last + 1}
}

// parts returns those of the batch being read.
func (t *table) parts() *part.Set {
	if t.work.parts == nil {
		t.work.parts = &part.Set{
			Bucket:     t.committer.partsBucket(),
			Ref:        t.nextRef(),
			ManifestID: rand.Text()[:16],
			Throttles:  t.pusher.Throttles,
			Progress:   func(rows int64) { t.pusher.Meter.Add(t.entry.Target, rows) },
		}
	}
	return t.work.parts
}

// manifestOf returns the manifest of a reading whose parts are stored.
func (t *table) manifestOf(r reading) batch.Manifest {
	parts := t.parts()
	header := batch.Manifest{
		Version: batch.Version,
		ID:      parts.ManifestID,
		Lineage: cmp.Or(t.state.Progress.Lineage, parts.ManifestID),
		Target:  parts.Ref.Target,
		Batch:   parts.Ref.Batch,
		TakenAt: t.work.description.Moment.Taken,
		Parts:   parts.Stored(),
		Source:  t.state.SourceAfter(*t.identity),
	}
	if t.state.Previous != nil {
		header.Lineage = t.state.Previous.Lineage
	}
	return buildManifest(header, t.work.intent, r)
}

// buildManifest completes a header with what was decided and what was read. Nothing changes a manifest afterwards.
func buildManifest(m batch.Manifest, i intent, r reading) batch.Manifest {
	m.Table = i.shape
	m.Table.Partition = r.partition
	m.Deletes = i.deletes
	m.History = i.history

	m.Replaces = i.replacement.from
	m.ByOperator = i.replacement.byOperator
	m.NoRowsLost = i.replacement.noRowsLost && !r.rowsLeft
	m.AcceptTable = i.acceptTable
	m.LayoutChanged = i.layoutChanged
	m.DropMarked = i.dropMarked
	m.Gap = i.gap
	if !r.more && !i.urgent() && m.Batch > 1 {
		m.MergeEvery = i.mergeEvery
	}

	m.Windows = r.windows
	m.SourceRows = r.windows.Shipped().Rows()
	m.ShippedRows = m.Records()
	m.Unfit = r.unfit
	m.Changes = r.changes
	m.ExtraScanSpans = r.extraScanSpans
	m.Repair = r.repair
	m.Refills = r.refills
	m.Sketch = r.sketch
	if r.witness != nil {
		m.Witness = new(*r.witness)
		m.Witness.AfterRestore = i.restored
	}

	m.Origin = i.origin
	m.Origin.HasUnfit = i.origin.HasUnfit || r.unfit > 0
	m.Origin.Checksum = r.checksum
	m.Origin.Offset = cmp.Or(r.offset, i.origin.Offset)
	return m
}
