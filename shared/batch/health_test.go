package batch_test

import (
	"testing"
	"time"

	"waybill.invalid/shared/batch"
)

func TestJudgeTellsEachCondition(t *testing.T) {
	now := time.Date(2026, 1, 10, 0, 0, 0, 0, time.UTC)
	late := now.Add(-batch.Promise - time.Minute)
	for name, c := range map[string]struct {
		change  func(*batch.Heartbeat, *batch.Progress)
		want    batch.Condition
		overdue bool
	}{
		"idle for days":    {func(*batch.Heartbeat, *batch.Progress) {}, batch.Idle, false},
		"never pushed":     {func(b *batch.Heartbeat, p *batch.Progress) { *b, *p = batch.Heartbeat{}, batch.Progress{} }, batch.Stale, false},
		"silent pusher":    {func(b *batch.Heartbeat, _ *batch.Progress) { b.Through = late }, batch.Stale, true},
		"within its every": {func(b *batch.Heartbeat, _ *batch.Progress) { b.Through, b.Slack = late, 120 }, batch.Idle, false},
		"paused":           {func(b *batch.Heartbeat, _ *batch.Progress) { b.Through, b.Paused = late, true }, batch.Paused, false},
		"failing pusher":   {func(b *batch.Heartbeat, _ *batch.Progress) { b.Through, b.Error = late, "no" }, batch.Failed, true},
		"batch on its way": {func(b *batch.Heartbeat, _ *batch.Progress) { b.Batch, b.Verified = 4, now }, batch.Loading, false},
		"batch not loaded": {func(b *batch.Heartbeat, _ *batch.Progress) { b.Batch, b.Verified = 4, late }, batch.Stale, true},
		"merge put off":    {func(b *batch.Heartbeat, _ *batch.Progress) { b.Batch, b.Verified, b.MergeEvery = 4, now, 60 }, batch.Waiting, false},
		"long load": {func(b *batch.Heartbeat, p *batch.Progress) {
			b.Through, b.PendingWindows, p.AppliedAt = time.Time{}, 9, now
		}, batch.Loading, false},
		"long load stopped": {func(b *batch.Heartbeat, p *batch.Progress) {
			b.Through, b.PendingWindows, p.AppliedAt = time.Time{}, 9, late
		}, batch.Stale, true},
		"error":             {func(_ *batch.Heartbeat, p *batch.Progress) { p.Failure = &batch.Failure{Final: true} }, batch.Failed, true},
		"loss":              {func(_ *batch.Heartbeat, p *batch.Progress) { p.Loss = &batch.Loss{Batch: 2} }, batch.RowsLost, false},
		"loss acknowledged": {func(b *batch.Heartbeat, p *batch.Progress) { b.Acknowledged, p.Loss = 2, &batch.Loss{Batch: 2} }, batch.Idle, false},
	} {
		longAgo := now.AddDate(0, 0, -5)
		beat := batch.Heartbeat{At: now, Since: longAgo, Batch: 3, Through: now}
		progress := batch.Progress{Applied: 3, AppliedAt: longAgo, Through: longAgo}
		c.change(&beat, &progress)
		got := batch.Judge(beat, progress, now)
		if got.Condition != c.want || got.Overdue != c.overdue || got.Bad() != (got.Next != "") {
			t.Errorf("%s: got %+v, want %s, overdue %t, and a next step only if it is bad", name, got, c.want, c.overdue)
		}
	}
}
