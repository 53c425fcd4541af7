package cli

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/audit"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/store"
)

func (a *app) auditCommand() *cobra.Command {
	var options audit.Options
	command := &cobra.Command{
		Use:   "audit [TABLE...]",
		Short: "Compare the source with BigQuery, value by value",
		Long: "Compare the source with BigQuery, value by value, and report missing, extra, doubled and different rows.\n" +
			"Changes that are not pushed yet do not count, except those that --before covers." + tableHelp,
		Example: `  waybill audit
  waybill audit public.orders --repair
  waybill audit public.orders --before 2026-01-01`,
		RunE: func(command *cobra.Command, names []string) error {
			before := command.Flags().Changed("before")
			switch {
			case before && options.Before == "":
				return badUsage("--before is empty: give it a value of the table's cursor")
			case before && options.Quick:
				return badUsage("--before must compare every value, and --quick compares none: leave out --quick")
			case options.Timeout <= 0:
				return badUsage("--timeout must be above zero, such as 1h")
			}
			return a.withBoth(command.Context(), func(c config.Config, engine source.Engine, bucket *store.Bucket) error {
				entries, err := namedEntries(command.Context(), c, engine, bucket, names)
				if err != nil {
					return err
				}
				pusher := push.New(c, engine, bucket)
				auditor := audit.Auditor{
					Config:     c,
					Engine:     engine,
					Bucket:     bucket,
					Log:        newLog(a.stderr),
					CheckLeaks: pusher.CheckLeaks,
					Throttles:  pusher.Throttles,
					Options:    options,
				}
				// There is one progress bar, and one replication slot.
				var pushing sync.Mutex
				auditor.Push = func(ctx context.Context, options push.Options, e selection.Entry) push.Result {
					pushing.Lock()
					defer pushing.Unlock()
					return a.push(ctx, *pusher, options, []selection.Entry{e})[0]
				}
				return a.printAudit(auditor.Run(command.Context(), entries))
			})
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.Quick, "quick", false, "compare only row counts, keys and row versions, and upload no rows")
	flags.BoolVar(&options.Repair, "repair", false, "ship again the ranges of rows that differ, then audit them again")
	flags.StringVar(&options.Before, "before", "", "exit with 0 only if every row whose cursor is before `X` is in BigQuery")
	flags.DurationVar(&options.Timeout, "timeout", time.Hour, "how long to wait for each answer from the function")
	return command
}

func (a *app) printAudit(results []audit.Result) error {
	rows := [][]string{{"TABLE", "RESULT", "ROWS", "MISSING", "EXTRA", "DOUBLED", "DIFFERENT", "NOT PUSHED"}}
	var notes format.Notes
	var failures error
	for _, r := range results {
		row := []string{r.Table, string(r.Outcome), count(r.Rows)}
		for _, finding := range r.Findings() {
			row = append(row, count(finding.Rows))
		}
		rows = append(rows, append(row, count(r.Unpushed)))
		for _, note := range r.Notes {
			notes.Add(r.Table, note)
		}
		if r.Err != nil {
			notes.Add(r.Table, r.Error)
		}
		if !r.OK {
			failures = errors.Join(failures, errReported, r.Err)
		}
	}
	if a.json {
		return errors.Join(a.printJSON(results), failures)
	}
	return errors.Join(a.printTable(rows, notes.Lines()), failures)
}
