package push

import (
	"context"
	"fmt"
	"time"

	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// retire readies the batch that empties a table which has vanished from the source, once a person has confirmed it.
func (t *table) retire() {
	previous := t.state.Previous
	if previous == nil {
		t.work.fail(fmt.Errorf("%w in this database: check the name, and which database `source:` names", t.entry.Err))
		return
	}
	if !t.state.Heartbeat.Retired && !t.visit.asked.Confirm {
		change := "the table has vanished from the source, and all its rows would count as deleted"
		if previous.Origin.Offset != nil {
			change += "; its changes since the last push would be lost"
		}
		t.work.fail(t.needsConfirming(change))
		return
	}
	now := time.Now().UTC()
	t.work.description.Moment.Taken = now
	t.work.intent = decideRetirement(t.situation())
	r := reading{repair: true, rowsLeft: true, partition: previous.Table.Partition}
	for _, span := range batch.Everything(previous.Table) {
		r.windows = append(r.windows, batch.Window{Span: span, Content: batch.AllRows, MayHaveDeletes: true, Checked: now.UnixMicro()})
	}
	t.ready(r)
	t.work.manifest = new(t.manifestOf(r))
}

// decideRetirement describes the table as its last batch did.
func decideRetirement(s situation) intent {
	previous := s.state.Previous
	i := s.begin()
	i.shape = previous.Table
	i.deletes = previous.Deletes
	i.history = previous.History
	i.mergeEvery = 0
	// Without the table, the changes that wait in the stream cannot be read.
	i.gap = previous.Origin.Offset != nil && !s.state.Heartbeat.Retired
	i.origin = previous.Origin
	// A table that returns is shipped again.
	i.origin.Definition = ""
	if s.takesOver {
		// The other database's history means nothing in this one.
		i.origin = batch.Origin{
			Name:     i.origin.Name,
			Mode:     i.origin.Mode,
			Layout:   i.origin.Layout,
			Columns:  i.origin.Columns,
			HasUnfit: i.origin.HasUnfit,
			System:   s.table.Moment.System,
			Database: s.table.Moment.Database,
		}
	}
	return i
}

// retireChangelog keeps the changelog of a retired table, which no push visits, from turning stale.
func (t *table) retireChangelog(ctx context.Context) error {
	if !t.state.Heartbeat.Retired || !t.entry.Changelog {
		return nil
	}
	target := t.entry.Target + schema.ChangelogSuffix
	log, err := state.Load(ctx, t.pusher.Bucket, target)
	if err != nil || log.Heartbeat.Retired || log.Previous == nil || !log.Previous.Table.IsChangelog() {
		return err
	}
	log.Heartbeat.Retired = true
	return t.committer.saveHeartbeat(ctx, target, log.Heartbeat)
}
