package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"waybill.invalid/pusher/internal/config"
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
		Long: "Say whether BigQuery is complete, and if not, why. With a table, also show its latest batches.\n" +
			"It reads the bucket, and exits with 1 if a table needs a person.",
		Example: `  waybill status
  waybill status public.orders --history 50
  waybill status --watch`,
		RunE: func(command *cobra.Command, names []string) error {
			if r.names = names; len(names) > 0 && !command.Flags().Changed("history") {
				r.history = namedHistory
			}
			switch {
			case r.history < 0:
				return usageError{errors.New("--history must be 0 or more")}
			case r.interval < time.Second:
				return usageError{errors.New("--interval must be 1s or more")}
			case r.prometheus && (a.json || r.watch):
				return usageError{errors.New("--prometheus goes with neither --json nor --watch: choose one")}
			}
			ctx := command.Context()
			return a.withBucket(ctx, func(c config.Config, bucket *store.Bucket) error {
				show := func(w io.Writer) error { return a.showStatus(ctx, w, c, bucket, r) }
				if r.watch {
					return a.watch(ctx, r.interval, show)
				}
				return show(a.stdout)
			})
		},
	}
	flags := command.Flags()
	flags.IntVar(&r.history, "history", 0, fmt.Sprintf("show the latest `N` batches of each table (default %d with a TABLE)", namedHistory))
	flags.BoolVar(&r.watch, "watch", false, "show it again and again, until interrupted")
	flags.DurationVar(&r.interval, "interval", 15*time.Second, "the pause between the rounds of --watch")
	flags.BoolVar(&r.prometheus, "prometheus", false, "print metrics for node_exporter's textfile collector, and exit with 0 whatever they say")
	return command
}

func (a *app) showStatus(ctx context.Context, w io.Writer, c config.Config, bucket *store.Bucket, r statusRequest) error {
	tables, err := a.readStatus(ctx, c, bucket, status.Query{Names: r.names})
	if err != nil {
		return err
	}
	if r.prometheus {
		// A script that keeps the output only on success must not drop the bad news.
		return status.WritePrometheus(w, tables, time.Now())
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
		err = printJSON(w, summaries)
	} else {
		err = printStatus(w, tables, histories)
	}
	if err == nil && slices.ContainsFunc(tables, status.Table.Bad) {
		return errReported
	}
	return err
}

// watch repeats show until ctx ends, and returns the last round's verdict. Only the first round's error stops it.
func (a *app) watch(ctx context.Context, interval time.Duration, show func(io.Writer) error) error {
	const clearScreen = "\x1b[H\x1b[2J"
	file, isFile := a.stdout.(*os.File)
	verdict := context.Canceled
	for round := 0; ; round++ {
		var screen bytes.Buffer
		if !a.json {
			if isFile && term.IsTerminal(int(file.Fd())) {
				screen.WriteString(clearScreen)
			} else if round > 0 {
				screen.WriteString("\n")
			}
			fmt.Fprintf(&screen, "%s, every %s\n\n", time.Now().UTC().Format(time.RFC3339), interval)
		}
		switch err := show(&screen); {
		case ctx.Err() != nil:
		case err == nil || errors.Is(err, errReported):
			verdict = err
			if _, err := screen.WriteTo(a.stdout); err != nil {
				return err
			}
		case round == 0:
			return err
		default:
			verdict = errReported
			newLog(a.stderr).WarnContext(ctx, "status not read", "cause", err.Error())
		}
		select {
		case <-ctx.Done():
			return verdict
		case <-time.After(interval):
		}
	}
}

func readHistories(ctx context.Context, bucket *store.Bucket, tables []status.Table, depth int) ([][]batch.Receipt, error) {
	histories, err := status.Histories(ctx, bucket, tables, depth)
	if errors.Is(err, status.ErrTooMany) {
		return nil, usageError{err}
	}
	return histories, err
}
