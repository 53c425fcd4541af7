package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// draft returns the receipt of a batch that is being worked on.
func (t *table) draft(e entry, replaced replacement) batch.Receipt {
	r := batch.Receipt{
		Version:     batch.Version,
		Target:      t.target,
		Batch:       e.Batch,
		State:       batch.InProgress,
		ManifestID:  e.ID,
		Generation:  e.generation,
		Attempts:    attemptNumber(t.progress),
		ReplacedBy:  replaced.by,
		Gap:         e.Gap,
		Range:       e.Range(),
		SourceRows:  e.SourceRows,
		ShippedRows: e.ShippedRows,
		Bytes:       e.Bytes(),
		Unfit:       e.Unfit,
		TakenAt:     e.TakenAt,
		StartedAt:   time.Now().UTC(),
	}
	if replaced.exists() {
		r.Cause = t.progress.ReplacedCause
	} else {
		r.Through = e.Windows.Through()
	}
	return r
}

// withJobs names a step's jobs in each of its drafts, and puts the bill on the last.
func withJobs(drafts []batch.Receipt, jobs []string, bytesBilled int64) []batch.Receipt {
	drafts = slices.Clone(drafts)
	for i := range drafts {
		drafts[i].Jobs = jobs
	}
	drafts[len(drafts)-1].BytesBilled = bytesBilled
	return drafts
}

// withVerdict ends the draft of a batch that is done with. A replaced batch was never proven, so it stays ERROR.
func withVerdict(r batch.Receipt, at time.Time) batch.Receipt {
	r.State = batch.Success
	r.FinishedAt = at
	if r.ReplacedBy > 0 {
		r.State = batch.Error
		r.Next = fmt.Sprintf("nothing: batch %d has replaced it", r.ReplacedBy)
	}
	return r
}

// withError ends the draft of a batch that has failed.
func withError(r batch.Receipt, remedy batch.Remedy, at time.Time) batch.Receipt {
	r.State = batch.Error
	r.Remedy = remedy
	r.Next = remedy.Advice()
	r.FinishedAt = at
	return r
}

// publish stores the receipts of the progress's latest change.
func (t *table) publish(ctx context.Context) error {
	if t.published == t.progress.Revision {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for _, r := range t.progress.Receipts {
		group.Go(func() error { return t.storeReceipt(ctx, batch.Ref{Target: t.target, Batch: r.Batch}.Receipt(), r) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	t.published = t.progress.Revision
	return nil
}

// storeReceipt stores a receipt unless the same or a later one is there.
func (l *Loader) storeReceipt(ctx context.Context, name string, r batch.Receipt) error {
	for {
		old, generation, err := store.Get[batch.Receipt](ctx, l.Bucket, name)
		if err != nil && !errors.Is(err, store.ErrInvalid) {
			return err
		}
		readable := generation != store.Absent && err == nil
		same := old.Revision == r.Revision && old.Generation == r.Generation
		if readable && (same || old.Revision > r.Revision) {
			return nil
		}
		if _, err := store.Save(ctx, l.Bucket, name, generation, r); !errors.Is(err, store.ErrChanged) {
			return err
		}
	}
}
