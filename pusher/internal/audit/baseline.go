package audit

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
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

func (p *pass) readBaseline(ctx context.Context) (baseline, error) {
	s, err := p.settledState(ctx)
	if err != nil || s.Progress.Applied == 0 {
		return baseline{state: s}, err
	}
	ref := batch.Ref{Target: s.Target, Batch: s.Progress.Applied}
	if ref.Batch < s.Last {
		if err := p.checkNotReplaced(ctx, s, ref); err != nil {
			return baseline{}, err
		}
	}
	m, generation, err := p.auditor.Bucket.Manifest(ctx, ref)
	if err == nil && generation == store.Absent {
		err = problem.New(fmt.Sprintf("the manifest of batch %d is gone", ref.Batch), "run `waybill push` first")
	}
	return baseline{Manifest: m, state: s}, err
}

// settledState first lets the batches that are on their way land. It does not wait for those that are held up.
func (p *pass) settledState(ctx context.Context) (state.State, error) {
	bucket := p.auditor.Bucket
	s, err := state.Load(ctx, bucket, p.entry.Target)
	deferred := s.Previous != nil && s.Previous.MergeEvery > 0
	if err != nil || s.Last <= s.Progress.Applied || deferred {
		return s, err
	}
	waiting, cancel := context.WithTimeout(ctx, p.options.Timeout)
	defer cancel()
	err = state.Await(waiting, bucket, batch.Ref{Target: s.Target, Batch: s.Last}, nil)
	switch {
	case err == nil || errors.As(err, new(state.BlockedError)):
		return state.Load(ctx, bucket, s.Target)
	case waiting.Err() != nil:
		return s, problem.New(fmt.Sprintf("batch %d was not loaded in time", s.Last), "see `waybill status`, and that the function is deployed")
	default:
		return s, err
	}
}

// checkNotReplaced fails for a batch that was replaced, since its stamps prove nothing.
func (p *pass) checkNotReplaced(ctx context.Context, s state.State, ref batch.Ref) error {
	receipt, _, err := store.Get[batch.Receipt](ctx, p.auditor.Bucket, ref.Receipt())
	if err != nil || receipt.ReplacedBy == 0 {
		return err
	}
	if failure := s.Progress.Blocked(); failure != nil {
		return state.BlockedError{Failure: *failure}
	}
	return errNotYet
}

func (b baseline) captured() bool { return b.Origin.Mode == string(config.CDC) }

// overtaken returns where the final table may have moved on from the baseline by now.
// A captured table's ordinary batches do not count: see hold.
func (p *pass) overtaken(ctx context.Context, b baseline) ([]batch.Span, error) {
	now, _, err := store.Get[batch.Progress](ctx, p.auditor.Bucket, batch.ProgressName(b.Target))
	if err != nil {
		return nil, err
	}
	everything := batch.Everything(b.Table)
	last := now.Applied
	if step := now.Step; step != nil && step.Script != "" {
		last = step.Receipts[len(step.Receipts)-1].Batch
	}
	if !reflect.DeepEqual(now.ColumnMaps[b.Target].Columns, b.state.Progress.ColumnMaps[b.Target].Columns) {
		return everything, nil
	}
	var spans []batch.Span
	for number := b.Batch + 1; number <= last; number++ {
		m, _, err := p.auditor.Bucket.Manifest(ctx, batch.Ref{Target: b.Target, Batch: number})
		if err != nil && !errors.Is(err, store.ErrInvalid) {
			return nil, err
		}
		unusable := m.Batch != number
		if unusable || m.LayoutChanged || m.AcceptTable || m.Replaces > 0 || !m.Table.SameRecords(b.Table) {
			return everything, nil
		}
		if !b.captured() {
			spans = batch.Union(slices.Concat(spans, m.Written(), m.ExtraScanSpans))
		}
	}
	return spans, nil
}
