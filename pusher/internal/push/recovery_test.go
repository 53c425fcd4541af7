package push

import (
	"errors"
	"slices"
	"testing"
	"time"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

func TestAFailedBatchIsReplaced(t *testing.T) {
	for _, deleted := range [][]int64{nil, {3}} {
		inEachMode(t, func(f *fixture) {
			f.copy(Options{})
			f.update(3)
			f.push(Options{}, Shipped)
			f.block(batch.Replace)
			sourcetest.Delete(f.db, "t", deleted...)

			batches := f.copy(Options{})
			replacement := batches[1]
			// A snapshot keeps no row that has left, so it loses none.
			wantIntact := deleted == nil || replacement.Deletes == batch.Apply
			if replacement.Replaces != batches[0].Batch || replacement.NoRowsLost != wantIntact || replacement.ByOperator {
				f.Errorf("after deleting %v: %+v", deleted, replacement)
			}
		})
	}
}

func TestAFailureThatNeedsAPersonIsReported(t *testing.T) {
	f := newFixture(t, "")
	f.push(Options{}, Shipped)
	f.block(batch.Retry)
	if err := f.push(Options{}, Failed).Err; !errors.As(err, new(state.BlockedError)) {
		t.Fatalf("got %v", err)
	}
	batches := f.copy(Options{Full: true})
	if !slices.ContainsFunc(batches, func(m batch.Manifest) bool { return m.Replaces == 1 && m.ByOperator }) {
		t.Errorf("no replacement among %+v", batches)
	}
}

func TestADeletedManifestIsReplacedAndOwnedUpTo(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	f.update(3)
	f.push(Options{}, Shipped)
	lost := f.state("t").Last
	sourcetest.Must(t, f.bucket.Delete(t.Context(), batch.Ref{Target: "t", Batch: lost}.Manifest()))
	if replacement := f.copy(Options{})[1]; replacement.Replaces != lost || replacement.NoRowsLost {
		t.Errorf("got %+v", replacement)
	}
}

func TestARepairShipsItsSpans(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	f.replica("t").Stored = slices.DeleteFunc(f.replica("t").Stored, func(r sourcetest.Record) bool { return r.ID == 3 })
	batches := f.copy(Options{Repair: map[string][]batch.Span{"t": {{From: 3, To: 4}}}})
	if !batches[0].AcceptTable || shippedRows(batches) > 5 {
		t.Errorf("%d rows, from %+v", shippedRows(batches), batches[0])
	}
}

func TestANewCursorShipsTheTableInOneBatch(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	f.configure("cursor: place")
	sourcetest.Delete(f.db, "t", 3)
	if batches := f.copy(Options{}); len(batches) != 1 || !batches[0].LayoutChanged {
		t.Errorf("got %+v", batches)
	}
}

func TestAColumnThatIsLetInIsShippedForEveryRow(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.config.Tables[0].Exclude = []string{"note"}
		f.push(Options{}, Shipped)
		f.load("t")
		f.config.Tables[0].Exclude = nil
		f.copy(Options{})
	})
}

func TestARestoreIsNoticedEvenIfVersionsRepeat(t *testing.T) {
	for _, commitsAfter := range []int{0, 1} {
		inEachMode(t, func(f *fixture) {
			f.copy(Options{})
			restore := f.db.Backup()
			f.update(3)
			f.copy(Options{})
			restore()
			for range commitsAfter {
				sourcetest.Put(f.db, "t", sourcetest.Row{ID: 3, Place: 30, Note: "another"})
			}
			f.copy(Options{})
		})
	}
}

func TestARestartAloneShipsNothing(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	f.db.SetMoment(func(m *source.Moment) { m.Booted++ })
	f.push(Options{}, Unchanged)
}

func TestAFailoverDoesNotWaitUntilTheTableIsDue(t *testing.T) {
	f := newFixture(t, "every: 6h")
	f.copy(Options{})
	f.db.SetMoment(func(m *source.Moment) { m.Timeline++ })
	if rows := shippedRows(f.copy(Options{})); rows != 30 {
		t.Errorf("%d rows, want all", rows)
	}
}

func TestRowsAfterATruncationLeaveTheOldOnesMarked(t *testing.T) {
	f := newFixture(t, "")
	f.copy(Options{})
	f.db.Truncate("t")
	sourcetest.Put(f.db, "t", sourcetest.Rows(1, 30)...)
	f.copy(Options{})
	if marked := f.replica("t").Marked; len(marked) != 30 {
		t.Errorf("%d rows are marked, want 30", len(marked))
	}
}

func TestAStandbyVouchesOnlyForWhatItHasReplayed(t *testing.T) {
	f := newFixture(t, "")
	restore := f.db.Backup()
	replayed := time.Now().Add(-time.Hour).Truncate(time.Second)
	f.db.SetMoment(func(m *source.Moment) {
		m.Standby = true
		m.Behind = &replayed
	})
	f.update(3)
	f.copy(Options{})
	if through := f.state("t").Heartbeat.Through; !through.Equal(replayed) {
		t.Errorf("vouches up to %v, want %v", through, replayed)
	}
	restore()
	f.wantRefused(Options{}, "the standby is behind")
}
