package push

import (
	"context"
	"errors"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// noteReading puts what has just been committed, or found unchanged, in the heartbeat that record will store.
func (t *table) noteReading(owner *batch.Source) {
	now := t.work.description.Moment
	r := t.work.reading
	beat := &t.state.Heartbeat
	beat.Source = owner
	beat.StampedAt = now.Taken
	beat.Through = r.windows.Through()
	beat.PendingWindows = len(r.windows.Pending())
	beat.Retired = errors.Is(t.entry.Err, selection.ErrVanished)
	beat.Offset = r.offset
	beat.Checked = nil
	for _, w := range r.windows {
		beat.Checked = append(beat.Checked, w.Checked)
	}
	beat.Booted = 0
	if t.entry.Mode == config.Incremental {
		// The witnesses have been tested on this run of the server.
		beat.Booted = now.Booted
	}
	if m := t.work.manifest; m != nil {
		beat.Batch = m.Batch
		beat.ShippedAt = now.Taken
		beat.MergeEvery = m.MergeEvery
	}
}

// record stores how a turn went in the table's heartbeat. Failure is what has ended the group's attempt, or nil.
// It reports whether the bucket now has the table's offset, if that is the table's to keep.
func (t *table) record(ctx context.Context, failure error) bool {
	if t.work.stage == toRead && failure != nil {
		t.work.fail(failure)
	}
	if ctx.Err() != nil {
		t.more = false
		t.result.Err = ErrStopped
		return false
	}
	// Without the old heartbeat, a new one would forget what that recorded.
	loaded := t.state.Target != ""
	saves := loaded && t.ownsTarget() && !errors.Is(t.work.err, config.ErrUsage)
	var saveErr error
	if saves {
		saveErr = errors.Join(t.committer.saveHeartbeat(ctx, t.entry.Target, t.heartbeat()), t.retireChangelog(ctx))
	}
	if saveErr != nil && ctx.Err() != nil {
		saveErr = ErrStopped
	}
	t.result.Err = errors.Join(t.work.err, saveErr)
	if t.result.Err != nil {
		t.more = false
		t.pusher.Log.ErrorContext(ctx, "table failed", "table", t.entry.Name, "cause", t.result.Err.Error())
	}
	// Another database's target must not hold the change stream back.
	return (saves && saveErr == nil) || t.sharesForeignTarget()
}

// heartbeat returns the one to store.
func (t *table) heartbeat() batch.Heartbeat {
	e := t.entry
	beat := t.state.Heartbeat
	beat.Name = e.Name
	beat.At = time.Now().UTC()
	beat.Paused = e.Paused
	beat.Slack = batch.InSeconds(slack(e))
	beat.Stuck = errors.Is(t.work.err, source.ErrStuck)
	beat.Error = ""
	if t.work.err != nil {
		beat.Error = t.work.err.Error()
	}
	if t.identity != nil {
		beat.Source = t.state.SourceAfter(*t.identity)
	}
	if e.Mode != config.CDC {
		beat.RetainedWAL = 0
	}
	if e.Query == "" {
		beat.Schema = e.Schema
		beat.Relation = e.Relation
	}
	if t.state.Previous != nil && len(beat.Exclusions) == 0 {
		beat.ExcludedColumns = selection.ExcludedColumns(t.state.Previous.Origin)
	}
	if beat.Since.IsZero() {
		beat.Since = t.visit.started
	}
	if beat.Batch != t.state.Last {
		// What it says of windows and of the change stream was about another batch.
		beat.Batch = t.state.Last
		beat.Checked = nil
		beat.Through = time.Time{}
		beat.Offset = nil
	}
	return beat
}

// slack is the delay that an entry's settings add to batch.Promise, which allows for the timer and a recheck every hour.
func slack(e selection.Entry) time.Duration {
	delay := max(0, e.Every-config.TimerPeriod) + e.MergeEvery
	if e.Mode == config.Incremental {
		delay += max(0, e.RecheckEvery-time.Hour)
	}
	return delay
}
