package loader

import (
	"testing"
	"time"

	"waybill.invalid/shared/batch"
)

func TestRemovedRowsAreThoseThatOnlyBigQueryHad(t *testing.T) {
	recorded := rowCounts{Rows: 100, Marked: 60}
	for name, c := range map[string]struct {
		target string
		found  rowCounts
		want   int64
	}{
		"intact":                {"t", recorded, 0},
		"dropped":               {"t", rowCounts{}, 60},
		"marked rows deleted":   {"t", rowCounts{Rows: 93, Marked: 53}, 7},
		"unmarked rows deleted": {"t", rowCounts{Rows: 93, Marked: 60}, 0},
		"marks cleared":         {"t", rowCounts{Rows: 100}, 0},
		"ahead of the progress": {"t", rowCounts{Rows: 120, Marked: 70}, 0},
		"changelog":             {"t__changelog", rowCounts{Rows: 93, Marked: 60}, 7},
	} {
		if got := removedFrom(c.target, recorded, c.found); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestShortfallIsCountedOnlyWhenTheReloadEnds(t *testing.T) {
	missing, whole := batch.Shortfall{Rows: 100, Unmarked: true}, batch.Shortfall{Rows: 100}
	for name, c := range map[string]struct {
		shortfall batch.Shortfall
		step      batch.Step
		tableRows int64
		want      batch.Removal
	}{
		"under way":                   {missing, batch.Step{}, 10, batch.Removal{}},
		"all given back":              {missing, batch.Step{Completes: true}, 105, batch.Removal{}},
		"smaller":                     {missing, batch.Step{Completes: true}, 40, batch.Removal{Rows: 60}},
		"rows left, and others came":  {missing, batch.Step{Completes: true, RowsLeft: true}, 105, batch.Removal{More: true}},
		"rows left that BigQuery had": {whole, batch.Step{Completes: true, RowsLeft: true}, 100, batch.Removal{}},
	} {
		if got := judgeShortfall(c.shortfall, c.step, c.tableRows); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestOnlyNewsOfARemovalAlertsAgain(t *testing.T) {
	now := time.Date(2026, 1, 10, 0, 0, 0, 0, time.UTC)
	intactAt := now.Add(-time.Hour)
	for name, c := range map[string]struct {
		found  batch.Removal
		alerts int
		kept   int
	}{
		"nothing":        {batch.Removal{Table: "t", IntactAt: now}, 0, 1},
		"the same again": {batch.Removal{Table: "t", IntactAt: intactAt, Rows: 60}, 0, 1},
		"a part of it":   {batch.Removal{Table: "t", IntactAt: intactAt, Rows: 57}, 0, 1},
		"grown":          {batch.Removal{Table: "t", IntactAt: intactAt, Rows: 70}, 1, 1},
		"perhaps more":   {batch.Removal{Table: "t", IntactAt: intactAt, More: true}, 1, 1},
		"a later one":    {batch.Removal{Table: "t", IntactAt: now, Rows: 1}, 1, 2},
		"another table":  {batch.Removal{Table: "t__history", IntactAt: intactAt, Rows: 1}, 1, 2},
	} {
		p := batch.Progress{Removals: withRemoval(nil, batch.Removal{Table: "t", IntactAt: intactAt, Rows: 60}, now)}
		var beat batch.Heartbeat
		beat.Acknowledge(p)
		// Another instance's clock may be behind.
		p.Removals = withRemoval(p.Removals, c.found, now.Add(-time.Second))
		if alerts := p.Unacknowledged(beat); len(alerts) != c.alerts || len(p.Removals) != c.kept {
			t.Errorf("%s: want %d alerts of %d removals: %+v", name, c.alerts, c.kept, p.Removals)
		}
	}
}
