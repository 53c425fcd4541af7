package batch

import (
	"fmt"
	"time"
)

// timeTravel is the longest that BigQuery keeps a table's past. A dataset can be set to keep less.
const timeTravel = 7 * 24 * time.Hour

// Alert tells a person of rows that are lost.
type Alert struct {
	// Batch is the last one that has lost a part, or 0 for a removal.
	Batch int64
	// Rows counts them, as far as that is known.
	Rows        int64
	Cause, Next string
}

// Loss records rows that were in lost parts and may have left the source since.
type Loss struct {
	Batch int64 `json:"batch"`
	Rows  int64 `json:"rows"`
}

// Alert says what happened, and what a person can do.
func (l Loss) Alert() Alert {
	cause := fmt.Sprintf("parts with %d rows, up to batch %d, were lost, and rows may have left the source since", l.Rows, l.Batch)
	if l.Rows == 0 {
		cause = fmt.Sprintf("the manifest of batch %d could not be read, so any of its rows that have left the source since are lost", l.Batch)
	}
	next := "put the rows back from a backup if you need them, then run `waybill retry --acknowledge`"
	return Alert{Batch: l.Batch, Rows: l.Rows, Cause: cause, Next: next}
}

// Removal records rows that someone has removed from BigQuery, and that the source cannot give back.
type Removal struct {
	// Table is the BigQuery table that had them. If Column is set, only their values in it are gone.
	Table  string `json:"table"`
	Column string `json:"column,omitempty"`
	// Rows counts those that are known to be gone, and More says that others may be.
	Rows int64 `json:"rows"`
	More bool  `json:"more,omitempty"`
	// IntactAt is a time at which the table had them, and Restore the command that copies it as it was then.
	IntactAt time.Time `json:"intact_at"`
	Restore  string    `json:"restore"`
	// FoundAt is later for each removal of a table, so that one time can acknowledge all up to it.
	FoundAt time.Time `json:"found_at"`
}

// Alert says what happened, and what a person can do.
func (r Removal) Alert() Alert {
	rows := fmt.Sprintf("%d rows", r.Rows)
	if r.Rows == 1 {
		rows = "1 row"
	}
	var cause string
	switch {
	case r.Column != "":
		cause = fmt.Sprintf("column %q was dropped from %s, with its values in %s that the source no longer has", r.Column, r.Table, rows)
	case r.Rows == 0:
		cause = fmt.Sprintf("%s has lost rows in BigQuery, and some may have left the source before they were shipped again", r.Table)
	case r.More:
		cause = fmt.Sprintf("%s has lost at least %s in BigQuery that the source no longer has", r.Table, rows)
	default:
		cause = fmt.Sprintf("%s has lost %s in BigQuery that the source no longer has", r.Table, rows)
	}
	next := fmt.Sprintf("copy the table as it was with `%s` before time travel ends, by %s UTC at the latest, then run `waybill retry --acknowledge`",
		r.Restore, r.IntactAt.Add(timeTravel).UTC().Format("2006-01-02 15:04"))
	return Alert{Rows: r.Rows, Cause: cause, Next: next}
}

// Shortfall is kept while a table is reloaded, since only the end shows which of its rows the source could give back.
type Shortfall struct {
	// Rows counts those that the table had at IntactAt, marked ones too.
	Rows     int64     `json:"rows"`
	IntactAt time.Time `json:"intact_at"`
	// Unmarked says that unmarked rows, or some of their values, were missing.
	Unmarked bool `json:"unmarked,omitempty"`
}

// DatedCopies counts the rows of a table's history.
type DatedCopies struct {
	Rows int64 `json:"rows"`
	// Earlier counts those that are dated before the UTC day of TakenAt.
	Earlier int64     `json:"earlier"`
	TakenAt time.Time `json:"taken_at"`
}

// Before counts the rows that a snapshot taken at the given time would not write again.
func (c DatedCopies) Before(takenAt time.Time) int64 {
	const day = 24 * time.Hour
	if takenAt.Truncate(day).After(c.TakenAt) {
		return c.Rows
	}
	return c.Earlier
}

// LastRemoval returns when the newest removal was found, or zero.
func (p Progress) LastRemoval() time.Time {
	if len(p.Removals) == 0 {
		return time.Time{}
	}
	return p.Removals[len(p.Removals)-1].FoundAt
}

// Unacknowledged returns the losses that no person has accepted yet. Those that time travel can undo come first.
func (p Progress) Unacknowledged(beat Heartbeat) []Alert {
	var alerts []Alert
	for _, r := range p.Removals {
		if r.FoundAt.After(beat.AcknowledgedRemovals) {
			alerts = append(alerts, r.Alert())
		}
	}
	if p.Loss != nil && p.Loss.Batch > beat.Acknowledged {
		alerts = append(alerts, p.Loss.Alert())
	}
	return alerts
}

// Acknowledge accepts every loss that the progress records.
func (h *Heartbeat) Acknowledge(p Progress) {
	accepted := Heartbeat{AcknowledgedRemovals: p.LastRemoval()}
	if p.Loss != nil {
		accepted.Acknowledged = p.Loss.Batch
	}
	h.KeepAcknowledged(accepted)
}

// KeepAcknowledged also accepts what another heartbeat does.
func (h *Heartbeat) KeepAcknowledged(other Heartbeat) {
	h.Acknowledged = max(h.Acknowledged, other.Acknowledged)
	if other.AcknowledgedRemovals.After(h.AcknowledgedRemovals) {
		h.AcknowledgedRemovals = other.AcknowledgedRemovals
	}
}
