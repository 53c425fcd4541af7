package push

import (
	"context"

	"waybill.invalid/pusher/internal/source"
)

// mostWitnesses bounds the batches whose rows are read again after a restart. `batch_rows` bounds those rows.
const mostWitnesses = 20

// detect adds to a situation what rows' versions do not show: a restore of the server, or a truncation.
func (t *table) detect(ctx context.Context, s *situation) error {
	previous := t.state.Previous
	if previous == nil || s.continuity.Broken() {
		return nil
	}
	restarted := s.table.Moment.Booted != t.state.Heartbeat.Booted
	if restarted {
		restored, err := t.testWitnesses(ctx)
		if err != nil {
			return err
		}
		if restored {
			t.pusher.Log.WarnContext(ctx, "the server was restored to an earlier time: shipping the table again", "table", t.entry.Name)
			s.continuity = source.Forked
			return nil
		}
	}
	if !s.keepsLayout() || !source.MarksByKey(t.entry, s.table.Shape) {
		return nil
	}
	var err error
	s.truncated, err = t.work.source.Truncated(ctx, *previous, restarted)
	return err
}

// testWitnesses reports whether one of the newest batches shows that the server has lost transactions that were shipped.
func (t *table) testWitnesses(ctx context.Context) (bool, error) {
	newest := t.state.Previous.Batch
	var rows int64
	for number := newest; number > max(0, newest-mostWitnesses) && rows < t.pusher.Config.BatchRows; number-- {
		m, err := t.state.Manifest(ctx, t.pusher.Bucket, number)
		if err != nil || m == nil {
			return false, err
		}
		verdict, err := t.work.source.TestWitness(ctx, *m)
		if err != nil || verdict != source.Upheld || m.Witness.AfterRestore {
			return verdict == source.Contradicted, err
		}
		rows += m.Witness.Rows()
	}
	return false, nil
}
