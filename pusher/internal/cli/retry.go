package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/store"
)

const retryFailed = "failed"

// retryResult is what `retry` did with a table.
type retryResult struct {
	Table  string `json:"table"`
	Result string `json:"result"`
	Error  string `json:"error,omitempty"`
}

// retryRequest is a `retry` command line.
type retryRequest struct {
	waitFlags
	names       []string
	acknowledge bool
}

func (a *app) retryCommand() *cobra.Command {
	var r retryRequest
	command := &cobra.Command{
		Use:   "retry [TABLE...]",
		Short: "Have the function try a failed or stuck batch again",
		Long:  "Have the function try a failed or stuck batch again. No rows are read from the source." + tableHelp,
		Example: `  waybill retry --wait
  waybill retry --acknowledge public.orders`,
		RunE: func(command *cobra.Command, names []string) error {
			r.names = names
			ctx := command.Context()
			return a.withBucket(ctx, func(c config.Config, bucket *store.Bucket) error {
				tables, err := a.readStatus(ctx, c, bucket, status.Query{Names: names, Unlisted: r.acknowledge})
				if err != nil {
					return err
				}
				results := []retryResult{}
				for _, t := range tables {
					outcome, err := r.run(ctx, bucket, t)
					result := retryResult{Table: t.Name, Result: outcome}
					if err != nil {
						result.Result = retryFailed
						result.Error = err.Error()
					}
					results = append(results, result)
				}
				return a.printRetries(results)
			})
		},
	}
	r.addFlags(command)
	command.Flags().BoolVar(&r.acknowledge, "acknowledge", false, "retry nothing, but accept that rows were lost, which ends the alert")
	return command
}

func (r retryRequest) run(ctx context.Context, bucket *store.Bucket, t status.Table) (string, error) {
	switch {
	case t.Refusal != nil && t.Heartbeat.Paused && len(r.names) == 0:
		return "paused", nil
	case t.Refusal != nil:
		return "", t.Refusal
	case r.acknowledge:
		return state.Acknowledge(ctx, bucket, t.Target, t.Standing)
	case t.Target == "":
		return "never pushed", nil
	default:
		return state.Retry(ctx, bucket, t.Target, r.duration())
	}
}

func (a *app) printRetries(results []retryResult) error {
	rows := [][]string{{"TABLE", "RESULT"}}
	var notes format.Notes
	var failed error
	for _, r := range results {
		rows = append(rows, []string{r.Table, r.Result})
		if r.Error != "" {
			notes.Add(r.Table, r.Error)
			failed = errReported
		}
	}
	if a.json {
		return errors.Join(a.printJSON(results), failed)
	}
	return errors.Join(a.printTable(rows, notes.Lines()), failed)
}
