package batch

import (
	"fmt"
	"time"
)

// Promise is how long a committed row may take to reach BigQuery.
const Promise = 2 * time.Hour

// MuchWAL is how many bytes a replication slot may keep before a person is told.
const MuchWAL = 10 << 30

// Condition is a table's health in one word.
type Condition string

// The conditions of a table. Idle has nothing waiting; Loading is on its way.
const (
	Idle     Condition = "ok"
	Loading  Condition = "loading"
	Waiting  Condition = "waiting"
	Paused   Condition = "paused"
	Stale    Condition = "stale"
	Failed   Condition = "failed"
	RowsLost Condition = "rows lost"
)

// Health is the one judgement of a table that `waybill status` and the sweeper share.
type Health struct {
	Condition Condition
	// Through is the time before which every commit is verified in BigQuery. It may be zero.
	Through time.Time
	// Lag is the age of Through or, without one, the time since anything moved.
	Lag time.Duration
	// Overdue says that Lag breaks the promise, whatever else is wrong.
	Overdue     bool
	Cause, Next string
}

// Bad reports whether a person should look.
func (h Health) Bad() bool {
	return h.Condition == Stale || h.Condition == Failed || h.Condition == RowsLost
}

// Blocked returns the failure that the table waits behind, if any.
func (p Progress) Blocked() *Failure {
	if p.Failure != nil && p.Failure.Final {
		return p.Failure
	}
	return nil
}

// Judge returns a table's health. Either document is zero if it is not stored.
func Judge(beat Heartbeat, progress Progress, now time.Time) Health {
	h := measure(beat, progress, now)
	failure := progress.Blocked()
	losses := progress.Unacknowledged(beat)
	switch {
	case failure != nil:
		h.Condition = Failed
		h.Cause = fmt.Sprintf("batch %d: %s", failure.Batch, failure.Cause)
		h.Next = failure.Remedy.Advice()
	case len(losses) > 0:
		h.Condition = RowsLost
		h.Cause = losses[0].Cause
		h.Next = losses[0].Next
	case beat.Paused || beat.Retired:
		h.Condition = Paused
	case beat.Error != "":
		h.Condition = Failed
		h.Cause = beat.Error
		h.Next = "remove the cause, then run `waybill push`"
	case beat.At.IsZero() && progress.Applied == 0:
		h.Condition = Stale
		h.Cause = "never pushed"
		h.Next = "run `waybill push`"
	case h.Overdue && progress.Applied < beat.Batch:
		h.Condition = Stale
		h.Cause = fmt.Sprintf("batch %d is shipped but not loaded", progress.Applied+1)
		h.Next = "read the function's logs, then run `waybill retry`"
	case h.Overdue:
		h.Condition = Stale
		h.Cause = fmt.Sprintf("not read for %s", h.Lag.Round(time.Minute))
		h.Next = "see that waybill.timer runs and can reach the bucket"
	case progress.Applied < beat.Batch && beat.MergeEvery > 0 && progress.Step == nil:
		h.Condition = Waiting
	case progress.Applied < beat.Batch || beat.PendingWindows > 0:
		h.Condition = Loading
	default:
		h.Condition = Idle
	}
	return h
}

func measure(beat Heartbeat, progress Progress, now time.Time) Health {
	h := Health{Through: progress.Through}
	if beat.Verified.After(h.Through) {
		h.Through = beat.Verified
	}
	if progress.Applied == beat.Batch && progress.Failure == nil && beat.Through.After(h.Through) {
		h.Through = beat.Through
	}
	since := h.Through
	// A long first load or reload is on time for as long as its batches keep landing.
	if (since.IsZero() || beat.PendingWindows > 0) && !progress.AppliedAt.IsZero() {
		since = progress.AppliedAt
	}
	if since.IsZero() {
		since = beat.Since
	}
	if !since.IsZero() {
		h.Lag = max(0, now.Sub(since))
	}
	h.Overdue = h.Lag > Promise+beat.Slack.Duration() && !beat.Paused && !beat.Retired
	return h
}
