// Package cli is the waybill command. Results go to stdout, and logs to stderr.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/check"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/store"
)

// The exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// errReported ends a command whose output has already said what is wrong.
var errReported = errors.New("reported")

// usageError is a fault in the command line or the config.
type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

func badUsage(text string) error { return usageError{errors.New(text)} }

// tableHelp ends the help of each command that takes tables.
const tableHelp = "\n\nA TABLE is a name from the config, a name in BigQuery, or a pattern such as 'sales.*'. The default is all tables."

// app is what every command shares.
type app struct {
	stdout, stderr io.Writer
	configPath     string
	json           bool
	// started says that the command line was accepted.
	started     bool
	printedJSON bool
}

// Main runs a command line and returns its exit status.
func Main(ctx context.Context, version string, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := &cobra.Command{
		Use:   "waybill",
		Short: "Copy PostgreSQL tables to BigQuery, and prove each batch",
		Long: "Waybill copies PostgreSQL tables to BigQuery through a bucket, and proves each batch.\n\n" +
			"Exit status: 0 all well, 1 a table failed or differs, 2 bad usage or config.",
		Example: `  waybill init --source postgres://reader@db/shop --bucket acme-waybill
  waybill check
  waybill push --wait
  waybill status`,
		Version:          version,
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	defaultConfig := cmp.Or(os.Getenv("WAYBILL_CONFIG"), "waybill.yaml")
	root.PersistentFlags().StringVarP(&a.configPath, "config", "c", defaultConfig, "the config `FILE` (or set WAYBILL_CONFIG)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the results, or the failure, as JSON")
	root.AddCommand(a.initCommand(), a.checkCommand(), a.pushCommand(), a.statusCommand(), a.retryCommand(),
		a.auditCommand(), a.reportCommand(), a.dbtCommand(), a.cdcCommand(), a.versionCommand(version))
	a.addCompletions(root)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if !errors.Is(err, errReported) {
		a.reportError(command, args, check.WithFix(err))
	}
	if !a.started || errors.As(err, new(usageError)) || errors.Is(err, config.ErrUsage) || errors.Is(err, pg.ErrBadURL) {
		return exitUsage
	}
	return exitFailed
}

// reportError prints the error that has ended a command. If that fails too, the exit status still tells.
func (a *app) reportError(command *cobra.Command, args []string, err error) {
	_, _ = fmt.Fprintf(a.stderr, "waybill: %v\n", err)
	if !a.started {
		_, _ = fmt.Fprintf(a.stderr, "See `%s --help`.\n", command.CommandPath())
		// The parser stops at the first bad flag, which may come before --json.
		a.json = a.json || slices.Contains(args, "--json")
	}
	if a.json && !a.printedJSON {
		_ = a.printFailure(command, err)
	}
}

func (a *app) loadConfig() (config.Config, error) {
	c, err := config.Load(a.configPath, os.Getenv)
	if err != nil {
		return c, usageError{err}
	}
	return c, nil
}

// withBucket runs a command that needs the config and the bucket.
func (a *app) withBucket(ctx context.Context, run func(config.Config, *store.Bucket) error) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	bucket, err := store.Open(ctx, c.Bucket)
	if err != nil {
		return err
	}
	return errors.Join(run(c, bucket), bucket.Close())
}

// openEngine prepares at most so many connections to the config's source. It does not connect yet.
func openEngine(ctx context.Context, c config.Config, connections int) (source.Engine, error) {
	db, err := pg.Open(ctx, c.Source, connections)
	if err != nil {
		return nil, err
	}
	return postgres.New(db), nil
}

// withBoth runs a command that needs the source as well.
func (a *app) withBoth(ctx context.Context, run func(config.Config, source.Engine, *store.Bucket) error) error {
	return a.withBucket(ctx, func(c config.Config, bucket *store.Bucket) error {
		engine, err := openEngine(ctx, c, c.Connections)
		if err != nil {
			return err
		}
		defer engine.Close()
		return run(c, engine, bucket)
	})
}

func newLog(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

func (a *app) versionCommand(version string) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  waybill version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return a.printJSON(map[string]string{"version": version})
			}
			return a.printLines("waybill " + version)
		},
	}
}
