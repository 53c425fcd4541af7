package push

import (
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// intent is what a batch is to do. It is decided before any row is read.
type intent struct {
	shape   schema.Table
	origin  batch.Origin
	deletes batch.Deletes
	history *batch.History
	// request is what the planner must ship.
	request plan.Request

	replacement replacement
	// These are as in batch.Manifest.
	acceptTable, layoutChanged, dropMarked, gap bool
	mergeEvery                                  batch.Seconds
	// restored says that the server has lost transactions that were shipped.
	restored bool
	// mustShip says that a batch is needed even without rows or any of the above, as when the table's definition has changed.
	mustShip bool
}

// replacement is the zero value unless the batch stands in for the waiting ones.
type replacement struct {
	// from is the first of them.
	from       int64
	byOperator bool
	// noRowsLost says that nothing shows yet that a row of theirs has left the source.
	noRowsLost bool
}

func (i intent) replaces() bool { return i.replacement.from > 0 }

// urgent reports whether the batch repairs something, and so may not wait for its merge.
func (i intent) urgent() bool { return i.replaces() || i.acceptTable || i.gap }

// hasNews reports whether the batch has something to say even without rows.
func (i intent) hasNews() bool { return i.mustShip || i.urgent() || i.dropMarked }

// next returns the intent of a second batch from the same snapshot, given what the first has read.
func (i intent) next(first reading) intent {
	next := intent{shape: i.shape, origin: i.origin, deletes: i.deletes, history: i.history, request: i.request, mergeEvery: i.mergeEvery}
	next.request.Windows = first.windows
	next.origin.HasUnfit = i.origin.HasUnfit || first.unfit > 0
	return next
}

// markPending has the windows that overlap spans shipped again. A repair outranks any other reason.
func (i *intent) markPending(spans []batch.Span, reason batch.Pending) {
	for n := range i.request.Windows {
		w := &i.request.Windows[n]
		if w.OverlapsAny(spans) && (w.Pending == "" || reason == batch.PendingRepair) {
			w.Pending = reason
		}
	}
}

// forceAll has every window go in this one batch.
func (i *intent) forceAll() { i.request.Forced = batch.Everything(i.shape) }

// unverifiedWindows returns windows that cover a table and vouch for nothing.
func unverifiedWindows(shape schema.Table, reason batch.Pending) batch.Windows {
	var windows batch.Windows
	for _, span := range batch.Everything(shape) {
		windows = append(windows, batch.Window{Span: span, Pending: reason, CountStale: true})
	}
	return windows
}
