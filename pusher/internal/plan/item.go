package plan

import (
	"context"

	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// item is one window while a batch is planned.
type item struct {
	old batch.Window
	// now is nil until the window is stamped.
	now *scan.Stamped
	// sent is what would bring BigQuery up to date, from the transaction since on. It is empty if nothing need be.
	sent  batch.Content
	since uint64
	// lostSince says that keys may have left since the old stamp; lost, that BigQuery may hold such keys.
	lostSince, lost bool
	// dated says that rows from before the old horizon were all there at the old stamp.
	dated                bool
	forced, held, chosen bool
	// cut marks a piece of a larger window.
	cut bool
}

func windowsOf(items []*item) batch.Windows {
	windows := make(batch.Windows, len(items))
	for i, it := range items {
		windows[i] = it.old
	}
	return windows
}

// stamp stamps and judges those of the items that are not stamped yet.
func (p *planner) stamp(ctx context.Context, items []*item) error {
	items = where(items, func(it *item) bool { return it.now == nil })
	if err := p.measure(ctx, items); err != nil {
		return err
	}
	for _, it := range items {
		p.judge(it)
	}
	return nil
}

func (p *planner) judge(it *item) {
	if it.judge(p.table); p.Streamed {
		it.sent, it.lost, it.lostSince = batch.AllRows, false, false
	}
}

func (it *item) unstamped() bool { return it.chosen && it.now == nil }

func (p *planner) measure(ctx context.Context, items []*item) error {
	stamps, err := p.table.Stamp(ctx, windowsOf(items))
	for _, it := range items {
		it.now = new(stamps[it.old.Span])
	}
	return err
}

func where(items []*item, match func(*item) bool) []*item {
	var found []*item
	for _, it := range items {
		if match(it) {
			found = append(found, it)
		}
	}
	return found
}

// judge chooses the least that can be sent of a window.
func (it *item) judge(t *scan.Table) {
	old, now, keyed := it.old, it.now, len(t.Shape.Key) > 0
	// If the rows from before the old snapshot's end give the old stamp, all that were there still are.
	intact := now.Settled.Rows == old.Rows && now.Settled.Hash == old.Hash
	sameKeys := keyed && now.Rows == old.Rows && now.Keys == old.Keys
	it.lostSince = old.Rows > 0 && !intact && !sameKeys && now.Stamp != old.Stamp
	it.lost = it.lostSince || old.MayHaveDeletes
	it.dated = old.Xmin != 0 && t.Snapshot.Xmax-old.Xmin < batch.MaxXminAge &&
		(old.Pending == batch.PendingFirstLoad || (old.Pending == "" && old.Partitions == t.Relation.Partitions))
	switch {
	case old.Pending == batch.PendingFirstLoad:
		it.sent = batch.AddedRows
	case old.Pending != "":
		it.sent = batch.AllRows
	case now.Stamp == old.Stamp:
	case old.Rows == 0:
		it.sent = batch.AddedRows
	case intact:
		it.sent, it.since = batch.AddedRows, old.Xmax
	case !keyed || !it.dated:
		it.sent = batch.AllRows
	case sameKeys:
		it.sent, it.since = batch.ChangedRows, old.Xmin
	case !t.Steady() || now.Fresh == now.Rows:
		// An old row may have come in, or changed its values, which no horizon would find.
		it.sent = batch.AllRows
	default:
		it.sent, it.since = batch.ListedKeys, old.Xmin
	}
}

func (it *item) shipment(t *scan.Table) scan.Shipment {
	// Rows that are only added to their window meet no stored key, unless they have moved.
	refilled := it.old.Truncated && (it.sent != batch.AddedRows || t.Shape.Movable())
	if it.unstamped() {
		return scan.Shipment{Span: it.old.Span, Sent: it.sent, Rows: it.old.Expected, Unstamped: &it.old, Refilled: refilled}
	}
	s := scan.Shipment{Span: it.old.Span, Sent: it.sent, Since: it.since, Rows: it.now.Rows, Refilled: refilled}
	switch {
	case it.since == 0:
	case it.sent == batch.AddedRows:
		s.Rows -= it.now.Settled.Rows
	default:
		s.Rows = it.now.Fresh
	}
	if it.since != 0 && s.Rows > 0 && int64(len(it.now.Places)) == it.now.Fresh && it.dated {
		s.Places = it.now.Places
	}
	switch it.sent {
	case batch.ListedKeys:
		s.Keys = it.now.Rows
	case batch.SketchedKeys:
		s.Keys = it.now.Rows - it.now.Fresh
	default:
	}
	return s
}

// after returns the window as it stands once the batch is applied.
func (it *item) after(t *scan.Table) batch.Window {
	if it.now == nil || (it.sent != "" && !it.chosen) {
		return it.old
	}
	w := batch.Window{
		Span: it.old.Span, Stamp: it.now.Stamp, Content: it.sent, MayHaveDeletes: it.lost,
		Xmin: t.Snapshot.Xmin, Xmax: t.Snapshot.Xmax, Partitions: t.Relation.Partitions, KeyRange: it.now.KeyRange,
		Checked: t.Snapshot.Taken.UnixMicro(), Grew: it.old.Grew,
	}
	if it.old.Pending == "" && (w.Rows > it.old.Rows || (it.cut && it.now.Fresh > 0)) {
		w.Grew = w.Checked
	}
	return w
}
