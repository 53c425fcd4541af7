// Package status says where tables stand. It reads the bucket, so it works while the source is down.
// The source is only asked whether a target that was pushed from another address is its own.
//
// A batch's objects are found by its number, so no history is ever listed, and
// a document that cannot be read fails its own table alone.
package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// Table is one table's standing. Target is empty if the bucket has nothing of it.
type Table struct {
	Name, Target string
	// ChangelogOf names the table whose changes this one records.
	ChangelogOf string
	store.Standing
	batch.Health
	// Last is the newest batch, and LastState its state.
	Last      int64
	LastState batch.State
	// Unreadable is why nothing more is known of the table.
	Unreadable error
	// Refusal says that the target is, or may be, another database's. Nothing else of it is then given.
	Refusal error

	// relation is what a pattern on the command line must match. A changelog has none.
	relation selection.Relation
}

// Waiting counts the batches that are shipped and not yet applied.
func (t Table) Waiting() int64 { return t.Last - t.Progress.Applied }

// Rows counts the final table's unmarked rows.
func (t Table) Rows() int64 { return t.Progress.Rows - t.Progress.Marked }

// LostRows counts the rows of the losses that no person has acknowledged, as far as they are known.
func (t Table) LostRows() int64 {
	var rows int64
	for _, loss := range t.Progress.Unacknowledged(t.Heartbeat) {
		rows += loss.Rows
	}
	return rows
}

// Bad reports whether a person should look.
func (t Table) Bad() bool { return len(t.Problems()) > 0 }

// Problem is something that needs a person.
type Problem struct {
	Cause string `json:"cause"`
	Next  string `json:"next"`
}

// Problems returns what is wrong with the table, the gravest first.
func (t Table) Problems() []Problem {
	var problems []Problem
	if t.Health.Bad() && t.Condition != batch.RowsLost {
		problems = append(problems, Problem{t.Cause, t.Next})
	}
	// A failure must not hide a loss, whose time travel runs out meanwhile.
	for _, loss := range t.Progress.Unacknowledged(t.Heartbeat) {
		problems = append(problems, Problem{loss.Cause, loss.Next})
	}
	wal := t.Heartbeat.RetainedWAL
	if wal > batch.MuchWAL {
		problems = append(problems, Problem{
			fmt.Sprintf("the replication slot keeps %s of WAL on the source", format.Size(wal)),
			"get every cdc table pushing again before the source's disk fills; see the runbook",
		})
	}
	return problems
}

// Query says which tables to read.
type Query struct {
	Configured []config.Table
	Source     Source
	// Names is empty for every table of the config.
	Names []string
	// Unlisted lets a name be that of a target which the config no longer lists.
	Unlisted bool
}

// Read returns the tables, whether they have been pushed or not. A table's changelog follows it.
func Read(ctx context.Context, bucket *store.Bucket, q Query) ([]Table, error) {
	targets, err := bucket.Targets(ctx)
	if err != nil {
		return nil, err
	}
	stored := make([]Table, len(targets))
	err = Each(ctx, len(targets), func(i int) {
		stored[i].Target = targets[i]
		stored[i].Standing, stored[i].Unreadable = bucket.Standing(ctx, targets[i])
	})
	if err != nil {
		return nil, err
	}
	listed, err := checkOwners(ctx, bucket, stored, q.Source)
	if err != nil {
		return nil, err
	}
	tables := ownTables(stored, q.Configured, listed)
	if q.Unlisted {
		tables, err = namedAnywhere(tables, stored, q.Names)
	} else {
		tables, err = named(tables, q.Names)
	}
	if err != nil {
		return nil, err
	}
	return tables, Each(ctx, len(tables), func(i int) {
		t := &tables[i]
		if t.Target != "" && t.Unreadable == nil {
			t.readLast(ctx, bucket)
		}
		t.judge(time.Now())
	})
}

func (t *Table) readLast(ctx context.Context, bucket *store.Bucket) {
	t.Last, t.Unreadable = state.Newest(ctx, bucket, t.Target, t.Standing)
	if t.Unreadable == nil && t.Last > 0 {
		t.LastState = t.receipt(ctx, bucket, t.Last).State
	}
}

func (t *Table) judge(now time.Time) {
	if t.Unsure() && !t.Heartbeat.Paused {
		next := "run this where the source can be reached, or with the `source:` that the pusher has"
		t.Health = batch.Health{Condition: batch.Failed, Cause: t.Refusal.Error(), Next: next}
		return
	}
	if t.Refusal != nil {
		t.Heartbeat.Error = t.Refusal.Error()
	}
	if t.Unreadable != nil {
		next := "run `waybill check` to see whether this host can read the bucket"
		if errors.Is(t.Unreadable, store.ErrInvalid) {
			next = "see the runbook on damaged state"
		}
		t.Last = t.Progress.Applied
		t.Health = batch.Health{Condition: batch.Failed, Cause: t.Unreadable.Error(), Next: next}
		return
	}
	t.Health = batch.Judge(t.Heartbeat, t.Progress, now)
	if t.Condition == batch.Idle && t.Waiting() > 0 {
		// The heartbeat has not heard of the newest batch.
		t.Condition = batch.Loading
	}
}

// Ref names one of the table's batches.
func (t Table) Ref(number int64) batch.Ref { return batch.Ref{Target: t.Target, Batch: number} }

// parallelReads is how many idle connections Google's client keeps to a host, so none is opened twice.
const parallelReads = 100

// Each calls read for every index below n, as many at once as the bucket's client serves well.
// It fails only if ctx ends.
func Each(ctx context.Context, n int, read func(i int)) error {
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error {
			read(i)
			return nil
		})
	}
	return errors.Join(group.Wait(), context.Cause(ctx))
}
