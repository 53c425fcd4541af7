package bqsql

import (
	"slices"
	"strings"
	"testing"
	"time"

	"waybill.invalid/shared/batch"
)

func TestTheLargestHealthStatementFitsAQuery(t *testing.T) {
	longest := TableHealth{Target: strings.Repeat("x", 250), Condition: batch.RowsLost, Through: time.Now()}
	health := Table{Project: "p", Dataset: strings.Repeat("d", 1024), Name: HealthTable}
	if sql := RecordHealth(health, slices.Repeat([]TableHealth{longest}, MaxHealthRows), time.Now()); len(sql) > 1_024_000 {
		t.Fatalf("%d characters", len(sql))
	}
}
