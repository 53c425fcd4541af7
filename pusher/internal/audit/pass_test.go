package audit

import (
	"context"
	"errors"
	"testing"
	"time"

	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/shared/batch"
)

func TestLaggingStandby(t *testing.T) {
	r := newRig(t, incremental)
	fallBehind := r.db.Backup()
	r.insert(21, 22)
	r.push(push.Options{})
	catchUp := r.db.Backup()
	fallBehind()
	r.db.SetMoment(func(m *source.Moment) { m.Standby = true })

	snapshots := 0
	r.onSnapshot = func() { snapshots++ }
	wantFailure(t, r.audit(Options{}), "the standby is behind the last batch")
	if snapshots != 5 {
		t.Errorf("gave up after %d snapshots, want 5", snapshots)
	}
	r.wantRequests(0)

	r.onSnapshot = catchUp
	wantResult(t, r.audit(Options{}), "equal, 22 rows")
}

func TestAnotherDatabase(t *testing.T) {
	r := newPushedRig(t, incremental)
	r.db.SetMoment(func(m *source.Moment) { m.System = "other" })
	wantFailure(t, r.audit(Options{Repair: true}), "belongs to a different database")
	r.wantRequests(0)
}

func TestAnotherDatabaseAnswersMidway(t *testing.T) {
	r := newPushedRig(t, cdc)
	r.function.beforeAnswer = func(int, *batch.Answer) {
		r.db.SetMoment(func(m *source.Moment) { m.System = "other" })
	}
	wantFailure(t, r.audit(Options{}), "this is a different database than the last batch came from")
}

func TestLeakUploadsNothing(t *testing.T) {
	r := newPushedRig(t, "exclude: [place]")
	r.db.Leak(table)
	wantFailure(t, r.audit(Options{}), "under `exclude:`")
	r.wantRequests(0)
}

func TestRetiredTable(t *testing.T) {
	r := newPushedRig(t, incremental)
	r.db.Drop(table)
	r.entry = selection.Vanished(r.entry.Table, "public", table)
	wantFailure(t, r.audit(Options{}), "no such table")

	r.push(push.Options{Confirm: true, Named: true})
	wantResult(t, r.audit(Options{}), "not judged", "the table is retired")
	wantFailure(t, r.audit(Options{Before: "10"}), "no such table")
}

func TestOneTablesFailureSparesTheOthers(t *testing.T) {
	r := newPushedRig(t, incremental)
	unusable := selection.Entry{Err: errors.New("no key")}
	results := r.newAuditor(Options{}).Run(t.Context(), []selection.Entry{unusable, r.entry})
	wantFailure(t, results[0], "no key")
	wantResult(t, results[1], "equal, 20 rows")
}

// block has the function give up on a batch.
func (r *rig) block(number int64) {
	manifest, err := r.bucket.Stat(r.t.Context(), batch.Ref{Target: target, Batch: number}.Manifest())
	sourcetest.Must(r.t, err)
	edit(r, batch.ProgressName(target), func(p *batch.Progress) {
		p.Version = batch.Version
		p.Failure = &batch.Failure{
			Batch:      number,
			Generation: manifest.Generation,
			Tried:      number,
			Cause:      "quota exceeded",
			Remedy:     batch.Retry,
			Final:      true,
		}
	})
}

// pushUnapplied leaves a batch waiting in the bucket.
func (r *rig) pushUnapplied() {
	r.function.stopped = true
	r.push(push.Options{})
	r.function.stopped = false
}

func TestTableThatNeverLanded(t *testing.T) {
	tests := []struct {
		name     string
		settings string
		prepare  func(*rig)
		want     string
	}{
		{name: "never pushed", prepare: func(*rig) {}, want: "it has not been pushed: run `waybill push --wait`"},
		{name: "paused", settings: "paused: true", prepare: func(*rig) {}, want: "it is paused: remove `paused`"},
		{
			name: "failed push",
			prepare: func(r *rig) {
				r.db.Fail(table, errors.New("permission denied"))
				r.newPusher().Run(r.t.Context(), []selection.Entry{r.entry}, push.Options{})
			},
			want: "its last push failed: permission denied",
		},
		{
			name: "failed batch",
			prepare: func(r *rig) {
				r.pushUnapplied()
				r.block(1)
			},
			want: "batch 1 is ERROR: quota exceeded",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t, test.settings)
			test.prepare(r)
			wantFailure(t, r.audit(Options{}), "the table has never landed in BigQuery: "+test.want)
		})
	}
}

