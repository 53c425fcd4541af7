package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// retried is what `retry` did with a table.
type retried struct {
	Table  string `json:"table"`
	Result string `json:"result"`
	Error  string `json:"error,omitempty"`
}

func (a *app) retryCommand() *cobra.Command {
	var (
		w           waiting
		acknowledge bool
	)
	command := &cobra.Command{
		Use:   "retry [TABLE...]",
		Short: "Upload a failed or waiting batch's manifest again, which starts a fresh round",
		Example: `  waybill retry --wait
  waybill retry --acknowledge public.orders`,
		RunE: func(command *cobra.Command, names []string) error {
			ctx := command.Context()
			return a.withBucket(ctx, func(c config.Config, bucket *store.Bucket) error {
				tables, err := a.readStatus(ctx, c, bucket, status.Query{Names: names, Unlisted: acknowledge})
				if err != nil {
					return err
				}
				results, rows, notes := []retried{}, [][]string{{"TABLE", "RESULT"}}, []string{}
				var failed error
				for _, t := range tables {
					r := retried{Table: t.Name}
					switch {
					case t.Refusal != nil && t.Heartbeat.Paused && len(names) == 0:
						r.Result, err = "paused", nil
					case t.Refusal != nil:
						err = t.Refusal
					case acknowledge:
						r.Result, err = acceptLoss(ctx, bucket, t)
					default:
						r.Result, err = retry(ctx, bucket, t, w.duration())
					}
					if err != nil {
						r.Result, r.Error, failed = "failed", err.Error(), errReported
						notes = append(notes, t.Name+": "+r.Error)
					}
					results, rows = append(results, r), append(rows, []string{r.Table, r.Result})
				}
				if a.json {
					return errors.Join(printJSON(a.stdout, results), failed)
				}
				return errors.Join(printTable(a.stdout, rows, notes), failed)
			})
		},
	}
	w.addFlags(command)
	command.Flags().BoolVar(&acknowledge, "acknowledge", false, "accept that rows were lost, which ends the alert")
	return command
}

func retry(ctx context.Context, bucket *store.Bucket, t status.Table, wait time.Duration) (string, error) {
	if t.Target == "" {
		return "never pushed", nil
	}
	s, err := state.Load(ctx, bucket, t.Target)
	if err != nil {
		return "", err
	}
	failure := s.Progress.Blocked()
	if s.Last == s.Progress.Applied {
		if failure != nil {
			return "", state.BlockedError{Failure: *failure}
		}
		return "nothing to retry", nil
	}
	first := batch.Ref{Target: t.Target, Batch: s.Progress.Applied + 1}
	if m := s.Previous; m != nil && s.Progress.Failure == nil && s.Progress.Step == nil && time.Since(s.Progress.AppliedAt) < m.MergeEvery.Duration() {
		return "waits for merge_every; `waybill push --wait` merges it now", nil
	}
	if err := state.Reupload(ctx, bucket, first); err != nil || wait == 0 {
		return fmt.Sprintf("batch %d uploaded again", first.Batch), err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	awaited := batch.Ref{Target: t.Target, Batch: s.Last}
	if s.Previous != nil && s.Previous.MergeEvery > 0 {
		// The later batches may be waiting for their merge on purpose.
		awaited = first
	}
	if err = state.Await(ctx, bucket, awaited, failure); errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no receipt came within %s: see `waybill status`, and that the function is deployed", wait)
	}
	return "verified", err
}

func acceptLoss(ctx context.Context, bucket *store.Bucket, t status.Table) (string, error) {
	if len(t.Progress.Unacknowledged(t.Heartbeat)) == 0 {
		return "nothing to acknowledge", nil
	}
	t.Heartbeat.Acknowledge(t.Progress)
	return "acknowledged", state.SaveHeartbeat(ctx, bucket, t.Target, t.Heartbeat)
}
