package push

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

func TestEveryModeFollowsItsTable(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.copy(Options{})
		f.push(Options{}, Unchanged)

		f.update(3)
		sourcetest.Put(f.db, "t", sourcetest.Row{ID: 4, Place: sourcetest.Null, Note: "moved"}, sourcetest.Row{ID: 31, Place: 5, Note: "late"})
		sourcetest.Delete(f.db, "t", 20)
		f.copy(Options{})
		if marked := f.replica("t").Marked; len(marked) != 1 || marked[0].ID != 20 {
			f.Errorf("marked %v, want row 20", marked)
		}
		s := f.state("t")
		if beat := s.Heartbeat; beat.Batch != s.Last || beat.Through.IsZero() || beat.Error != "" || beat.PendingWindows > 0 {
			f.Errorf("after batch %d the heartbeat is %+v", s.Last, beat)
		}
	})
}

func TestFullShipsEveryRowAndAcceptsTheTable(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.copy(Options{})
		f.replica("t").Stored = nil
		batches := f.copy(Options{Full: true})
		if !batches[0].AcceptTable || !batches[0].Repair || shippedRows(batches) != 30 {
			f.Errorf("%d rows, from %+v", shippedRows(batches), batches[0])
		}
	})
}

func TestADryRunWritesNothing(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		result := f.push(Options{DryRun: true}, Planned)
		if result.Rows != 30 || result.Bytes == 0 || result.Billed == 0 || len(f.objects("")) > 0 {
			f.Errorf("%+v leaves %v", result, f.objects(""))
		}
		f.copy(Options{})
		f.push(Options{DryRun: true}, Unchanged)

		f.update(3)
		before := f.objects("")
		planned := f.push(Options{DryRun: true}, Planned)
		if !slices.Equal(f.objects(""), before) {
			f.Error("the bucket has changed")
		}
		if rows := shippedRows(f.copy(Options{})); rows != planned.Rows {
			f.Errorf("%d rows were planned, and %d shipped", planned.Rows, rows)
		}
	})
}

// breakWrite has the nth request that is not a GET fail, and reports whether there has been one.
func (f *fixture) breakWrite(n int64, afterEffect bool) (broken func() bool) {
	var writes atomic.Int64
	f.bucket.Intercept(func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		if r.Method == http.MethodGet || writes.Add(1) != n {
			service.ServeHTTP(w, r)
			return
		}
		if afterEffect {
			service.ServeHTTP(httptest.NewRecorder(), r)
		}
		w.WriteHeader(http.StatusForbidden)
	})
	return func() bool { return writes.Load() >= n }
}

func TestAnyWriteMayFailBeforeOrAfterItsEffect(t *testing.T) {
	for mode, settings := range modes {
		for _, afterEffect := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/after effect %t", mode, afterEffect), func(t *testing.T) {
				for n := int64(1); ; n++ {
					f := newFixture(t, settings)
					f.copy(Options{})
					sourcetest.Put(f.db, "t", sourcetest.Rows(25, 60)...)
					sourcetest.Delete(f.db, "t", 2)

					broken := f.breakWrite(n, afterEffect)
					result := f.run(Options{})[0]
					f.bucket.Intercept(nil)
					if !broken() {
						if n < 4 {
							t.Fatalf("a push has only %d writes", n-1)
						}
						return
					}
					if result.Err == nil {
						t.Errorf("write %d has failed, and the outcome is %q", n, result.Outcome)
					}
					sourcetest.Must(t, f.run(Options{})[0].Err)
					f.load("t")
					f.wantCopied("t")
				}
			})
		}
	}
}

func TestTheLoserOfARaceDiscardsItsParts(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	f.update(3)
	var raced atomic.Bool
	f.bucket.Intercept(func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		if r.Method != http.MethodGet && raced.CompareAndSwap(false, true) {
			f.run(Options{})
		}
		service.ServeHTTP(w, r)
	})
	before := len(f.objects(batch.PartsPrefix("t")))
	f.push(Options{}, Unchanged)
	if batches, parts := f.load("t"), f.objects(batch.PartsPrefix("t")); len(batches) != 1 || len(parts) != before+1 {
		t.Errorf("%d batches, and %d new parts", len(batches), len(parts)-before)
	}
	f.wantCopied("t")
}

func TestAnInterruptedReadStartsAgain(t *testing.T) {
	f := newFixture(t, "")
	f.db.Fail("t", source.ErrInterrupted)
	f.copy(Options{})
}

func TestAFailingTableStopsNoOther(t *testing.T) {
	for mode, settings := range modes {
		t.Run(mode, func(t *testing.T) {
			f := newFixture(t, "")
			f.db.Create("broken")
			f.db.Fail("broken", errors.New("out of order"))
			f.configureAll(fmt.Sprintf("tables: {t: {%s}, broken: {%[1]s}}", settings))
			results := f.run(Options{})
			if results[0].Outcome != Shipped || results[1].Error != "out of order" || f.state("broken").Heartbeat.Error != "out of order" {
				t.Errorf("got %+v", results)
			}
			f.load("t")
			f.wantCopied("t")
		})
	}
}