func TestWaitingBatch(t *testing.T) {
	r := newPushedRig(t, incremental)
	r.insert(21, 22)
	r.pushUnapplied()
	wantFailure(t, r.audit(Options{Timeout: time.Millisecond}), "batch 2 was not loaded in time")

	r.block(2)
	wantResult(t, r.audit(Options{}), "not pushed yet, 20 rows, 2 unpushed", "batch 2 is ERROR: quota exceeded")

	edit(r, batch.Ref{Target: target, Batch: 1}.Receipt(), func(receipt *batch.Receipt) { receipt.ReplacedBy = 2 })
	wantFailure(t, r.audit(Options{}), "batch 2 is ERROR: quota exceeded")
}

func TestAppliedManifestIsGone(t *testing.T) {
	r := newPushedRig(t, incremental)
	sourcetest.Must(t, r.bucket.Delete(t.Context(), batch.Ref{Target: target, Batch: 1}.Manifest()))
	wantFailure(t, r.audit(Options{}), "the manifest of batch 1 is gone")
}

func TestBatchOvertakesTheAudit(t *testing.T) {
	tests := []struct {
		name     string
		settings string
		// overtaking is the entry's settings for the batch that lands during the audit.
		overtaking string
		want       string
		requests   int
	}{
		{"the window is compared again", incremental, incremental, "equal, 22 rows", 2},
		{"a new layout starts it over", incremental, "cursor: place", "not judged, 22 rows", 2},
		{"held rows are unaffected", cdc, cdc, "equal, 20 rows", 2},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := newPushedRig(t, test.settings)
			r.onSnapshot = func() {
				r.onSnapshot = nil
				r.insert(21, 22)
				r.configure(test.overtaking)
				r.push(push.Options{})
			}
			wantResult(t, r.audit(Options{}), test.want)
			r.wantRequests(test.requests)
		})
	}
}

func TestRefusalThatABatchExplainsIsNotFinal(t *testing.T) {
	r := newPushedRig(t, incremental)
	r.function.beforeAnswer = func(number int, answer *batch.Answer) {
		if number == 1 {
			r.insert(21, 22)
			r.push(push.Options{})
			answer.Error = "no such column"
		}
	}
	wantResult(t, r.audit(Options{}), "equal, 22 rows")
}

func TestTransientRefusalIsAskedAgain(t *testing.T) {
	for _, mode := range []string{incremental, cdc} {
		t.Run(mode, func(t *testing.T) {
			r := newPushedRig(t, mode)
			r.function.beforeAnswer = func(number int, answer *batch.Answer) {
				if number == 1 {
					*answer = batch.Answer{Version: batch.Version, Error: "rate limited", Transient: true}
				}
			}
			wantResult(t, r.audit(Options{}), "equal, 20 rows")
		})
	}
}

func TestBadAnswers(t *testing.T) {
	tests := []struct {
		name     string
		spoil    func(*batch.Answer)
		want     string
		requests int
	}{
		{"a final refusal", func(a *batch.Answer) { a.Error = "access denied" }, "access denied", 1},
		{"too few windows", func(a *batch.Answer) { a.Windows = a.Windows[1:] }, "has 2 windows, but 3 were asked about", 1},
		{"too few rows", func(a *batch.Answer) { a.Windows[1].Source-- }, "has 20 rows, but 19 were compared", 5},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := newPushedRig(t, incremental)
			r.function.beforeAnswer = func(_ int, answer *batch.Answer) { test.spoil(answer) }
			wantFailure(t, r.audit(Options{}), test.want)
			r.wantRequests(test.requests)
		})
	}
}

func TestNoAnswerInTime(t *testing.T) {
	r := newPushedRig(t, incremental)
	r.function.stopped = true
	// The deadline may cut an upload off, which can then land after its deletion. So requests are not checked here.
	result := r.newAuditor(Options{Timeout: 50 * time.Millisecond}).Run(t.Context(), []selection.Entry{r.entry})[0]
	wantFailure(t, result, "no answer came in time")
	r.wantNoAuditParts()
}

func TestSignalLeavesNothingBehind(t *testing.T) {
	r := newPushedRig(t, incremental)
	ctx, signal := context.WithCancel(t.Context())
	defer signal()
	r.function.beforeAnswer = func(int, *batch.Answer) { signal() }
	result := r.newAuditor(Options{}).Run(ctx, []selection.Entry{r.entry})[0]
	r.function.answering.Wait()
	wantFailure(t, result, "stopped before it was done")
	r.wantNoRequests()
	r.wantNoAuditParts()
}

func TestAnotherAuditsRequestIsKept(t *testing.T) {
	r := newPushedRig(t, incremental)
	name := batch.AuditRef{Target: target, ID: "other"}.Request()
	r.function.stopped = true
	sourcetest.Must(t, r.bucket.Put(t.Context(), name, []byte("{}")))
	r.function.stopped = false
	wantResult(t, r.newAuditor(Options{}).Run(t.Context(), []selection.Entry{r.entry})[0], "equal, 20 rows")
	if _, err := r.bucket.Stat(t.Context(), name); err != nil {
		t.Errorf("a request that may be in use: %v", err)
	}
}
