package cli

import (
	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/dbt"
	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/store"
)

// dbtResult is what `dbt` did.
type dbtResult struct {
	Files []dbt.Result `json:"files"`
	// NotLoaded and Foreign name the tables that were left out.
	NotLoaded []string `json:"not_loaded,omitempty"`
	Foreign   []string `json:"foreign,omitempty"`
}

func (a *app) dbtCommand() *cobra.Command {
	var (
		out     string
		project dbt.Project
	)
	command := &cobra.Command{
		Use:   "dbt",
		Short: "Write dbt sources with freshness, and base models that hide deleted rows",
		Long: "Write dbt sources with freshness and descriptions, and a base model for each table.\n" +
			"The models hide Waybill's own columns, and the rows that are marked as deleted.\n" +
			"Run it again after the tables change. It never replaces a file that a person has written or edited.",
		Example: `  waybill dbt
  waybill dbt --out analytics/models/shop --source-name shop --dataset shop_raw`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if out == "" {
				return badUsage("--out is empty: give it a directory")
			}
			if err := project.Validate(); err != nil {
				return usageError{err}
			}
			ctx := command.Context()
			return a.withBucket(ctx, func(c config.Config, bucket *store.Bucket) error {
				tables, err := a.readStatus(ctx, c, bucket, status.Query{})
				if err != nil {
					return err
				}
				relations, absent, err := dbt.Read(ctx, bucket, tables)
				if err != nil {
					return err
				}
				files, err := project.Files(relations)
				if err != nil {
					return err
				}
				results, err := dbt.Write(out, files)
				if err != nil {
					return err
				}
				return a.printDBT(dbtResult{results, absent, foreignNames(tables)})
			})
		},
	}
	flags := command.Flags()
	flags.StringVarP(&out, "out", "o", "models/waybill", "the `DIR` to write to")
	flags.StringVar(&project.Source, "source-name", "waybill", "the source's `NAME` in dbt")
	flags.StringVar(&project.Dataset, "dataset", "waybill", "the final `DATASET`, unless the dbt variable NAME_dataset is set")
	flags.StringVar(&project.GoogleProject, "project", "",
		"its `PROJECT`, unless the dbt variable NAME_project is set (default: that of dbt's target)")
	return command
}

func foreignNames(tables []status.Table) []string {
	var names []string
	for _, t := range tables {
		if t.Refusal != nil {
			names = append(names, t.Name)
		}
	}
	return names
}

func (a *app) printDBT(g dbtResult) error {
	if a.json {
		return a.printJSON(g)
	}
	rows := [][]string{{"FILE", "RESULT"}}
	var notes format.Notes
	for _, r := range g.Files {
		rows = append(rows, []string{r.File, string(r.Outcome)})
		if r.Outcome == dbt.Kept {
			notes.Add(r.File, "edited or not Waybill's, so it is yours to keep up to date; delete it to have it written again")
		}
	}
	for _, name := range g.NotLoaded {
		notes.Add(name, "left out, as it is not in BigQuery yet")
	}
	for _, name := range g.Foreign {
		notes.Add(name, "left out, as its target belongs to a different database; see `waybill status`")
	}
	return a.printTable(rows, notes.Lines())
}
