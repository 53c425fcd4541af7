package push

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestJobsShareAReadingThatIsNoOlderThanTheirStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		readings := 0
		shared := recent[int]{read: func(context.Context) (int, error) {
			readings++
			return readings, nil
		}}
		for want := 1; want <= 3; want++ {
			started := time.Now()
			for range 300 {
				time.Sleep(time.Second)
				got, err := shared.since(t.Context(), started)
				if got != want || err != nil {
					t.Fatalf("got reading %d and %v, want reading %d", got, err, want)
				}
			}
			time.Sleep(revisitAfter)
		}
	})
}

func TestFailedReadingIsNotKept(t *testing.T) {
	failure := errors.New("unreachable")
	shared := recent[int]{read: func(context.Context) (int, error) { return 1, failure }}
	started := time.Now()
	if _, err := shared.since(t.Context(), started); err == nil {
		t.Fatal("want the reading's failure")
	}
	failure = nil
	got, err := shared.since(t.Context(), started)
	if got != 1 || err != nil {
		t.Fatalf("got %d and %v, want a new reading", got, err)
	}
}
