package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/check"
	"waybill.invalid/pusher/internal/check/canary"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/store"
)

func (a *app) checkCommand() *cobra.Command {
	var (
		cloud   bool
		timeout time.Duration
	)
	command := &cobra.Command{
		Use:   "check",
		Short: "List every problem with the source, the tables, the bucket and the schedule",
		Long: "List every problem with the source, the tables, the bucket and the schedule, each with its fix.\n" +
			"It only reads. With --cloud it instead sends a small table of awkward values through the deployed pipeline.\n\n" +
			"Exit status: 1 if there is a problem. Advice leaves it at 0.",
		Example: `  waybill check
  waybill check --json
  waybill check --cloud`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case timeout <= 0:
				return badUsage("--timeout must be above zero, such as 10m")
			case cloud:
				return a.checkCloud(command.Context(), timeout)
			default:
				return a.check(command.Context())
			}
		},
	}
	command.Flags().BoolVar(&cloud, "cloud", false, "send a small test table through the bucket and the function to BigQuery")
	command.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long each step of --cloud may take")
	return command
}

func (a *app) check(ctx context.Context) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	db, err := pg.Open(ctx, c.Source, c.Connections)
	if err != nil {
		return err
	}
	defer db.Close()
	report, err := check.Run(ctx, c, db)
	if err != nil {
		return err
	}
	if report.Count(check.Problem) > 0 {
		err = errReported
	}
	if a.json {
		return errors.Join(a.printJSON(report), err)
	}
	return errors.Join(a.printLines(reportLines(report)...), err)
}

func labelled(label, text string) string { return fmt.Sprintf("%-9s%s", label, text) }

func reportLines(report check.Report) []string {
	var lines []string
	for _, text := range report.Passed {
		lines = append(lines, labelled("ok", text))
	}
	for _, f := range report.Findings {
		message := strings.ReplaceAll(f.Message, "\n\t", " ")
		lines = append(lines, "", labelled(string(f.Level), firstFew(f.Subjects)+": "+message))
		if f.Fix != "" {
			lines = append(lines, labelled("  fix", f.Fix))
		}
	}
	if len(report.TablesNotCopied) > 0 {
		lines = append(lines, "", "Tables and views that are not copied: "+firstFew(report.TablesNotCopied))
	}
	if len(report.ColumnsNotCopied) > 0 {
		lines = append(lines, "", "Columns that are not copied: "+firstFew(report.ColumnsNotCopied))
	}
	problems := plural(report.Count(check.Problem), "problem")
	advice := plural(report.Count(check.Advice), "piece")
	return append(lines, "", problems+", "+advice+" of advice.")
}

func firstFew(names []string) string {
	if len(names) > format.MaxNames {
		return format.Names(names) + " (--json lists all)"
	}
	return format.Names(names)
}

func (a *app) checkCloud(ctx context.Context, timeout time.Duration) error {
	return a.withBucket(ctx, func(c config.Config, bucket *store.Bucket) error {
		db, err := pg.Open(ctx, c.Source, c.Connections)
		if err != nil {
			return err
		}
		defer db.Close()
		printStep := func(s canary.Step) {
			if !a.json {
				err = errors.Join(err, a.printLines(stepLines(s)...))
			}
		}
		result := canary.Canary{Config: c, DB: db, Bucket: bucket, Timeout: timeout, Report: printStep}.Run(ctx)
		verdict := "The pipeline works. The table " + result.Target + " stays in BigQuery, and you may drop it."
		if result.Failed() {
			verdict = "The later steps were not tried. Fix this, then run `waybill check --cloud` again."
			err = errors.Join(err, errReported)
		}
		if a.json {
			return errors.Join(a.printJSON(result), err)
		}
		lines := []string{"", verdict, "", "This check cannot tell:"}
		for _, point := range result.Unsettled {
			lines = append(lines, "- "+point)
		}
		return errors.Join(a.printLines(lines...), err)
	})
}

func stepLines(s canary.Step) []string {
	text := fmt.Sprintf("%6.1fs  %s", s.Seconds, s.Name)
	if s.Error != "" {
		return []string{labelled("FAILED", text+": "+s.Error), labelled("  means", s.Meaning)}
	}
	return []string{labelled("ok", strings.TrimSuffix(text+": "+s.Detail, ": "))}
}
