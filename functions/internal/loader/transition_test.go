package loader

import (
	"encoding/json"
	"fmt"
	"testing"

	"waybill.invalid/functions/internal/failure"
	"waybill.invalid/shared/batch"
)

// progressIn returns a table that has applied batch 4 and, if it has a step, works on batches 5 and 6.
func progressIn(phase batch.Phase) batch.Progress {
	p := batch.Progress{
		Applied:    4,
		Ledgered:   4,
		Loss:       &batch.Loss{Batch: 2, Rows: 10},
		ColumnMaps: map[string]batch.ColumnMap{"t": {Columns: []batch.MappedColumn{{CopyFrom: "old"}}}},
	}
	step := &batch.Step{Receipts: []batch.Receipt{{Batch: 5}, {Batch: 6}}, Columns: 1, Loss: &batch.Loss{Batch: 5, Rows: 1}}
	switch phase {
	case batch.PhaseClaimed:
		p.Step = step
	case batch.PhaseMerging:
		step.Script = "MERGE"
		p.Step = step
	case batch.PhaseAltering:
		step.Script = "ALTER"
		step.Alters = "t"
		step.ColumnMap = &batch.ColumnMap{}
		p.Step = step
	case batch.PhaseBlocked:
		p.Failure = &batch.Failure{Batch: 5, Final: true}
	}
	return p
}

func mustNext(t *testing.T, p batch.Progress, change transition) batch.Progress {
	t.Helper()
	after, err := next(p, change)
	if err != nil {
		t.Fatal(err)
	}
	return after
}

func TestEveryTransitionFromEveryPhase(t *testing.T) {
	const (
		idle     = batch.PhaseIdle
		claimed  = batch.PhaseClaimed
		merging  = batch.PhaseMerging
		altering = batch.PhaseAltering
		blocked  = batch.PhaseBlocked
	)
	type leads = map[batch.Phase]batch.Phase
	outage := failure.New(batch.Wait, "down")
	for _, c := range []struct {
		change transition
		// want lacks the phases in which the transition is refused.
		want leads
	}{
		{mergeClaimed{}, leads{idle: claimed}},
		{scriptWritten{batch.Step{Script: "MERGE"}}, leads{claimed: merging}},
		{claimWithdrawn{}, leads{claimed: idle}},
		{merged{target: "t", row: ledgerRow{Batch: 6}}, leads{merging: idle}},
		{alterClaimed{batch.Step{Script: "ALTER", Alters: "t"}}, leads{idle: altering}},
		{altered{}, leads{altering: idle}},
		{skipped{loss: &batch.Loss{Rows: 1}}, leads{idle: idle}},
		{foundInLedger{}, leads{idle: idle}},
		{rateLimited{jobUnknown}, leads{idle: idle, claimed: idle, merging: merging, altering: altering}},
		{rateLimited{jobEnded}, leads{idle: idle, claimed: idle, merging: idle, altering: idle}},
		{attemptFailed{cause: outage, job: jobUnknown}, leads{idle: idle, claimed: idle, merging: merging, altering: altering}},
		{attemptFailed{cause: outage, job: jobEnded}, leads{idle: idle, claimed: idle, merging: idle, altering: idle}},
		{damageFound{}, leads{idle: blocked}},
		{failureAnswered{}, leads{blocked: idle}},
		{roundRestarted{}, leads{blocked: idle}},
		{noted{}, leads{idle: idle, claimed: claimed, merging: merging, altering: altering, blocked: blocked}},
	} {
		for _, phase := range []batch.Phase{idle, claimed, merging, altering, blocked} {
			before := progressIn(phase)
			after, err := next(before, c.change)
			want, allowed := c.want[phase]
			if allowed != (err == nil) || (allowed && after.Phase() != want) {
				t.Errorf("%T from %s: got %s and %v, want %q", c.change, phase, after.Phase(), err, want)
			}
			if asJSON(t, before) != asJSON(t, progressIn(phase)) {
				t.Errorf("%T from %s has changed its argument", c.change, phase)
			}
		}
	}
}

func asJSON(t *testing.T, p batch.Progress) string {
	t.Helper()
	data, err := json.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestMergeAppliesOnlyWhatTheLedgerRecords(t *testing.T) {
	p := mustNext(t, progressIn(batch.PhaseMerging), merged{target: "t", row: ledgerRow{Batch: 5, TableRows: 9}, bytesBilled: 7})
	if p.Applied != 5 || p.Rows != 9 || p.BytesBilled != 7 || p.Loss.Rows != 11 {
		t.Errorf("the progress is %+v", p)
	}
	if len(p.Receipts) != 1 || p.Receipts[0].State != batch.Success {
		t.Errorf("the receipts are %+v", p.Receipts)
	}
	if column := p.ColumnMaps["t"].Columns[0]; !column.Filled || column.CopyFrom != "" {
		t.Errorf("the column is %+v", column)
	}
}

func TestLastRetryBlocksTheTableOrAbandonsAReplacedBatch(t *testing.T) {
	corrupt := failure.New(batch.Replace, "corrupt")
	rejected := &failure.Error{Remedy: batch.Retry, Code: batch.CauseRejected}
	replaced := replacement{by: 9}
	byOperator := replacement{by: 9, byOperator: true}
	for name, c := range map[string]struct {
		failed    attemptFailed
		abandoned bool
	}{
		"corrupt":                       {attemptFailed{cause: corrupt, job: jobEnded}, false},
		"corrupt and replaced":          {attemptFailed{cause: corrupt, job: jobEnded, replaced: replaced}, true},
		"its job may yet commit":        {attemptFailed{cause: corrupt, job: jobUnknown, replaced: replaced}, false},
		"rejected and replaced":         {attemptFailed{cause: rejected, job: jobEnded, replaced: replaced}, false},
		"rejected, given up by a human": {attemptFailed{cause: rejected, job: jobEnded, replaced: byOperator}, true},
		"an outage":                     {attemptFailed{cause: failure.New(batch.Wait, "down"), job: jobEnded, replaced: byOperator}, false},
	} {
		p := progressIn(batch.PhaseMerging)
		p.Failure = &batch.Failure{Attempts: retries}
		c.failed.draft = p.Step.Receipts[0]
		p = mustNext(t, p, c.failed)
		got := fmt.Sprint(p.Phase(), " ", p.Abandoned, " ", p.Receipts[0].State == batch.Error)
		want := "blocked 0 true"
		if c.abandoned {
			want = "idle 5 false"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestStepOutlivesABlockWhileItsJobMayBeRunning(t *testing.T) {
	p := progressIn(batch.PhaseMerging)
	for range retries + 1 {
		p = mustNext(t, p, attemptFailed{cause: failure.New(batch.Wait, "down")})
	}
	if p.Phase() != batch.PhaseBlocked || p.OneByOneThrough != 0 {
		t.Fatalf("after an outage the progress is %+v", p)
	}
	if phase := mustNext(t, p, roundRestarted{}).Phase(); phase != batch.PhaseMerging {
		t.Errorf("the table goes on as %s", phase)
	}
}

func TestBatchesOfAFailedStepAreThenTakenOneByOne(t *testing.T) {
	p := mustNext(t, progressIn(batch.PhaseClaimed), attemptFailed{cause: failure.New(batch.Replace, "corrupt")})
	if p.OneByOneThrough != 6 {
		t.Errorf("one by one through batch %d, want 6", p.OneByOneThrough)
	}
}
