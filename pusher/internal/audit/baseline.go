package audit

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// baseline is what BigQuery should hold: the table as its applied batch left it.
type baseline struct {
	// Manifest is zero if no batch is applied.
	batch.Manifest
	state state.State
}

// errNotYet is a moment at which a table cannot be compared. It passes.
var errNotYet = errors.New("the table is being loaded")

// readBaseline first lets the batches that are on their way land. It does not wait for those that are held up.
func (p *pass) readBaseline(ctx context.Context) (baseline, error) {
	s, err := state.Load(ctx, p.Bucket, p.entry.Target)
	deferred := s.Previous != nil && s.Previous.MergeEvery > 0
	if err == nil && s.Last > s.Progress.Applied && !deferred {
		waiting, cancel := context.WithTimeout(ctx, p.Timeout)
		defer cancel()
		switch err = state.Await(waiting, p.Bucket, batch.Ref{Target: s.Target, Batch: s.Last}, nil); {
		case err == nil || errors.As(err, new(state.BlockedError)):
			s, err = state.Load(ctx, p.Bucket, s.Target)
		case waiting.Err() != nil:
			err = fmt.Errorf("batch %d was not loaded in time: see `waybill status`, and that the function is deployed", s.Last)
		}
	}
	b := baseline{state: s}
	if err != nil || s.Progress.Applied == 0 {
		return b, err
	}
	ref := batch.Ref{Target: s.Target, Batch: s.Progress.Applied}
	if ref.Batch < s.Last {
		// The stamps of a batch that was replaced prove nothing.
		receipt, _, err := store.Get[batch.Receipt](ctx, p.Bucket, ref.Receipt())
		switch failure := s.Progress.Blocked(); {
		case err != nil:
			return b, err
		case receipt.ReplacedBy > 0 && failure != nil:
			return b, state.BlockedError{Failure: *failure}
		case receipt.ReplacedBy > 0:
			return b, errNotYet
		}
	}
	m, generation, err := p.Bucket.Manifest(ctx, ref)
	if err == nil && generation == store.Absent {
		err = fmt.Errorf("the manifest of batch %d is gone: run `waybill push` first", ref.Batch)
	}
	b.Manifest = m
	return b, err
}

func (b baseline) captured() bool { return b.Origin.Mode == string(config.CDC) }

// overtaken returns where the final table may have moved on from the baseline by now.
// A captured table's ordinary batches do not count: see hold.
func (p *pass) overtaken(ctx context.Context, b baseline) ([]batch.Span, error) {
	now, _, err := store.Get[batch.Progress](ctx, p.Bucket, batch.ProgressName(b.Target))
	if err != nil {
		return nil, err
	}
	everything, last := batch.Everything(b.Table), now.Applied
	if step := now.Step; step != nil && step.Script != "" {
		last = step.Receipts[len(step.Receipts)-1].Batch
	}
	if !reflect.DeepEqual(now.ColumnMaps[b.Target].Columns, b.state.Progress.ColumnMaps[b.Target].Columns) {
		return everything, nil
	}
	var spans []batch.Span
	for number := b.Batch + 1; number <= last; number++ {
		m, _, err := p.Bucket.Manifest(ctx, batch.Ref{Target: b.Target, Batch: number})
		if err != nil && !errors.Is(err, store.ErrInvalid) {
			return nil, err
		}
		if unusable := m.Batch != number; unusable || m.LayoutChanged || m.AcceptTable || m.Replaces > 0 || !m.Table.SameRecords(b.Table) {
			return everything, nil
		}
		if !b.captured() {
			spans = batch.Union(slices.Concat(spans, m.Written(), m.ExtraScanSpans))
		}
	}
	return spans, nil
}
