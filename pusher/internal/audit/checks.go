package audit

import (
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
)

// checkTotals reports whether the whole table has the rows that the ledger records. Only that covers the marked ones.
func (p *pass) checkTotals(r *Result) bool {
	t := p.totals
	if t == nil {
		return true
	}
	if p.unplaced() {
		r.note("the final table has %d unmarked rows, but the ledger records %d", t.Unmarked, t.RecordedUnmarked)
	}
	// A row whose mark was cleared is still there, as an extra or a double.
	r.lostMarks = t.RecordedMarked-t.Marked > r.Extra.Rows+r.Doubled.Rows
	switch {
	case r.lostMarks:
		r.note("the final table has %d marked rows, but the ledger records %d: the source cannot give them back, so restore them by time travel, "+
			"or accept the loss with `waybill push --full` and then `waybill retry --acknowledge`", t.Marked, t.RecordedMarked)
	case t.Marked != t.RecordedMarked:
		r.note("the final table has %d marked rows, but the ledger records %d", t.Marked, t.RecordedMarked)
	}
	return t.Unmarked == t.RecordedUnmarked && t.Marked == t.RecordedMarked
}

// unplaced reports whether the table has gained or lost unmarked rows that no window's findings explain.
func (p *pass) unplaced() bool {
	if p.totals == nil {
		return false
	}
	surplus := p.totals.Unmarked - p.totals.RecordedUnmarked
	explained := int64(0)
	for _, w := range p.done {
		explained += w.Extra.Rows + w.Doubled.Rows - w.Missing.Rows
	}
	return surplus != 0 && surplus != explained
}

// checkBefore fails a table of which a row below --before is not known to be in BigQuery.
func (p *pass) checkBefore(r *Result, early int64) {
	if early > 0 && p.entry.InsertsOnly {
		r.note("rows below %s that are not pushed yet, or have updates that `inserts_only` does not follow: %d", p.options.Before, early)
	} else if early > 0 {
		r.note("rows below %s that are not pushed yet: %d; run `waybill push --wait`, then audit again", p.options.Before, early)
	}
	if p.filtered {
		r.note("`where:` leaves out rows below %s, so they are not in BigQuery", p.options.Before)
	}
	applies := p.entry.Deletes == config.Apply
	if applies {
		r.note("under `deletes: apply`, rows that are purged from the source are deleted from BigQuery too: set `deletes: mark` first")
	}
	r.OK = r.OK && early == 0 && !p.filtered && !applies && p.unjudged == ""
	if r.OK {
		r.Horizon = p.horizon
	} else if r.Outcome == Equal {
		r.Outcome = Unjudged
	}
}

// damaged returns the spans that a repair must ship.
func (p *pass) damaged() []batch.Span {
	var spans []batch.Span
	for _, w := range p.done {
		if w.Count() > 0 || w.doubtful {
			spans = append(spans, w.span)
		}
	}
	// A repair accepts the table's count, so damage that only the count shows must be repaired with it.
	if p.broken != "" || p.unplaced() {
		return batch.Everything(p.table)
	}
	return batch.Union(spans)
}
