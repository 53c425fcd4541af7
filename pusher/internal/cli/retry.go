package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/pusher/internal/status"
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
						r.Result, err = state.Acknowledge(ctx, bucket, t.Target, t.Standing)
					case t.Target == "":
						r.Result, err = "never pushed", nil
					default:
						r.Result, err = state.Retry(ctx, bucket, t.Target, w.duration())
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
