package cli

import (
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
	"waybill.invalid/pusher/internal/meter"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/store"
)

// waiting holds the flags of a command that can wait for the function.
type waiting struct {
	wait    bool
	timeout time.Duration
}

func (w *waiting) addFlags(command *cobra.Command) {
	command.Flags().BoolVar(&w.wait, "wait", false, "return only when the batches have their receipts")
	command.Flags().DurationVar(&w.timeout, "timeout", time.Hour, "how long --wait waits")
}

func (w *waiting) duration() time.Duration {
	if !w.wait {
		return 0
	}
	return max(w.timeout, time.Nanosecond)
}

func (a *app) pushCommand() *cobra.Command {
	var (
		options push.Options
		w       waiting
	)
	command := &cobra.Command{
		Use:   "push [TABLE...]",
		Short: "Ship what has changed since the last push",
		Example: `  waybill push --wait
  waybill push public.orders --from 2026-03-01 --to 2026-04-01
  waybill push public.orders --full
  waybill push 'sales.*'`,
		RunE: func(command *cobra.Command, names []string) error {
			if flags := command.Flags(); (flags.Changed("from") && options.From == "") || (flags.Changed("to") && options.To == "") {
				return usageError{errors.New("--from or --to is empty: give it a value of the table's cursor, or leave it out")}
			}
			ranged := options.From != "" || options.To != ""
			if ranged && options.Full {
				return usageError{errors.New("--full ships every window: leave out either it, or --from and --to")}
			}
			if options.Follow && (ranged || options.Full || options.Confirm || options.DryRun || w.wait) {
				return usageError{errors.New("--follow takes no other flag: do the one-off push first")}
			}
			options.Wait, options.Now = w.duration(), len(names) > 0 || ranged || options.Full || options.Confirm
			ctx := command.Context()
			return a.withBoth(ctx, func(c config.Config, db *pg.DB, bucket *store.Bucket) error {
				p := push.New(c, postgres.New(db), bucket)
				entries, err := namedEntries(ctx, c, db, bucket, names)
				if isUnreachable(ctx, err) && !options.DryRun {
					return recordFailure(ctx, p, names, err)
				}
				if err != nil {
					return err
				}
				options.Matched = slices.ContainsFunc(names, selection.LabelsOf(entries).IsPattern)
				options.Named = len(names) > 0 && !options.Matched
				if options.Follow {
					a.follow(ctx, p, names, entries)
					return nil
				}
				return a.printResults(a.push(ctx, *p, options, entries))
			})
		},
	}
	w.addFlags(command)
	flags := command.Flags()
	flags.BoolVar(&options.Full, "full", false, "ship every row again")
	flags.StringVar(&options.From, "from", "", "ship only, and all of, the rows whose cursor is `X` or more")
	flags.StringVar(&options.To, "to", "", "ship only, and all of, the rows whose cursor is below `Y`")
	flags.BoolVar(&options.Follow, "follow", false,
		fmt.Sprintf("keep running: ship cdc tables every few seconds, and others every %.0f minutes", config.TimerPeriod.Minutes()))
	flags.BoolVar(&options.DryRun, "dry-run", false, "show what would be shipped, and write nothing")
	flags.BoolVar(&options.Confirm, "confirm", false, "accept the change for which a table was held")
	return command
}

func namedEntries(ctx context.Context, c config.Config, db source.Database, bucket *store.Bucket, names []string) ([]selection.Entry, error) {
	entries, err := push.Entries(ctx, c.Tables, db, bucket)
	if err != nil {
		return nil, err
	}
	entries, err = selection.Named(entries, names)
	if err != nil {
		return nil, usageError{err}
	}
	return entries, nil
}

func (a *app) follow(ctx context.Context, p *push.Pusher, names []string, first []selection.Entry) {
	p.Log = newLog(a.stderr)
	p.Follow(ctx, first, func(ctx context.Context, targets []string) ([]selection.Entry, error) {
		entries, err := namedEntries(ctx, p.Config, p.Engine, p.Bucket, names)
		if isUnreachable(ctx, err) {
			return nil, recordFailureIn(ctx, p, targets, err)
		}
		return entries, err
	})
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// push runs a pusher with a progress bar on a terminal, and plain log lines otherwise.
func (a *app) push(ctx context.Context, p push.Pusher, options push.Options, entries []selection.Entry) []push.Result {
	p.Log = newLog(a.stderr)
	if isTerminal(a.stderr) {
		bar := meter.NewBar(a.stderr)
		defer bar.Close()
		p.Log, p.Meter = newLog(bar), bar
	}
	return p.Run(ctx, entries, options)
}
