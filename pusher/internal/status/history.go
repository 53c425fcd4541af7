package status

import (
	"context"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// MaxBatches bounds the batches that one command reads, over all of its tables.
const MaxBatches = 100_000

// Unknown is the state of a batch whose receipt cannot be read, or was deleted after the batch was applied.
const Unknown batch.State = "UNKNOWN"

// ErrTooMany is a request for more than MaxBatches batches.
var ErrTooMany = problem.New(fmt.Sprintf("that is more than %d batches in all", MaxBatches), "lower --history, or name fewer tables")

// Histories returns up to depth of each table's latest batches, the newest
// first, and then the one that the table waits behind, if that is older.
func Histories(ctx context.Context, bucket *store.Bucket, tables []Table, depth int) ([][]batch.Receipt, error) {
	type place struct{ table, index int }
	var places []place
	histories := make([][]batch.Receipt, len(tables))
	for i, t := range tables {
		add := func(number int64) {
			places = append(places, place{i, len(histories[i])})
			histories[i] = append(histories[i], batch.Receipt{Batch: number})
		}
		older := max(0, t.Last-int64(depth))
		if int64(len(places))+t.Last-older > MaxBatches {
			return nil, ErrTooMany
		}
		for number := t.Last; number > older; number-- {
			add(number)
		}
		f := t.Progress.Blocked()
		if f != nil && f.Batch <= older && depth > 0 {
			add(f.Batch)
		}
	}
	return histories, Each(ctx, len(places), func(i int) {
		receipt := &histories[places[i].table][places[i].index]
		*receipt = tables[places[i].table].describeBatch(ctx, bucket, receipt.Batch)
	})
}

// describeBatch returns a batch's receipt or, while it has none, what its manifest says.
func (t Table) describeBatch(ctx context.Context, bucket *store.Bucket, number int64) batch.Receipt {
	r := t.receipt(ctx, bucket, number)
	if r.State != batch.New {
		return r
	}
	m, err := t.Manifest(ctx, bucket, number)
	if err != nil {
		r.Cause = err.Error()
		return r
	}
	r.ManifestID = m.ID
	r.Range = m.Range()
	r.TakenAt = m.TakenAt
	r.SourceRows = m.SourceRows
	r.ShippedRows = m.ShippedRows
	r.Bytes = m.Bytes()
	r.Unfit = m.Unfit
	return r
}

func (t Table) receipt(ctx context.Context, bucket *store.Bucket, number int64) batch.Receipt {
	// The progress is stored before its receipts, so its copies are never the older ones.
	i := slices.IndexFunc(t.Progress.Receipts, func(r batch.Receipt) bool { return r.Batch == number })
	if i >= 0 {
		return t.Progress.Receipts[i]
	}
	stored, generation, err := store.Get[batch.Receipt](ctx, bucket, t.Ref(number).Receipt())
	r := batch.Receipt{Version: batch.Version, Target: t.Target, Batch: number, State: Unknown}
	switch {
	case err != nil:
		r.Cause = err.Error()
	case generation == store.Absent && number > t.Progress.Applied:
		r.State = batch.New
	case generation == store.Absent:
		r.Cause = "the receipt was deleted; the ledger in BigQuery records the batch"
	case stored.Batch != number || !slices.Contains([]batch.State{batch.New, batch.InProgress, batch.Success, batch.Error}, stored.State):
		r.Cause = t.Ref(number).Receipt() + " is not this batch's receipt"
	default:
		return stored
	}
	return r
}

// Manifest reads the manifest of one of the table's batches, which must be stored.
func (t Table) Manifest(ctx context.Context, bucket *store.Bucket, number int64) (batch.Manifest, error) {
	m, generation, err := bucket.Manifest(ctx, t.Ref(number))
	if err == nil && generation == store.Absent {
		err = fmt.Errorf("%s: %w", t.Ref(number).Manifest(), store.ErrNotFound)
	}
	return m, err
}

// Remark says what a batch's state leaves unsaid, if anything.
func Remark(r batch.Receipt) string {
	switch {
	case r.ReplacedBy > 0 && r.Cause != "":
		return fmt.Sprintf("replaced by batch %d; %s", r.ReplacedBy, r.Cause)
	case r.ReplacedBy > 0:
		return fmt.Sprintf("replaced by batch %d", r.ReplacedBy)
	case r.Gap && r.Cause == "":
		return "a fresh copy after a gap in the changes"
	default:
		return r.Cause
	}
}
