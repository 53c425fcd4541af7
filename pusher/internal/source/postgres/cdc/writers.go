package cdc

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// AwaitWriters waits for the transactions that are writing to a table now. One
// that wrote before the table was published would be in no snapshot and in no stream.
func (s *Slot) AwaitWriters(ctx context.Context, table catalog.Listed) error {
	writers := `WITH ` + treeSQL(pg.Literal(pg.Name(table))) + `
SELECT concat(string_agg(DISTINCT coalesce(
    (SELECT min(x.transactionid::text::int8)::text FROM pg_locks AS x
      WHERE x.virtualtransaction = l.virtualtransaction AND x.locktype = 'transactionid' AND x.granted), l.virtualtransaction), ' '))
FROM pg_locks AS l
WHERE l.mode = 'RowExclusiveLock' AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND l.relation IN (SELECT oid FROM tree_oids)`
	var awaited []string
	deadline := time.Now().Add(patience)
	for first := true; time.Now().Before(deadline); first = false {
		row, err := s.row(ctx, writers)
		if err != nil {
			return fmt.Errorf("look for the table's writers: %w", pg.Explain(err))
		}
		now := strings.Fields(row[0])
		if first {
			awaited = now
		}
		if !slices.ContainsFunc(now, func(writer string) bool { return slices.Contains(awaited, writer) }) {
			return nil
		}
		if err := gax.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return problem.New("the first copy waits for a transaction that is writing to the table", "the next push tries again")
}
