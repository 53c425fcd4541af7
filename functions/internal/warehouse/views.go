package warehouse

import (
	"context"
	"fmt"

	"cloud.google.com/go/bigquery"

	"waybill.invalid/functions/internal/bqsql"
)

// EnsureStatus creates the status view and the table behind it, or brings the
// view up to date. It runs no job, and changes nothing that is already right.
func (w *Warehouse) EnsureStatus(ctx context.Context) error {
	health := w.Final(bqsql.HealthTable)
	stored, err := w.Get(ctx, health)
	if err == nil && stored == nil {
		err = w.Create(ctx, health, Table{
			Description: "What the latest sweep found of each table. Read " + bqsql.StatusView + " instead.",
			Columns:     bqsql.HealthColumns,
		})
	}
	if err != nil {
		return err
	}
	ledger := new(w.Final(bqsql.LedgerTable))
	stored, err = w.Get(ctx, *ledger)
	if err != nil {
		return err
	}
	if stored == nil {
		ledger = nil
	}
	return w.define(ctx, w.Final(bqsql.StatusView), bqsql.StatusQuery(health, ledger),
		"For each table that Waybill copies, the time before which every commit is verified in it.")
}

func (w *Warehouse) define(ctx context.Context, view bqsql.Table, query, description string) error {
	stored, err := w.Get(ctx, view)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	switch {
	case stored == nil:
		err = w.handle(view).Create(ctx, &bigquery.TableMetadata{ViewQuery: query, Description: description})
	case stored.metadata.ViewQuery != query:
		_, err = w.handle(view).Update(ctx, bigquery.TableMetadataToUpdate{ViewQuery: query, UseLegacySQL: false}, stored.metadata.ETag)
	}
	if err != nil && !exists(err) {
		return fmt.Errorf("define view %s: %w", view.Name, err)
	}
	return nil
}
