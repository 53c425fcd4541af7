package bqsql

import (
	"fmt"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// HealthTable holds one row for each table, which every sweep rewrites. StatusView joins it with the ledger.
const (
	HealthTable = schema.Reserved + "health"
	StatusView  = schema.Reserved + "status"
)

// HealthColumns are the columns of HealthTable and of StatusView.
var HealthColumns = []schema.Column{
	{Name: "target", Type: schema.String, Description: "The final table."},
	{Name: "verified_through", Type: schema.Timestamp, Description: "Every commit before this time is in the table."},
	{Name: "state", Type: schema.String, Description: "As `waybill status` gave it at swept_at."},
	{Name: "swept_at", Type: schema.Timestamp},
}

// MaxHealthRows keeps a statement under BigQuery's 1,024k characters, even with the longest names.
const MaxHealthRows = 2000

// forgetAfter is how long a row outlives its table's objects in the bucket.
const forgetAfter = 7 * 24 * time.Hour

// TableHealth is what a sweep has found of one table.
type TableHealth struct {
	Target    string
	Condition batch.Condition
	// Through is zero if the sweep cannot vouch for the table.
	Through time.Time
}

// RecordHealth stores up to MaxHealthRows tables. A verified-through time never
// moves back, nor past the sweep, whatever the pusher's clock says.
func RecordHealth(health Table, tables []TableHealth, sweptAt time.Time) string {
	rows := make([][]string, len(tables))
	for i, f := range tables {
		if f.Through.After(sweptAt) {
			f.Through = sweptAt
		}
		rows[i] = []string{String(f.Target), String(string(f.Condition)), micros(f.Through)}
	}
	return fmt.Sprintf(`MERGE %[1]s AS h
USING (SELECT e.target, e.state, TIMESTAMP_MICROS(NULLIF(e.through, 0)) AS through FROM %[2]s AS e) AS f
ON h.target = f.target
WHEN MATCHED AND h.swept_at <= TIMESTAMP_MICROS(%[3]s) THEN UPDATE SET
  verified_through = COALESCE(GREATEST(h.verified_through, f.through), h.verified_through, f.through),
  state = f.state, swept_at = TIMESTAMP_MICROS(%[3]s)
WHEN NOT MATCHED THEN INSERT (target, verified_through, state, swept_at) VALUES (f.target, f.through, f.state, TIMESTAMP_MICROS(%[3]s))
WHEN NOT MATCHED BY SOURCE AND h.swept_at < TIMESTAMP_MICROS(%[4]s) THEN DELETE`,
		health, inline([]string{"target", "state", "through"}, rows), micros(sweptAt), micros(sweptAt.Add(-forgetAfter)))
}

// StatusQuery defines StatusView: for each table, the later of the sweeper's
// time and the ledger's. The ledger is nil until the first batch creates it.
// Grouping also hides a row that two overlapping sweeps have both inserted.
func StatusQuery(health Table, ledger *Table) string {
	rows := "SELECT h.target, h.verified_through, h.state, h.swept_at FROM " + health.String() + " AS h"
	if ledger != nil {
		rows += "\n  UNION ALL\n  SELECT b.target, b.verified_through, CAST(NULL AS STRING), CAST(NULL AS TIMESTAMP) FROM " + ledger.String() + " AS b"
	}
	return "SELECT s.target, MAX(s.verified_through) AS verified_through, MAX(s.state) AS state, MAX(s.swept_at) AS swept_at\n" +
		"FROM (\n  " + rows + "\n) AS s\nGROUP BY s.target"
}