func TestAKeyThatRepeatsIsNotShipped(t *testing.T) {
	for _, settings := range []string{"key: [place]", "key: [place], mode: snapshot"} {
		f := newFixture(t, settings)
		sourcetest.Put(f.db, "t", sourcetest.Row{ID: 31, Place: 300})
		f.wantRefused(Options{}, source.ErrBadKey.Error())
	}
}

func TestASignalStopsTheRun(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		ctx, stop := context.WithCancel(f.Context())
		stop()
		if err := f.pusher().Run(ctx, f.entries(), Options{})[0].Err; !errors.Is(err, ErrStopped) {
			f.Errorf("got %v", err)
		}
	})
}

func TestWaitEndsWithTheReceipt(t *testing.T) {
	f := newFixture(t, "mode: snapshot")
	if err := f.push(Options{Wait: time.Nanosecond}, Failed).Err; !errors.Is(err, errNoReceipt) {
		t.Errorf("with no function: %v", err)
	}
	f.load("t")
	f.update(3)
	var loaded atomic.Bool
	f.bucket.Intercept(func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		// The heartbeat is the third write, after the part and the manifest.
		if r.Method != http.MethodGet && f.state("t").Last == 2 && loaded.CompareAndSwap(false, true) {
			f.load("t")
		}
		service.ServeHTTP(w, r)
	})
	f.push(Options{Wait: time.Minute}, Verified)
}

func TestATableRestsUntilItIsDue(t *testing.T) {
	f := newFixture(t, "every: 6h")
	f.copy(Options{})
	f.update(3)
	f.push(Options{}, NotDue)
	f.copy(Options{Now: true})

	f.update(4)
	f.configure("paused: true")
	f.push(Options{Now: true}, Paused)
	if !f.state("t").Heartbeat.Paused {
		t.Error("the heartbeat does not say so")
	}
}

func TestWaitCutsADeferredMergeShort(t *testing.T) {
	f := newFixture(t, "merge_every: 6h")
	f.copy(Options{})
	f.update(3)
	f.push(Options{}, Shipped)
	f.run(Options{Wait: time.Nanosecond})
	batches := f.load("t")
	if len(batches) != 2 || batches[0].MergeEvery.Duration() != 6*time.Hour || batches[1].MergeEvery != 0 {
		t.Errorf("got %+v", batches)
	}
}

func TestARangeMustFitTheTable(t *testing.T) {
	for _, c := range []struct{ settings, from, to, want string }{
		{"mode: snapshot", "1", "", "a snapshot has no cursor"},
		{"mode: cdc", "", "1", "do not apply to `mode: cdc`"},
		{"", "Monday", "", "is an integer"},
		{"", "5", "5", "--from must be before --to"},
		{"key: []", "1", "", "needs a `cursor:`"},
	} {
		f := newFixture(t, c.settings)
		f.wantRefused(Options{From: c.from, To: c.to}, c.want)
		if objects := f.objects(""); len(objects) > 0 {
			t.Errorf("a mistyped command has left %v", objects)
		}
	}
	f := newFixture(t, "")
	f.copy(Options{})
	if rows := shippedRows(f.copy(Options{From: "5", To: "9"})); rows != 4 {
		t.Errorf("%d rows, want 4", rows)
	}
}

func TestFollowPushesBothKindsUntilItIsStopped(t *testing.T) {
	f := newFixture(t, "")
	f.db.Create("live")
	f.configureAll("tables: {t: {}, live: {mode: cdc}}")
	ctx, stop := context.WithCancel(t.Context())
	var following sync.WaitGroup
	entries := f.entries()
	following.Go(func() {
		f.pusher().Follow(ctx, entries, func(context.Context, []string) ([]selection.Entry, error) { return entries, nil })
	})
	sourcetest.Must(t, state.Poll(t.Context(), func() (bool, error) {
		return !f.state("t").Heartbeat.Through.IsZero() && f.state("live").Heartbeat.Offset != nil, nil
	}))
	stop()
	following.Wait()
	f.load("t")
	f.wantCopied("t")
}

func TestALaterVisitKeepsWhatWasAskedUntilItIsDone(t *testing.T) {
	for _, failure := range []error{nil, source.ErrLocked} {
		f := newFixture(t, "")
		f.copy(Options{})
		f.db.Fail("t", failure)
		visited := newTable(f.pusher(), f.entries()[0], Options{Full: true})
		g := newLoneGroup(visited)
		schedule(t.Context(), []task{g})
		if g.restart() {
			t.Error("the table is visited again at once")
		}
		visited.visit.started = time.Now().Add(-revisitAfter)
		g.restart()
		schedule(t.Context(), []task{g})
		if rows := shippedRows(f.load("t")); rows != 30 || visited.result.Err != nil {
			t.Errorf("after %v, two visits have shipped %d rows, want one reload: %v", failure, rows, visited.result.Err)
		}
	}
}

func TestADryRunCountsTheBatches(t *testing.T) {
	for _, settings := range []string{"", "mode: cdc, inserts_only: true", "mode: cdc, cursor: place"} {
		f := newFixture(t, settings)
		for _, options := range []Options{{}, {Full: true}} {
			dry := options
			dry.DryRun = true
			planned := f.push(dry, Planned)
			if shipped := len(f.copy(options)); planned.Batches != shipped {
				t.Errorf("{%s} with %+v: %d batches were planned, and %d shipped", settings, options, planned.Batches, shipped)
			}
		}
	}
}
