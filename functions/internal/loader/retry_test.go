package loader

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/inprocess"
)

// The merge only inserts, so nothing in BigQuery would stop it from running twice.
func TestAnyWriteMayFail(t *testing.T) {
	t.Parallel()
	for _, afterEffect := range []bool{false, true} {
		for _, crashes := range []bool{false, true} {
			t.Run(fmt.Sprintf("afterEffect=%t,crashes=%t", afterEffect, crashes), func(t *testing.T) {
				t.Parallel()
				cloud := inprocess.Start(t)
				// A table that is loaded first creates the ledger, so that all the others make the same writes.
				warmUp := fixtureIn(t, cloud, "first")
				warmUp.apply(warmUp.NextBatch(batch.AddedRows))
				write := 1
				for survivesBreak(t, cloud, inprocess.Break{Write: write, AfterEffect: afterEffect}, crashes) {
					write++
				}
				if write < 10 {
					t.Errorf("only %d writes were broken", write-1)
				}
			})
		}
	}
}

// survivesBreak loads a new table across a broken write. It returns false if there were not that many writes.
func survivesBreak(t *testing.T, cloud *inprocess.Cloud, broken inprocess.Break, crashes bool) bool {
	f := fixtureIn(t, cloud, fmt.Sprint("write", broken.Write))
	ref := f.Commit(f.NextBatch(batch.AddedRows))
	ctx, crash := context.WithCancel(t.Context())
	defer crash()
	if crashes {
		broken.BeforeReply = crash
	}
	cloud.BreakWrite(broken)
	err := f.loader.Arrived(ctx, ref.Manifest(), 0)
	writes := cloud.BreakWrite(inprocess.Break{})
	// Only an event that has failed is delivered again.
	if err != nil {
		f.deliver(ref)
	}
	if r := f.receipt(1); r.State != batch.Success || f.Progress().Phase() != batch.PhaseIdle {
		t.Errorf("%s ends with the receipt %+v", f.Target, r)
	}
	f.WantRows("101=b 1=a")
	return writes >= broken.Write
}

func TestEventsThatComeTogetherApplyEachBatchOnce(t *testing.T) {
	f := newFixture(t)
	refs := []batch.Ref{f.Commit(f.NextBatch(batch.AddedRows))}
	f.Set(2, "c")
	refs = append(refs, f.Commit(f.NextBatch(batch.AddedRows)))
	var events sync.WaitGroup
	for i := range 6 {
		events.Go(func() {
			if err := f.loader.Arrived(t.Context(), refs[i%2].Manifest(), 0); err != nil {
				t.Error(err)
			}
		})
	}
	events.Wait()
	f.WantRows("101=b 1=a 2=c")
	f.wantLedger("1 2")
}

func TestFailedJobsThatLeaveTheBatchApplied(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rule     faults.JobRule
		attempts int
	}{
		"a job that fails once it has committed": {faults.JobRule{Match: "_apply", Reason: "internalError", AfterEffect: true}, 1},
		"a job that fails once":                  {faults.JobRule{Match: "_apply", Reason: "backendError"}, 2},
		"a ledger that cannot be read at first":  {faults.JobRule{Match: "_ledger", Reason: "backendError"}, 1},
		"more rate limits than retries":          {faults.JobRule{Match: "_load", Reason: "rateLimitExceeded", Times: retries + 2}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.failJobs(c.rule)
			if r := f.apply(f.NextBatch(batch.AddedRows)); r.Attempts != c.attempts {
				t.Errorf("took %d attempts, want %d", r.Attempts, c.attempts)
			}
			f.WantRows("101=b 1=a")
		})
	}
}

func TestSweepStartsAFreshRoundAfterAnOutage(t *testing.T) {
	f := newFixture(t)
	f.failJobs(faults.JobRule{Match: "_load", Reason: "backendError", Times: retries + 1})
	m := f.NextBatch(batch.AddedRows)
	if r := f.push(m); r.State != batch.Error || r.Attempts != retries+1 {
		t.Errorf("the receipt is %+v", r)
	}
	f.deliver(batch.Ref{Target: f.Target, Batch: 1})
	f.wantBlocked(batch.Wait, "BigQuery")
	f.wantLogged(logs.BatchError, 1)

	f.tend()
	f.WantRows("101=b 1=a")
}

