package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/check"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// namedHistory is how many batches are shown of a table that is named.
const namedHistory = 10

// statusRequest is a `status` command line.
type statusRequest struct {
	names             []string
	history           int
	watch, prometheus bool
	interval          time.Duration
}

func (a *app) statusCommand() *cobra.Command {
	var r statusRequest
	command := &cobra.Command{
		Use:   "status [TABLE...]",
		Short: "Say whether BigQuery is complete, and if not, why",
		Long: "Say whether BigQuery is complete, and if not, why. For a named table, also show its latest batches.\n" +
			"It reads the bucket, and exits with 1 if a table has a problem." + tableHelp,
		Example: `  waybill status
  waybill status public.orders --history 50
  waybill status --watch`,
		RunE: func(command *cobra.Command, names []string) error {
			r.names = names
			// A pattern may stand for hundreds of tables.
			hasPattern := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "*") })
			if len(names) > 0 && !hasPattern && !command.Flags().Changed("history") {
				r.history = namedHistory
			}
			switch {
			case r.history < 0:
				return badUsage("--history must be 0 or more")
			case r.interval < time.Second:
				return badUsage("--interval must be 1s or more")
			case r.prometheus && (a.json || r.watch):
				return badUsage("--prometheus cannot be combined with --json or --watch: choose one")
			}
			ctx := command.Context()
			return a.withBucket(ctx, func(c config.Config, bucket *store.Bucket) error {
				show := func(a *app) error { return a.showStatus(ctx, c, bucket, r) }
				if r.watch {
					return a.watch(ctx, r.interval, show)
				}
				return show(a)
			})
		},
	}
	flags := command.Flags()
	flags.IntVar(&r.history, "history", 0,
		fmt.Sprintf("show the latest `N` batches of each table (default %d for a named table)", namedHistory))
	flags.BoolVar(&r.watch, "watch", false, "refresh the status until interrupted")
	flags.DurationVar(&r.interval, "interval", 15*time.Second, "the time between refreshes under --watch")
	flags.BoolVar(&r.prometheus, "prometheus", false,
		"print metrics for node_exporter's textfile collector, and exit with 0 whatever they say")
	return command
}

func (a *app) showStatus(ctx context.Context, c config.Config, bucket *store.Bucket, r statusRequest) error {
	tables, err := a.readStatus(ctx, c, bucket, status.Query{Names: r.names})
	if err != nil {
		return err
	}
	if r.prometheus {
		// A script that keeps the output only on success must not drop the bad news.
		return status.WritePrometheus(a.stdout, tables, time.Now())
	}
	histories, err := readHistories(ctx, bucket, tables, r.history)
	if err != nil {
		return err
	}
	if a.json {
		summaries := make([]status.Summary, len(tables))
		for i, t := range tables {
			summaries[i] = t.Summarize(histories[i])
		}
		err = a.printJSON(summaries)
	} else {
		err = a.printStatus(tables, histories)
	}
	if err == nil && slices.ContainsFunc(tables, status.Table.Bad) {
		return errReported
	}
	return err
}

// watch repeats show until ctx ends, and returns the last result. Only an error of the first run stops it.
func (a *app) watch(ctx context.Context, interval time.Duration, show func(*app) error) error {
	last := context.Canceled
	for run := 0; ; run++ {
		// The screen is drawn at once, so that it does not flicker.
		screen := bytes.NewBufferString(a.watchHeader(run, interval))
		buffered := *a
		buffered.stdout = screen
		err := show(&buffered)
		switch {
		case ctx.Err() != nil:
			return last
		case err == nil || errors.Is(err, errReported):
			last = err
			_, err = screen.WriteTo(a.stdout)
		case run > 0:
			last = errReported
			err = a.warnOfUnreadStatus(ctx, err)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(interval):
		}
	}
}

func (a *app) watchHeader(run int, interval time.Duration) string {
	const clearScreen = "\x1b[H\x1b[2J"
	header := fmt.Sprintf("%s, every %s\n\n", format.Time(time.Now()), interval)
	switch {
	case a.json:
		return ""
	case isTerminal(a.stdout):
		return clearScreen + header
	case run > 0:
		return "\n" + header
	default:
		return header
	}
}

func (a *app) warnOfUnreadStatus(ctx context.Context, cause error) error {
	newLog(a.stderr).WarnContext(ctx, "status not read", "cause", cause.Error())
	if a.json {
		return a.printJSON(failedStatus(check.WithFix(cause)))
	}
	return nil
}

func readHistories(ctx context.Context, bucket *store.Bucket, tables []status.Table, depth int) ([][]batch.Receipt, error) {
	histories, err := status.Histories(ctx, bucket, tables, depth)
	if errors.Is(err, status.ErrTooMany) {
		return nil, usageError{err}
	}
	return histories, err
}
