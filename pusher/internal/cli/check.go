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
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/store"
)

func (a *app) checkCommand() *cobra.Command {
	var (
		cloud    bool
		patience time.Duration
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
			case patience <= 0:
				return usageError{errors.New("--timeout must be above zero, as in 10m")}
			case cloud:
				return a.checkCloud(command.Context(), patience)
			default:
				return a.check(command.Context())
			}
		},
	}
	command.Flags().BoolVar(&cloud, "cloud", false, "send a canary table through the bucket and the function to BigQuery")
	command.Flags().DurationVar(&patience, "timeout", 5*time.Minute, "how long each step of --cloud may take")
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
		return errors.Join(printJSON(a.stdout, report), err)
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
	return append(lines, "", fmt.Sprintf("%s, %s of advice.", counted(report.Count(check.Problem), "problem"), counted(report.Count(check.Advice), "piece")))
}

func firstFew(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more (--json lists all)", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (a *app) printLines(lines ...string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(printable(line) + "\n")
	}
	_, err := fmt.Fprint(a.stdout, text.String())
	return err
}

func (a *app) checkCloud(ctx context.Context, patience time.Duration) error {
	return a.withBoth(ctx, func(c config.Config, db *pg.DB, bucket *store.Bucket) error {
		var err error
		result := canary.Canary{Config: c, DB: db, Bucket: bucket, Patience: patience, Report: func(s canary.Step) {
			if !a.json {
				err = errors.Join(err, a.printLines(stepLines(s)...))
			}
		}}.Run(ctx)
		lines := []string{"", "The pipeline works. The table " + result.Target + " stays in BigQuery, and you may drop it."}
		if result.Failed() {
			lines[1], err = "The later steps were not tried. Run `waybill check --cloud` again once this is mended.", errors.Join(err, errReported)
		}
		if a.json {
			return errors.Join(printJSON(a.stdout, result), err)
		}
		lines = append(lines, "", "This check cannot settle:")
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
