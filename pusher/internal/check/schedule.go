package check

import (
	"fmt"
	"strings"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/batch"
)

const (
	day = 24 * time.Hour
	// loadsPerDay is BigQuery's quota for a project, which others' jobs share.
	loadsPerDay = 100_000
	// ledgerWritesPerRun follows from BigQuery's 25 statements in 10 seconds on one table. Each merge writes the ledger once.
	ledgerWritesPerRun = 25 * int(config.TimerPeriod/(10*time.Second))
)

// checkQuotas takes the worst case, in which every table has changed at every run.
func checkQuotas(entries []selection.Entry) []Finding {
	var loads, perRun int
	for _, e := range entries {
		if !e.Paused {
			loads += int(max(1, day/max(config.TimerPeriod, e.Every, e.MergeEvery)))
			perRun++
		}
	}
	var found []Finding
	if loads > loadsPerDay/2 {
		f := newAdvice("schedule",
			fmt.Sprintf("if every table keeps changing, that is %d load jobs a day, and BigQuery allows a project %d", loads, loadsPerDay),
			"set a longer `merge_every` under `defaults`, such as 45m, or `every` on the tables that can wait")
		if loads > loadsPerDay {
			f.Level = Problem
		}
		found = append(found, f)
	}
	if perRun > ledgerWritesPerRun/2 {
		merging := config.TimerPeriod * time.Duration(perRun) / time.Duration(ledgerWritesPerRun)
		f := newAdvice("schedule",
			fmt.Sprintf("%d tables share one ledger, which takes 25 writes in 10 seconds: if all change, merging them takes %s or more", perRun, merging),
			"spread the tables over several deployments, each with its own bucket and dataset")
		if loads > ledgerWritesPerRun*int(day/config.TimerPeriod) {
			f.Level = Problem
		}
		found = append(found, f)
	}
	return found
}

// checkPromise adds up how long a change can wait. Only a large table waits for its recheck.
func checkPromise(c config.Config, e selection.Entry, rows int64) []Finding {
	wait := max(config.TimerPeriod, e.Every) + e.MergeEvery
	var settings []string
	if e.Every > config.TimerPeriod {
		settings = append(settings, "`every`")
	}
	if e.Mode == config.Incremental && rows > c.RecheckAllBelow && e.RecheckEvery > max(config.TimerPeriod, e.Every) {
		wait = e.RecheckEvery + e.MergeEvery
		settings = append(settings, "`recheck_every`")
	}
	if e.MergeEvery > 0 {
		settings = append(settings, "`merge_every`")
	}
	// One period of the timer is left for the export and the load.
	if wait <= batch.Promise-config.TimerPeriod {
		return nil
	}
	return []Finding{newAdvice(e.Name, fmt.Sprintf("a change can wait %s before it is loaded, so it may not arrive within two hours", wait),
		"if it must, shorten "+strings.Join(settings, " or "))}
}
