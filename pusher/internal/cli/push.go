package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/store"
)

// waitFlags holds the flags of a command that can wait for the function.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (w *waitFlags) addFlags(command *cobra.Command) {
	command.Flags().BoolVar(&w.wait, "wait", false, "return only when BigQuery has verified the batches")
	command.Flags().DurationVar(&w.timeout, "timeout", time.Hour, "give up on --wait after this long")
}

func (w *waitFlags) duration() time.Duration {
	if !w.wait {
		return 0
	}
	return max(w.timeout, time.Nanosecond)
}

func (a *app) pushCommand() *cobra.Command {
	var (
		options push.Options
		w       waitFlags
	)
	command := &cobra.Command{
		Use:   "push [TABLE...]",
		Short: "Ship what has changed since the last push",
		Long:  "Ship what has changed since the last push. Naming a table overrides its `every`." + tableHelp,
		Example: `  waybill push --wait
  waybill push public.orders --from 2026-03-01 --to 2026-04-01
  waybill push public.orders --full
  waybill push 'sales.*'`,
		RunE: func(command *cobra.Command, names []string) error {
			flags := command.Flags()
			if (flags.Changed("from") && options.From == "") || (flags.Changed("to") && options.To == "") {
				return badUsage("--from or --to is empty: give it a value of the table's cursor, or leave it out")
			}
			ranged := options.From != "" || options.To != ""
			if ranged && options.Full {
				return badUsage("--full ships every row, so it takes no range: leave out --full, or --from and --to")
			}
			if options.Follow && (ranged || options.Full || options.Confirm || options.DryRun || w.wait) {
				return badUsage("--follow cannot be combined with a flag for a single push: run the single push first, then `waybill push --follow`")
			}
			options.Wait = w.duration()
			options.Now = len(names) > 0 || ranged || options.Full || options.Confirm
			ctx := command.Context()
			return a.withBoth(ctx, func(c config.Config, engine source.Engine, bucket *store.Bucket) error {
				p := push.New(c, engine, bucket)
				entries, err := namedEntries(ctx, c, engine, bucket, names)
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
	flags.StringVar(&options.From, "from", "", "ship again the rows whose cursor is `X` or later, and no others")
	flags.StringVar(&options.To, "to", "", "ship again the rows whose cursor is before `Y`, and no others")
	flags.BoolVar(&options.Follow, "follow", false,
		fmt.Sprintf("keep running: ship cdc tables every few seconds, and others every %.0f minutes", config.TimerPeriod.Minutes()))
	flags.BoolVar(&options.DryRun, "dry-run", false, "show what would be shipped, and write nothing")
	flags.BoolVar(&options.Confirm, "confirm", false, "accept a change that has stopped a table until a person confirms it")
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

// push runs a pusher with a progress bar on a terminal, and plain log lines otherwise.
func (a *app) push(ctx context.Context, p push.Pusher, options push.Options, entries []selection.Entry) []push.Result {
	p.Log = newLog(a.stderr)
	if isTerminal(a.stderr) {
		bar := newProgressBar(a.stderr)
		defer bar.Close()
		p.Log = newLog(bar)
		p.Meter = bar
	}
	return p.Run(ctx, entries, options)
}
