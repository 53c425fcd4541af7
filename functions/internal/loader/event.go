package loader

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Arrived acts on an object that has been written. Only a manifest matters.
func (l *Loader) Arrived(ctx context.Context, object string, generation int64) error {
	ref, isBatch := batch.ParseRef(object)
	switch {
	case isBatch:
		t := &table{Loader: l, target: ref.Target}
		return t.manifestArrived(ctx, ref)
	case strings.HasSuffix(object, batch.ManifestFile) && !strings.HasPrefix(object, batch.ReceiptsPrefix):
		cause := fmt.Sprintf("%q is not where a batch's manifest is kept, such as %s", object, batch.Ref{Target: "TABLE", Batch: 1}.Manifest())
		return l.rejectManifest(ctx, batch.StrayReceipt(object), batch.Receipt{Generation: generation, Cause: cause})
	default:
		return nil
	}
}

func (t *table) manifestArrived(ctx context.Context, ref batch.Ref) error {
	e, err := t.readEntry(ctx, ref.Batch)
	if err != nil {
		return err
	}
	waits, err := t.mayWait(ctx, e)
	if err != nil || waits {
		return err
	}
	if e.Replaces > 0 {
		if err := t.recordReplacement(ctx, e.Batch); err != nil {
			return err
		}
	}
	if err := t.applyQueue(ctx); err != nil {
		return err
	}
	return t.answerUpload(ctx, ref)
}

// mayWait reports whether a batch's event can end without reading the queue, which
// `merge_every` lets grow long. The earlier batches had their own events, and the sweeper reads them too.
func (t *table) mayWait(ctx context.Context, e entry) (bool, error) {
	if e.MergeEvery == 0 {
		return false, nil
	}
	if err := t.refresh(ctx); err != nil {
		return false, err
	}
	due := queue{e}.due(t.progress, time.Now())
	return e.Batch > t.progress.Applied && t.progress.Phase() == batch.PhaseIdle && !due, nil
}

// answerUpload answers a manifest that applying the queue did not: one that is
// done with and was uploaded again, or an unusable one that is not yet in turn.
func (t *table) answerUpload(ctx context.Context, ref batch.Ref) error {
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
		return t.rejectManifest(ctx, ref.Receipt(), batch.Receipt{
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
		receipt = withVerdict(row.draft(ref.Target), time.Now().UTC())
	}
	if receipt.Generation == e.generation || receipt.State == batch.InProgress {
		return nil
	}
	receipt.Generation = e.generation
	receipt.Revision = t.progress.Revision
	return t.storeReceipt(ctx, ref.Receipt(), receipt)
}

// rejectManifest gives an ERROR to a manifest that no step can take yet. It blocks no table.
func (l *Loader) rejectManifest(ctx context.Context, name string, r batch.Receipt) error {
	r.Version = batch.Version
	r = withError(r, batch.Retry, time.Now().UTC())
	if err := l.storeReceipt(ctx, name, r); err != nil {
		return err
	}
	logs.AlertFailure(ctx, l.Log, r.Target, batch.Failure{Batch: r.Batch, Cause: r.Cause, Remedy: r.Remedy})
	return nil
}
