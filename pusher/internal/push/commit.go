package push

import (
	"context"
	"errors"
	"time"

	"waybill.invalid/shared/store"
)

// commit stores the manifest, which starts the load, so every part must already be stored.
func (j *job) commit(ctx context.Context, t taken) error {
	m := t.manifest
	if err := j.state.FillGaps(ctx, j.Bucket); err != nil {
		j.discard(ctx, t)
		return err
	}
	generation, err := store.Save(ctx, j.Bucket, t.parts.Ref.Manifest(), store.Absent, m)
	if err != nil {
		// After any other error the manifest may yet be there, and need its parts.
		if errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrTooLarge) {
			j.discard(ctx, t)
		}
		return err
	}
	j.state.Last, j.state.Previous = m.Batch, m
	if f := j.backlog.Failure; f != nil && f.AnsweredBy(m.Batch, generation, m) {
		j.backlog.Failure, j.backlog.Answered = nil, f
	}
	rows := m.ShippedRows
	for _, p := range m.Parts {
		rows -= p.Keys
	}
	r := &j.result
	r.Outcome, r.Batches, r.Windows = Shipped, r.Batches+1, r.Windows+len(m.Windows.Shipped())
	r.Rows, r.Bytes, r.Unfit = r.Rows+rows, r.Bytes+m.Bytes(), r.Unfit+m.Unfit
	j.Log.InfoContext(ctx, "batch shipped", "table", j.entry.Name, "batch", m.Batch, "rows", rows, "bytes", m.Bytes(),
		"windows_left", len(m.Windows.Pending()))
	return nil
}

// discard deletes the parts of a batch that will not be committed. The sweeper clears any that stay.
func (j *job) discard(ctx context.Context, t taken) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := t.parts.Discard(ctx); err != nil {
		j.Log.WarnContext(ctx, "unused parts are left for the sweeper", "table", j.entry.Name, "cause", err.Error())
	}
}
