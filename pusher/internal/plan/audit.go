package plan

import (
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// Since says what a new stamp proves of a window's changes since it was
// shipped, by the rules that decide what a push would send of it.
func Since(table *scan.Table, shipped batch.Window, now scan.Stamped) batch.AuditWindow {
	it := item{old: shipped, now: &now}
	it.judge(table)
	w := batch.AuditWindow{Span: shipped.Span, Kept: !it.lostSince, Closed: it.sent == batch.ChangedRows && !shipped.CountStale}
	since := it.since
	if since == 0 && it.dated && table.Where == "" {
		since = shipped.Xmin
	}
	switch {
	case it.sent == "":
	case since == 0:
		w.Recent = batch.AllVersions
	default:
		w.Since, w.Recent = uint32(since), int64(min(table.Snapshot.Xmax-since, batch.AllVersions))
	}
	return w
}