func TestBadBatchBlocksItsTable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil  func(*batch.Manifest)
		remedy batch.Remedy
		cause  string
	}{
		"newer format":  {func(m *batch.Manifest) { m.Version++ }, batch.Retry, "newer"},
		"invalid":       {func(m *batch.Manifest) { m.Windows = nil }, batch.Replace, "window"},
		"wrong total":   {func(m *batch.Manifest) { m.ShippedRows++ }, batch.Replace, "shipped_rows"},
		"corrupt part":  {func(m *batch.Manifest) { m.Parts[0].CRC32C++ }, batch.Replace, "is corrupt"},
		"other values":  {func(m *batch.Manifest) { m.Parts[0].Checksum++ }, batch.Replace, "wrong checksum"},
		"other records": {func(m *batch.Manifest) { m.Parts[0].Tag++ }, batch.Replace, "read 0 records"},
		"other stamp":   {func(m *batch.Manifest) { m.Windows[1].Versions++ }, batch.Replace, "window check"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			m := f.NextBatch(batch.AddedRows)
			c.spoil(&m)
			if r := f.push(m); r.State != batch.Error || r.Remedy != c.remedy {
				t.Errorf("the receipt is %+v", r)
			}
			f.wantBlocked(c.remedy, c.cause)
			final, err := f.Warehouse.Get(t.Context(), f.Warehouse.Final(f.Target))
			if err != nil || (final != nil && final.Rows > 0) {
				t.Errorf("rows were written: %v", err)
			}
		})
	}
}

func TestReplacementKeepsTheIntactPartsAndAlertsForTheLost(t *testing.T) {
	f := newFixture(t)
	lost := f.NextBatch(batch.AddedRows)
	f.Must(f.Bucket.Delete(t.Context(), lost.Parts[0].Name))
	f.push(lost)
	f.wantBlocked(batch.Replace, "is missing")
	f.Set(2, "purged")
	f.push(f.NextBatch(batch.AddedRows))
	f.Delete(1)
	f.Delete(2)

	f.apply(f.replacementOf(1))
	f.WantRows("101=b 2=purged(marked)")
	if r := f.receipt(2); r.State != batch.Error || r.ReplacedBy != 3 || !strings.Contains(r.Cause, "batch 1 failed") {
		t.Errorf("a replaced batch has the receipt %+v", r)
	}
	if loss := f.Progress().Loss; loss == nil || loss.Rows != 2 {
		t.Errorf("the loss is %+v, want 2 rows", loss)
	}
	f.wantLogged(logs.RowsLost, 1)
}

func TestSweepFindsAReplacementWhoseEventWasLost(t *testing.T) {
	f := newFixture(t)
	unreadable := f.NextBatch(batch.AddedRows)
	unreadable.Lineage = ""
	f.push(unreadable)
	for range 2 * eventSearch {
		f.Commit(f.NextBatch(batch.AddedRows))
	}
	replacement := f.Commit(f.replacementOf(1))

	f.deliver(batch.Ref{Target: f.Target, Batch: 2})
	if p := f.Progress(); p.Searched != 1+eventSearch || p.Applied != 0 {
		t.Errorf("an event has searched up to batch %d, and applied %d", p.Searched, p.Applied)
	}
	f.tend()
	f.WantRows("101=b 1=a")
	if p := f.Progress(); p.Applied != replacement.Batch || p.Loss == nil || p.Loss.Batch != 1 {
		t.Errorf("applied %d with the loss %+v", p.Applied, p.Loss)
	}
}

func TestClaimIsWithdrawnWhenItsManifestIsUploadedAgain(t *testing.T) {
	f := newFixture(t)
	m := f.NextBatch(batch.AddedRows)
	ref := f.Commit(m)
	// The first write is the claim.
	f.cloud.BreakWrite(inprocess.Break{Write: 1, AfterEffect: true})
	if err := f.loader.Arrived(t.Context(), ref.Manifest(), 0); err == nil || f.Progress().Phase() != batch.PhaseClaimed {
		t.Fatalf("the table is %s, after the error %v", f.Progress().Phase(), err)
	}
	withdrawn := f.Progress().Step.ID
	if r := f.apply(m); strings.HasPrefix(r.Jobs[0], withdrawn) {
		t.Errorf("the old claim was carried out: %v", r.Jobs)
	}
}
