package push

import (
	"context"
	"errors"
)

// Outcome is what a run did with a table, in a word or two.
type Outcome string

// The outcomes.
const (
	Unchanged Outcome = "unchanged"
	Shipped   Outcome = "shipped"
	Verified  Outcome = "verified"
	Planned   Outcome = "would ship"
	NotDue    Outcome = "not due"
	Paused    Outcome = "paused"
	Retired   Outcome = "retired"
	Failed    Outcome = "failed"
)

// Result is what a run did with a table.
type Result struct {
	Table   string  `json:"table"`
	Target  string  `json:"target"`
	Outcome Outcome `json:"outcome"`
	Batches int     `json:"batches"`
	Windows int     `json:"windows"`
	Rows    int64   `json:"rows"`
	Bytes   int64   `json:"bytes"`
	Unfit   int64   `json:"unfit"`
	// Billed is a dry run's estimate of the bytes that BigQuery would bill.
	Billed int64  `json:"estimated_bytes_billed,omitempty"`
	Error  string `json:"error,omitempty"`
	Err    error  `json:"-"`
}

// ErrStopped is the error of a table that a signal kept from finishing.
var ErrStopped = errors.New("stopped before it was done: the next push goes on from the last batch")

// wait completes the table's result, with its last receipt if that was asked for.
func (t *table) wait(ctx context.Context) {
	r := &t.result
	if r.Err == nil && r.Outcome != Paused {
		r.Err = t.committer.await(ctx, t)
	}
	if r.Err != nil {
		r.Outcome = Failed
		r.Error = r.Err.Error()
	}
}
