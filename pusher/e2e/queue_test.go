package e2e

import (
	"net/http"
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

// stepBatches is the most batches that one step takes.
const stepBatches = 500

// extendQueue stores batches that hold nothing new, as a pusher might have during an outage. Their events are lost.
func extendQueue(t *testing.T, r *rig.Rig, count int) (newest batch.Ref) {
	t.Helper()
	r.Drop()
	m := manifest(t, r, "t", batches(r, "t"))
	m.Parts, m.SourceRows, m.ShippedRows = []batch.Part{}, 0, 0
	for i := range m.Windows {
		m.Windows[i].Content = ""
	}
	for range count {
		m.Batch++
		newest = batch.Ref{Target: "t", Batch: m.Batch}
		r.Write(newest.Manifest(), marshalled(t, m))
	}
	return newest
}

// blockedBehind returns a table whose second batch has failed for want of a role, with more batches behind it.
func blockedBehind(t *testing.T, waiting int) (*rig.Rig, batch.Ref) {
	t.Helper()
	r := loadedPlain(t)
	r.InjectJob(faults.JobRule{Match: "_apply", Times: 4, Reason: "accessDenied", Message: "Access Denied"})
	r.Exec(plainGrowth)
	wantExit(t, r.Run("push", "--wait"), 1, "Access Denied")
	r.Settle()
	return r, extendQueue(t, r, waiting)
}

func TestLongQueueTakesAStepBeforeItIsReadWhole(t *testing.T) {
	r := loadedPlain(t)
	shipUnseen(t, r, plainGrowth)
	newest := extendQueue(t, r, 2*stepBatches)
	r.Inject(faults.Rule{Method: http.MethodPost, Match: batch.ProgressName("t"), Effect: faults.Hang})
	reads := bucketReads(r, func() {
		r.Deliver(secondBatch.Manifest())
		r.Until("the claim", func() bool { return r.Stats().Injected[faults.Hang] > 0 })
	})
	t.Logf("%d reads before the first claim, with %d batches waiting", reads, newest.Batch-1)
	if reads > stepBatches+10 {
		t.Errorf("want no more reads than one step needs")
	}
	r.Heal()
	r.Settle()
	wantVerdict(t, receipt(t, r, "t", newest.Batch), batch.Success)
	wantSame(t, r, "t", "id, v")
}

func TestQueueIsReadInParallel(t *testing.T) {
	r := loadedPlain(t)
	extendQueue(t, r, 60)
	// Reads that came one after another would never get past the first that hangs.
	const hanging = 8
	r.Inject(faults.Rule{Method: http.MethodGet, Match: batch.ManifestFile, Skip: 17, Times: hanging, Effect: faults.Hang})
	r.Deliver(secondBatch.Manifest())
	r.Until("reads side by side", func() bool { return r.Stats().Injected[faults.Hang] == hanging })
	r.Heal()
	r.Settle()
	wantVerdict(t, receipt(t, r, "t", 61), batch.Success)
}

func TestBlockedTableCostsAFewRequestsForEachEventAndRun(t *testing.T) {
	const few = 20
	r, newest := blockedBehind(t, 300)
	wantFew := func(what string, do func()) {
		t.Helper()
		reads := bucketReads(r, do)
		t.Logf("%s: %d reads", what, reads)
		if reads > few {
			t.Errorf("%s: want %d reads at most", what, few)
		}
	}
	for range 2 {
		wantFew("an event", func() { announce(r, newest) })
	}
	r.Sweep()
	wantFew("a second sweep", r.Sweep)

	r.Drop()
	wantExit(t, r.Run("push"), 1, "batch 2 is ERROR")
	r.Exec(`INSERT INTO t VALUES (9, 'nine')`)
	wantFew("a second push", func() { wantExit(t, r.Run("push"), 1, "batch 2 is ERROR") })

	r.Release()
	wantExit(t, r.Run("retry", "--wait"), 0, "verified")
	wantSame(t, r, "t", "id, v")
}

func TestReplacementIsFoundBeyondTheBatchesReadAhead(t *testing.T) {
	t.Parallel()
	for name, deliver := range map[string]func(*rig.Rig, batch.Ref){
		"by its event": announce,
		"by a sweep":   func(r *rig.Rig, _ batch.Ref) { r.Sweep() },
	} {
		t.Run(name, func(t *testing.T) {
			r, newest := blockedBehind(t, stepBatches+20)
			r.Exec(`DELETE FROM t WHERE id = 7`)
			shipOnly(t, r, "--full")
			replacement := batch.Ref{Target: "t", Batch: newest.Batch + 1}
			deliver(r, replacement)
			if got := receipt(t, r, "t", 2); got.ReplacedBy != replacement.Batch {
				t.Errorf("want batch 2 to be replaced by %d: %+v", replacement.Batch, got)
			}
			wantVerdict(t, receipt(t, r, "t", replacement.Batch), batch.Success)
			wantSame(t, r, "t", "id, v")
			r.Want(markedPlainRows, "7")
		})
	}
}

// The function does not see the batch that `--wait` has shipped to end the deferral.
func TestDeferredQueueIsMergedOnceItFillsAStep(t *testing.T) {
	r := setUp(t, plainTable, "tables: {t: {merge_every: 1h}}")
	r.Push()
	shipUnseen(t, r, plainGrowth)
	extendQueue(t, r, stepBatches+20)
	r.Release()
	r.Push("--timeout", "1m")
	wantSame(t, r, "t", "id, v")
}
