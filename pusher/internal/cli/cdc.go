package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// cdcPlanner returns the statements that a `cdc` command calls for.
type cdcPlanner func(context.Context, config.Config, *pg.DB) ([]cdc.Statement, error)

// cdcRequest is a `cdc setup` or `cdc teardown` command line.
type cdcRequest struct {
	ownerURL string
	apply    bool
}

func (a *app) cdcCommand() *cobra.Command {
	var r cdcRequest
	setup := &cobra.Command{
		Use:   "setup",
		Short: "Print the SQL that the cdc tables still need, or run it",
		Example: `  waybill cdc setup
  waybill cdc setup --apply --source postgres://postgres@db/shop`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.runCDC(command.Context(), r, planSetup)
		},
	}
	setup.Flags().BoolVar(&r.apply, "apply", false, "run the SQL")

	var dryRun bool
	teardown := &cobra.Command{
		Use:     "teardown",
		Short:   "Remove the replication slot and the publications",
		Example: "  waybill cdc teardown --source postgres://postgres@db/shop",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			r.apply = !dryRun
			return a.runCDC(command.Context(), r, planTeardown)
		},
	}
	teardown.Flags().BoolVar(&dryRun, "dry-run", false, "only print the SQL")

	command := &cobra.Command{
		Use:     "cdc",
		Short:   "Set up, or remove, what `mode: cdc` needs in PostgreSQL",
		Example: "  waybill cdc setup",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.PersistentFlags().StringVar(&r.ownerURL, "source", "",
		"the `URL` for running the SQL, with a role that owns the tables (default: the config's source)")
	command.AddCommand(setup, teardown)
	return command
}

// runCDC prints the planned statements or, if they are to be applied, those that have run.
func (a *app) runCDC(ctx context.Context, r cdcRequest, plan cdcPlanner) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	db, err := pg.Open(ctx, c.Source, 1)
	if err != nil {
		return err
	}
	statements, err := plan(ctx, c, db)
	db.Close()
	if err != nil {
		return err
	}
	if r.apply {
		statements, err = cdc.Run(ctx, cmp.Or(r.ownerURL, c.Source), statements)
	}
	if err != nil && len(statements) == 0 {
		// An empty list would read as nothing to do.
		return err
	}
	return errors.Join(a.printStatements(cdc.Texts(statements)), err)
}

func planTeardown(ctx context.Context, c config.Config, db *pg.DB) ([]cdc.Statement, error) {
	return cdc.Teardown(ctx, db, c.Bucket)
}

func planSetup(ctx context.Context, c config.Config, db *pg.DB) ([]cdc.Statement, error) {
	listed, err := db.List(ctx)
	if err != nil {
		return nil, err
	}
	entries := selection.Captured(selection.Entries(c.Tables, listed))
	if len(entries) == 0 {
		return nil, badUsage("no table of the config has `mode: cdc`: set it on a table first")
	}
	if !slices.ContainsFunc(entries, func(e selection.Entry) bool { return !errors.Is(e.Err, selection.ErrVanished) }) {
		return nil, problem.Wrap(fmt.Errorf("%s: %w", entries[0].Name, entries[0].Err), "correct the name, or the database that `source` names")
	}
	setup, err := cdc.Inspect(ctx, db, c.Bucket, entries)
	if err == nil && len(setup.Problems) > 0 {
		err = fmt.Errorf("nothing was changed:\n%w", errors.Join(setup.Problems...))
	}
	return setup.Statements, err
}

func (a *app) printStatements(statements []string) error {
	if a.json {
		return a.printJSON(append([]string{}, statements...))
	}
	if len(statements) == 0 {
		return a.printLines("-- nothing to do")
	}
	_, err := fmt.Fprint(a.stdout, strings.Join(statements, ";\n")+";\n")
	return err
}
