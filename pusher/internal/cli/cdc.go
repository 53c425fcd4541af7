package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

func (a *app) cdcCommand() *cobra.Command {
	var (
		owner string
		apply bool
	)
	// run runs the statements that plan returns, or only prints them.
	run := func(ctx context.Context, plan func(config.Config, *pg.DB) ([]cdc.Statement, error)) error {
		c, err := a.loadConfig()
		if err != nil {
			return err
		}
		db, err := pg.Open(ctx, c.Source, 1)
		if err != nil {
			return err
		}
		statements, err := plan(c, db)
		db.Close()
		if err != nil {
			return err
		}
		done := statements
		if apply {
			done, err = cdc.Run(ctx, cmp.Or(owner, c.Source), statements)
		}
		return errors.Join(a.printStatements(cdc.Texts(done)), err)
	}
	setup := &cobra.Command{
		Use:   "setup",
		Short: "Print the SQL that the cdc tables still need, or run it",
		Example: `  waybill cdc setup
  waybill cdc setup --apply --source postgres://postgres@db/shop`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			return run(ctx, func(c config.Config, db *pg.DB) ([]cdc.Statement, error) { return planSetup(ctx, c, db) })
		},
	}
	setup.Flags().BoolVar(&apply, "apply", false, "run the SQL")
	teardown := &cobra.Command{
		Use:     "teardown",
		Short:   "Remove the slot and the publications",
		Example: "  waybill cdc teardown --source postgres://postgres@db/shop",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			dryRun, err := command.Flags().GetBool("dry-run")
			if err != nil {
				return err
			}
			apply = !dryRun
			return run(ctx, func(c config.Config, db *pg.DB) ([]cdc.Statement, error) { return cdc.Teardown(ctx, db, c.Bucket) })
		},
	}
	teardown.Flags().Bool("dry-run", false, "only print the SQL")
	command := &cobra.Command{
		Use: "cdc", Short: "Set up, or remove, what `mode: cdc` needs in PostgreSQL", Example: "  waybill cdc setup",
		Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.PersistentFlags().StringVar(&owner, "source", "", "run the SQL over this `URL`, as a role that owns the tables, in place of the config's")
	command.AddCommand(setup, teardown)
	return command
}

func planSetup(ctx context.Context, c config.Config, db *pg.DB) ([]cdc.Statement, error) {
	listed, err := db.List(ctx)
	if err != nil {
		return nil, err
	}
	entries := selection.Captured(selection.Entries(c.Tables, listed))
	if len(entries) == 0 {
		return nil, usageError{errors.New("no table of the config has `mode: cdc`")}
	}
	setup, err := cdc.Inspect(ctx, db, c.Bucket, entries)
	if err == nil && len(setup.Problems) > 0 {
		err = fmt.Errorf("nothing was changed:\n%w", errors.Join(setup.Problems...))
	}
	return setup.Statements, err
}

func (a *app) printStatements(statements []string) error {
	if a.json {
		return printJSON(a.stdout, append([]string{}, statements...))
	}
	text := "-- nothing to do\n"
	if len(statements) > 0 {
		text = ""
	}
	for _, statement := range statements {
		text += statement + ";\n"
	}
	_, err := fmt.Fprint(a.stdout, text)
	return err
}
