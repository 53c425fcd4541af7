package push

import (
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// retained returns how many commits the change stream keeps.
func (f *fixture) retained() int64 {
	stream, err := f.db.Engine().OpenStream(f.Context(), sourcetest.BucketName)
	sourcetest.Must(f, err)
	defer stream.Close(f.Context())
	return stream.Retained()
}

func twoCapturedTables(t *testing.T) *fixture {
	f := newFixture(t, "")
	f.db.Create("other")
	f.configureAll("tables: {t: {mode: cdc}, other: {mode: cdc}}")
	f.copy(Options{})
	sourcetest.Put(f.db, "other", sourcetest.Rows(1, 1)...)
	f.update(3)
	return f
}

func TestTheStreamKeepsWhatATableLeftOutStillNeeds(t *testing.T) {
	for name, leaveOut := range map[string]func(*fixture) []selection.Entry{
		"failing": func(f *fixture) []selection.Entry {
			f.db.Fail("other", errors.New("out of order"))
			return f.entries()
		},
		"paused": func(f *fixture) []selection.Entry {
			entries := f.entries()
			entries[1].Paused = true
			return entries
		},
		"not named": func(f *fixture) []selection.Entry { return f.entries()[:1] },
	} {
		t.Run(name, func(t *testing.T) {
			f := twoCapturedTables(t)
			f.pusher().Run(t.Context(), leaveOut(f), Options{})
			f.load("t")
			f.wantCopied("t")
			if f.retained() != 2 {
				t.Errorf("the stream keeps %d commits, want 2", f.retained())
			}
			f.push(Options{}, Unchanged)
			if batches := f.load("other"); batches[len(batches)-1].Gap || f.retained() != 0 {
				t.Errorf("the stream keeps %d commits after %+v", f.retained(), batches)
			}
			f.wantCopied("other")
		})
	}
}

func TestALockedTableGoesLast(t *testing.T) {
	for name, obstacle := range map[string]func(relation uint32) error{
		"locked":     func(uint32) error { return source.ErrLocked },
		"waited for": func(relation uint32) error { return source.GaveWayError{Relations: []uint32{relation}} },
	} {
		t.Run(name, func(t *testing.T) {
			f := twoCapturedTables(t)
			f.db.Fail("other", obstacle(f.state("t").Previous.Origin.Relation))
			for _, result := range f.run(Options{}) {
				f.load(result.Target)
				f.wantCopied(result.Target)
				sourcetest.Must(t, result.Err)
			}
		})
	}
}

func TestALostStreamIsAGapAndAFreshCopy(t *testing.T) {
	f := newFixture(t, "mode: cdc, changelog: true")
	f.copy(Options{})
	f.update(3)
	f.copy(Options{})
	f.update(4)
	f.db.LoseStream()
	f.wantRefused(Options{DryRun: true}, source.ErrStreamLost.Error())
	if batches := f.copy(Options{}); !batches[0].Gap || shippedRows(batches) != 30 {
		t.Errorf("%d rows, from %+v", shippedRows(batches), batches[0])
	}
	f.load("t" + schema.ChangelogSuffix)
	want := []sourcetest.Row{{Note: sourcetest.GapNote}, {ID: 3, Place: 30, Note: "updated"}}
	if got := f.replica("t" + schema.ChangelogSuffix).Rows(); !slices.Equal(got, want) {
		t.Errorf("the changelog has %v, want %v", got, want)
	}
}

func TestAChangelogWaitsForItsTable(t *testing.T) {
	f := newFixture(t, "mode: cdc, changelog: true")
	f.db.Fail("t", errors.New("out of order"))
	if log := f.run(Options{})[1]; log.Error != "it waits for its table, public.t" {
		t.Errorf("got %+v", log)
	}
}

func TestANewCursorIsAGapOnlyIfARowHasLeftUnseen(t *testing.T) {
	for _, deleted := range [][]int64{nil, {3}} {
		f := newFixture(t, "mode: cdc")
		f.copy(Options{})
		f.update(3)
		sourcetest.Delete(f.db, "t", deleted...)
		f.configure("mode: cdc, cursor: place")
		if m := f.copy(Options{})[0]; !m.LayoutChanged || m.Gap != (deleted != nil) {
			t.Errorf("after deleting %v: %+v", deleted, m)
		}
	}
}

func TestInsertsOnlyKeepsWhatTheSourceDeletes(t *testing.T) {
	f := newFixture(t, "mode: cdc, inserts_only: true")
	f.copy(Options{})
	sourcetest.Delete(f.db, "t", 3)
	f.push(Options{Full: true}, Shipped)
	f.load("t")
	if rows := f.replica("t").Rows(); len(rows) != 30 {
		t.Errorf("%d rows are left, want 30", len(rows))
	}
}

func TestStaleRowsAreCopiedUnlessTheyAreTooMany(t *testing.T) {
	windows := batch.Windows{
		{From: 0, To: 10, Rows: 1},
		{From: 10, To: 20, Rows: 2},
		{From: 20, To: 30, Rows: 4, Pending: batch.PendingFirstLoad},
	}
	changes := source.Changes{Stale: []batch.Span{{From: 19, To: 21}}, WhyStale: errors.New("no old rows")}
	after, err := intent{request: plan.Request{Windows: windows, BatchRows: 2}}.afterChanges(changes)
	sourcetest.Must(t, err)
	for i, want := range []batch.Pending{"", batch.PendingRepair, batch.PendingRepair} {
		if got := after.request.Windows[i].Pending; got != want {
			t.Errorf("window %d is pending as %q, want %q", i, got, want)
		}
	}
	if _, err := (intent{request: plan.Request{Windows: windows, BatchRows: 1}}).afterChanges(changes); !errors.Is(err, changes.WhyStale) {
		t.Errorf("with more than a batch of them: %v", err)
	}
}

func TestACopyRemembersThatItsChangesHadAnUnfitValue(t *testing.T) {
	if !(intent{}).next(reading{unfit: 1}).origin.HasUnfit {
		t.Error("a later rename would leave the exact text under the old name")
	}
}

func TestADryRunCountsTheChangesAndTheCopy(t *testing.T) {
	f := newFixture(t, "mode: cdc")
	f.copy(Options{})
	f.update(3)
	planned := f.push(Options{Full: true, DryRun: true}, Planned)
	if shipped := f.push(Options{Full: true}, Shipped); planned.Rows != 31 || shipped.Rows != 31 {
		t.Errorf("%d rows were planned and %d shipped, want 31", planned.Rows, shipped.Rows)
	}
}

func TestACommitThatGivesWayIsTriedAgain(t *testing.T) {
	f := newFixture(t, "mode: cdc")
	f.copy(Options{})
	f.update(3)
	var gaveWay atomic.Bool
	f.bucket.Intercept(func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		_, isManifest := batch.ParseRef(r.URL.Query().Get("name"))
		if isManifest && gaveWay.CompareAndSwap(false, true) {
			f.db.GiveWay()
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		service.ServeHTTP(w, r)
	})
	f.copy(Options{})
	if !gaveWay.Load() {
		t.Error("no manifest was seen")
	}
}

func TestInsertsOnlyFindsARowThatMovesDuringItsFirstLoad(t *testing.T) {
	f := newFixture(t, "mode: cdc, inserts_only: true")
	f.config.BatchRows = 10
	p := f.pusher()
	g := newCapturedGroup(p, []*table{newTable(p, f.entries()[0], Options{})}, Options{})
	if !g.runOnce(t.Context()) {
		t.Fatal("the load has taken one batch")
	}
	f.db.Rekey("t", 3, 103)
	f.copy(Options{})
}

func TestRetiringACapturedTableIsAGapAndEndsItsChangelog(t *testing.T) {
	f := newFixture(t, "mode: cdc, changelog: true")
	f.copy(Options{})
	f.update(3)
	f.db.Drop("t")
	f.wantRefused(Options{}, "its changes since the last push would be lost")
	if m := f.copy(Options{Confirm: true})[0]; !m.Gap {
		t.Errorf("no alert would tell of the update: %+v", m)
	}
	log := f.state("t" + schema.ChangelogSuffix)
	if health := batch.Judge(log.Heartbeat, log.Progress, time.Now().Add(24*time.Hour)); health.Bad() {
		t.Errorf("a day later the changelog is %+v", health)
	}
}
