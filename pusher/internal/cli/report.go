package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/atomicfile"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/report"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/store"
)

// reportResult is what `report` wrote.
type reportResult struct {
	File   string `json:"file"`
	Tables int    `json:"tables"`
	Bad    int    `json:"bad"`
}

func (a *app) reportCommand() *cobra.Command {
	var (
		out   string
		depth int
	)
	command := &cobra.Command{
		Use:   "report [TABLE...]",
		Short: "Write one HTML page on how complete each table is, and what it costs",
		Long: "Write one self-contained HTML page with how complete and how late each table is, what it costs,\n" +
			"and the evidence for its latest batches. It exits with 0 once the page is written, whatever the page says." + tableHelp,
		Example: `  waybill report --out report.html
  waybill report public.orders --history 3000 --out orders.html`,
		RunE: func(command *cobra.Command, names []string) error {
			switch {
			case depth < 1 && command.Flags().Changed("history"):
				return badUsage("--history must be 1 or more")
			case out == "":
				return badUsage("--out is empty: give it a file, or - for stdout")
			}
			ctx := command.Context()
			return a.withBucket(ctx, func(c config.Config, bucket *store.Bucket) error {
				tables, err := a.readStatus(ctx, c, bucket, status.Query{Names: names})
				if err != nil {
					return err
				}
				if depth == 0 {
					depth = report.DefaultDepth(len(tables))
				}
				histories, err := readHistories(ctx, bucket, tables, depth)
				if err != nil {
					return err
				}
				r, err := report.Gather(ctx, bucket, tables, histories)
				if err != nil {
					return err
				}
				return a.writeReport(r, out)
			})
		},
	}
	command.Flags().StringVarP(&out, "out", "o", "waybill-report.html", "the `FILE` to write, or - for stdout")
	command.Flags().IntVar(&depth, "history", 0, "cover the latest `N` batches of each table (default 200, fewer with over 30 tables)")
	return command
}

func (a *app) writeReport(r report.Report, out string) error {
	page, err := r.HTML()
	if err != nil {
		return err
	}
	if out == "-" {
		_, err := a.stdout.Write(page)
		return err
	}
	if err := atomicfile.Write(out, page); err != nil {
		return err
	}
	result := reportResult{File: out, Tables: len(r.Tables)}
	for _, t := range r.Tables {
		if t.Bad() {
			result.Bad++
		}
	}
	if a.json {
		return a.printJSON(result)
	}
	_, err = fmt.Fprintf(a.stdout, "Wrote %s. Tables that need attention: %d of %d.\n", out, result.Bad, result.Tables)
	return err
}
