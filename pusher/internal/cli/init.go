package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/initconfig"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// initResult is what `init` has written.
type initResult struct {
	Config          string `json:"config"`
	Tables          int    `json:"tables"`
	LeftOut         int    `json:"left_out"`
	PasswordRemoved bool   `json:"password_removed"`
	// Credentials are the excluded columns, as schema.table.column.
	Credentials []string `json:"credentials_excluded"`
}

func (a *app) initCommand() *cobra.Command {
	var url, bucket string
	command := &cobra.Command{
		Use:   "init",
		Short: "Inspect the database, and write a config that copies every table",
		Long: "Inspect the database, and write a config that copies every table that the role can read.\n" +
			"It excludes the columns that look like credentials.\n" +
			"It never overwrites a file, and never writes a password.",
		Example: `  waybill init --source postgres://reader@db/shop --bucket acme-waybill
  PGSERVICE=shop waybill init --bucket acme-waybill --config shop.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			bucket = cmp.Or(bucket, os.Getenv("WAYBILL_BUCKET"))
			if bucket == "" {
				return badUsage("no bucket: give --bucket NAME, or set WAYBILL_BUCKET")
			}
			_, err := os.Lstat(a.configPath)
			if err == nil {
				return badUsage(a.configPath + " exists and is left as it is: name another file with --config")
			}
			if !errors.Is(err, fs.ErrNotExist) {
				return usageError{err}
			}
			return a.initialise(command.Context(), url, bucket)
		},
	}
	command.Flags().StringVar(&url, "source", "", "the database's `URL` or key=value string (or set PG* variables)")
	command.Flags().StringVar(&bucket, "bucket", "", "the bucket's `NAME` (or set WAYBILL_BUCKET)")
	return command
}

func (a *app) initialise(ctx context.Context, url, bucket string) error {
	const connections = 4
	db, err := pg.Open(ctx, url, connections)
	if err != nil {
		return err
	}
	defer db.Close()
	draft, err := initconfig.Inspect(ctx, db, url, bucket)
	if err != nil {
		return err
	}
	if err := a.createConfig(draft.Text()); err != nil {
		return err
	}
	done := initResult{Config: a.configPath, PasswordRemoved: draft.PasswordRemoved, Credentials: draft.Credentials()}
	done.Tables, done.LeftOut = draft.Counts()
	if a.json {
		return a.printJSON(done)
	}
	text := fmt.Sprintf("Wrote %s with %s.\n", done.Config, plural(done.Tables, "table"))
	if done.LeftOut > 0 {
		text += fmt.Sprintf("Commented out, each with its reason: %d more.\n", done.LeftOut)
	}
	if len(done.Credentials) > 0 {
		text += "Excluded, as they look like credentials: " + format.Printable(strings.Join(done.Credentials, ", ")) + ".\n"
	}
	if done.PasswordRemoved {
		text += "The password is not in the file. " + initconfig.PasswordAdvice + "\n"
	}
	_, err = fmt.Fprint(a.stdout, text+"Next: `waybill check`, then `waybill push --wait`.\n")
	return err
}

// createConfig leaves a file only if the other commands can load it.
func (a *app) createConfig(text string) error {
	file, err := os.OpenFile(a.configPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return usageError{fmt.Errorf("%w: name another file with --config", err)}
	}
	_, err = file.WriteString(text)
	err = errors.Join(err, file.Close())
	if err == nil {
		_, err = a.loadConfig()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("no config was written: %w", err), os.Remove(a.configPath))
	}
	return nil
}
