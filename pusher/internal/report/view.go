package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/bill"
)

// openBelow is the number of tables from which the details start folded.
const openBelow = 6

// view is a report with all that the template would otherwise have to work out.
type view struct {
	Report
	Sections []section
	Plots    []plot
	Legend   []struct{ Name, Tone string }
	// Through is the time before which every table that is not paused is complete. It is zero if one has no such time.
	Through             time.Time
	Bad, Batches        int
	Rows, Unfit, Billed int64
}

// section is one table's part of the page.
type section struct {
	Table
	ID       string
	Open     bool
	Coverage coverage
	Plots    []plot
}

// Dollars is the price of the billed bytes.
func (v view) Dollars() string {
	return fmt.Sprintf("$%.2f", bill.Dollars(v.Billed))
}

func (r Report) view() view {
	v := view{Report: r, Legend: legend[:]}
	var (
		all      []Batch
		throughs []time.Time
		// Totals over time start where every table's history has been read.
		complete time.Time
	)
	for i, t := range r.Tables {
		v.Sections = append(v.Sections, section{
			Table: t, ID: fmt.Sprintf("t%d", i+1), Open: t.Bad() || len(r.Tables) < openBelow,
			Coverage: t.coverage(), Plots: plots(t.Batches, t.readFrom(), r.At),
		})
		v.Rows += t.Rows()
		v.Unfit += t.Progress.Unfit
		v.Billed += t.Progress.BytesBilled
		all = append(all, t.Batches...)
		from := t.readFrom()
		if from.After(complete) {
			complete = from
		}
		if t.Bad() {
			v.Bad++
		}
		if t.Condition != batch.Paused {
			throughs = append(throughs, t.Through)
		}
	}
	if len(throughs) > 0 {
		v.Through = slices.MinFunc(throughs, time.Time.Compare)
	}
	v.Batches = len(all)
	v.Plots = plots(all, complete, r.At)
	slices.SortStableFunc(v.Sections, func(a, b section) int { return cmp.Compare(a.rank(), b.rank()) })
	return v
}

// readFrom returns the time from which no batch of the table is left out. It is zero if all were read.
func (t Table) readFrom() time.Time {
	var from time.Time
	for i, b := range t.Batches {
		switch {
		case b.Batch != t.Last-int64(i):
			return from
		case b.Batch == 1:
			return time.Time{}
		case !b.TakenAt.IsZero():
			from = b.TakenAt
		}
	}
	return from
}

// rank puts first the tables that need a person, then those on their way.
func (s section) rank() int {
	return slices.Index([]string{"bad", "busy", "good", "quiet"}, conditionTone(s.Table))
}

func conditionTone(t Table) string {
	switch {
	case t.Bad():
		return "bad"
	case t.Condition == batch.Idle:
		return "good"
	case t.Condition == batch.Paused:
		return "quiet"
	default:
		return "busy"
	}
}

// tone colours a batch. One that has been replaced is no present failure.
func tone(r batch.Receipt) string {
	switch {
	case r.State == batch.Success:
		return "good"
	case r.State == batch.Error && r.ReplacedBy == 0:
		return "bad"
	case r.State == batch.New || r.State == batch.InProgress:
		return "busy"
	default:
		return "quiet"
	}
}
