package loader

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Arrived acts on an object that has been written. Only a manifest matters.
func (l *Loader) Arrived(ctx context.Context, object string, generation int64) error {
	ref, placed := batch.ParseRef(object)
	switch {
	case placed:
		t := &table{Loader: l, target: ref.Target}
		return t.manifestArrived(ctx, ref)
	case strings.HasSuffix(object, batch.ManifestFile) && !strings.HasPrefix(object, batch.ReceiptsPrefix):
		cause := fmt.Sprintf("%q is not where a batch's manifest is kept, such as %s", object, batch.Ref{Target: "TABLE", Batch: 1}.Manifest())
		return l.refuse(ctx, batch.StrayReceipt(object), batch.Receipt{Generation: generation, Cause: cause})
	default:
		return nil
	}
}

func (t *table) manifestArrived(ctx context.Context, ref batch.Ref) error {
	e, err := t.readEntry(ctx, ref.Batch)
	if err != nil {
		return err
	}
	if waits, err := t.mayWait(ctx, e); waits || err != nil {
		return err
	}
	if e.Replaces > 0 {
		if err := t.recordReplacement(ctx, e.Batch); err != nil {
			return err
		}
	}
	if err := t.apply(ctx); err != nil {
		return err
	}
	return t.acknowledge(ctx, ref)
}

// mayWait reports whether a batch's event can end without reading the queue, which
// `merge_every` lets grow long. The earlier batches had their own events, and the sweeper reads them too.
func (t *table) mayWait(ctx context.Context, e entry) (bool, error) {
	if e.MergeEvery == 0 {
		return false, nil
	}
	err := t.refresh(ctx)
	return e.Batch > t.progress.Applied && t.progress.Step == nil && !(queue{e}).due(t.progress, time.Now()), err
}

// acknowledge answers a manifest that applying the queue did not: one that is
// done with and was uploaded again, or an unusable one that is not yet in turn.
func (t *table) acknowledge(ctx context.Context, ref batch.Ref) error {
	if ref.Batch == t.progress.Applied+1 {
		return nil
	}
	e, err := t.readEntry(ctx, ref.Batch)
	if err != nil || e.generation == store.Absent {
		return err
	}
	if ref.Batch > t.progress.Applied {
		if e.invalid == nil {
			return nil
		}
		return t.refuse(ctx, ref.Receipt(), batch.Receipt{
			Target: ref.Target, Batch: ref.Batch, Generation: e.generation, Revision: t.progress.Revision, Cause: e.invalid.Error(),
		})
	}
	receipt, generation, err := store.Get[batch.Receipt](ctx, t.Bucket, ref.Receipt())
	if err != nil && !errors.Is(err, store.ErrInvalid) {
		return err
	}
	if generation == store.Absent || err != nil {
		row, _, err := t.newestInLedger(ctx, t.progress.Lineage, ref.Batch, ref.Batch)
		if err != nil || row == nil {
			return err
		}
		receipt = concluded(batch.Receipt{
			Version: batch.Version, Target: ref.Target, Batch: ref.Batch, ManifestID: row.ManifestID, ReplacedBy: row.ReplacedBy.Int64,
			SourceRows: row.SourceRows, ShippedRows: row.ShippedRows, TableRows: row.TableRows, TakenAt: row.TakenAt,
		})
	}
	if receipt.Generation == e.generation || receipt.State == batch.InProgress {
		return nil
	}
	receipt.Generation, receipt.Revision = e.generation, t.progress.Revision
	return t.issue(ctx, ref.Receipt(), receipt)
}

func (l *Loader) refuse(ctx context.Context, name string, r batch.Receipt) error {
	r.Version, r.State, r.Remedy, r.FinishedAt = batch.Version, batch.Error, batch.Retry, time.Now().UTC()
	r.Next = r.Remedy.Advice()
	if err := l.issue(ctx, name, r); err != nil {
		return err
	}
	l.LogFailure(ctx, r.Target, batch.Failure{Batch: r.Batch, Cause: r.Cause, Remedy: r.Remedy})
	return nil
}
