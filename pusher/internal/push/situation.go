package push

import (
	"errors"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

// situation is all that a decision about a table rests on. Its methods are pure.
type situation struct {
	config  config.Config
	entry   selection.Entry
	visit   visit
	state   state.State
	backlog state.Backlog
	// table has only its moment until the table is opened.
	table      source.Description
	continuity source.Continuity
	// takesOver says that the target belongs to another database, and that a person has confirmed the move.
	takesOver bool

	// truncated holds the table or partitions that were emptied since the previous batch.
	truncated []uint32
	// resumes says that the change stream has all of a captured table's changes.
	resumes bool
	// changedSilently says that rows may have changed with no word in it.
	changedSilently bool
}

// full reports whether this batch starts the reload that --full asks for.
func (s situation) full() bool { return s.visit.asked.Full && s.visit.first }

// repairs returns the spans that an audit has found to differ.
func (s situation) repairs() []batch.Span {
	if !s.visit.first {
		return nil
	}
	return s.visit.asked.Repair[s.entry.Target]
}

// hasWaiting reports whether a batch is shipped but not applied.
func (s situation) hasWaiting() bool { return s.state.Last > s.state.Progress.Applied }

// hasMarks reports whether the final table has marked rows, or may once the waiting batches are applied.
func (s situation) hasMarks() bool {
	return s.state.Progress.Marked > 0 || len(s.backlog.MayHaveDeletes) > 0
}

// dropsMarked reports whether the settings now call for deleting rows that have been marked.
func (s situation) dropsMarked() bool {
	previous := s.state.Previous
	return previous != nil && previous.Deletes == batch.Mark && s.entry.DeletePolicy() == batch.Apply && s.hasMarks()
}

// mergeEvery is how long this run's batches may wait for their merge.
func (s situation) mergeEvery() batch.Seconds {
	if s.visit.asked.Wait > 0 {
		return 0
	}
	return batch.InSeconds(s.entry.MergeEvery)
}

// needsEarlierMerge reports whether the newest batch would wait for too long. Only another batch can cut its wait short.
func (s situation) needsEarlierMerge() bool {
	return s.state.Previous != nil && s.hasWaiting() && s.mergeEvery() < s.state.Previous.MergeEvery
}

// reasonToRest returns why the table is left alone in this run, if it is.
func (s situation) reasonToRest() Outcome {
	switch {
	case s.entry.Paused:
		return Paused
	case s.state.Heartbeat.Retired && errors.Is(s.entry.Err, selection.ErrVanished) && !s.replaces():
		return Retired
	case s.backlog.Failure != nil || s.due():
		return ""
	default:
		return NotDue
	}
}

// due reports whether the table's `every:` has passed, or something cannot wait for it.
func (s situation) due() bool {
	beat := s.state.Heartbeat
	unfinished := !s.visit.first || beat.Error != "" || beat.PendingWindows > 0 || s.entry.Err != nil
	// The signs of a restore fade, so they are acted on at once.
	if s.visit.asked.Now || unfinished || s.needsEarlierMerge() || s.continuity.Broken() {
		return true
	}
	// The timer's starts drift, so a table that is all but due does not wait for one more.
	early := min(s.entry.Every/10, 5*time.Minute)
	sinceLast := s.visit.started.Sub(beat.StampedAt)
	return sinceLast < 0 || sinceLast >= s.entry.Every-early
}
