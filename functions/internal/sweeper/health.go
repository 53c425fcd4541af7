package sweeper

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
)

// recordTimeout fits within reportReserve.
const recordTimeout = time.Minute

// swept is one table within one sweep.
type swept struct {
	target string
	// checked says that the final table has been compared with the ledger.
	checked bool
	// abandoned says that the table has never had a batch and that no pusher tries it any more, as after a misspelt name.
	abandoned bool
	// health stays Failed unless the table's documents are read.
	health batch.Health
}

func (t *swept) row() bqsql.TableHealth {
	f := bqsql.TableHealth{Target: t.target, Condition: t.health.Condition}
	if t.checked && f.Condition != batch.Failed && f.Condition != batch.RowsLost {
		f.Through = t.health.Through
	}
	return f
}

// updateStatusView brings the status view up to date. A view that falls behind only makes
// its readers wait, so an outage is left to the next sweep.
func (s *Sweeper) updateStatusView(ctx context.Context, tables []*swept) {
	err := s.recordHealth(ctx, tables)
	if err == nil {
		return
	}
	if class, _ := warehouse.Classify(err); class == warehouse.Outage || class == warehouse.RateLimit {
		s.Log.WarnContext(ctx, "status view not updated", "cause", err.Error())
		return
	}
	s.logStale(ctx, bqsql.StatusView, err.Error(),
		"remove the cause; if "+bqsql.StatusView+" or "+bqsql.HealthTable+" was altered, drop it, and the next sweep makes it anew")
}

func (s *Sweeper) recordHealth(ctx context.Context, tables []*swept) error {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	if err := s.Warehouse.EnsureStatus(ctx); err != nil {
		return err
	}
	rows := make([]bqsql.TableHealth, len(tables))
	for i, t := range tables {
		rows[i] = t.row()
	}
	for some := range slices.Chunk(rows, bqsql.MaxHealthRows) {
		id := "waybill_health_" + rand.Text()
		job, err := s.Warehouse.Run(ctx, id, bqsql.RecordHealth(s.Warehouse.Final(bqsql.HealthTable), some, time.Now()))
		if err != nil {
			return err
		}
		if job.Failure != nil {
			return fmt.Errorf("job %s: %w", id, job.Failure)
		}
	}
	return nil
}
