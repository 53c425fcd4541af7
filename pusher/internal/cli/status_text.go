package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/batch"
)

// printStatus prints the overview, each table's history, and last what needs a person, where it stays in sight.
func (a *app) printStatus(tables []status.Table, histories [][]batch.Receipt) error {
	if err := a.printTable(overview(tables), nil); err != nil {
		return err
	}
	var notes format.Notes
	for i, t := range tables {
		if err := a.printHistory(t, histories[i]); err != nil {
			return err
		}
		for _, p := range t.Problems() {
			notes.Add(t.Name, p.Cause+"; "+p.Next)
		}
		f := t.Progress.Failure
		if f != nil && !f.Final {
			notes.Add(t.Name, fmt.Sprintf("batch %d is being tried again after attempt %d: %s", f.Batch, f.Attempts, f.Cause))
		}
	}
	return a.printTable(nil, notes.Lines())
}

func overview(tables []status.Table) [][]string {
	rows := [][]string{{"TABLE", "STATE", "LAST BATCH", "LAG", "VERIFIED THROUGH", "ROWS", "MARKED", "UNFIT", "WAITING", "TO SHIP"}}
	captures := slices.ContainsFunc(tables, status.Table.Captured)
	if captures {
		rows[0] = append(rows[0], "WAL")
	}
	for _, t := range tables {
		row := []string{t.Name, string(t.Condition)}
		if t.Target != "" && t.Unreadable == nil {
			row = append(row, lastBatch(t), format.Duration(t.Lag), format.Time(t.Through),
				count(t.Rows()), count(t.Progress.Marked), count(t.Progress.Unfit),
				count(t.Waiting()), count(t.Heartbeat.PendingWindows))
			if t.Captured() {
				row = append(row, format.Size(t.Heartbeat.RetainedWAL))
			}
		}
		for len(row) < len(rows[0]) {
			row = append(row, format.None)
		}
		rows = append(rows, row)
	}
	return rows
}

func lastBatch(t status.Table) string {
	if t.Last == 0 {
		return format.None
	}
	text := fmt.Sprintf("%d %s", t.Last, t.LastState)
	f := t.Progress.Blocked()
	if f != nil && f.Batch < t.Last {
		text += fmt.Sprintf(", behind %d %s", f.Batch, batch.Error)
	}
	return text
}

func (a *app) printHistory(t status.Table, history []batch.Receipt) error {
	if len(history) == 0 {
		return nil
	}
	heading := fmt.Sprintf("Batches of %s (%d of %d):", t.Name, len(history), t.Last)
	if err := a.printLines("", heading); err != nil {
		return err
	}
	rows := [][]string{{"BATCH", "STATE", "ATTEMPTS", "TAKEN", "FINISHED", "SOURCE ROWS", "SHIPPED", "BILLED", "RANGE", "JOBS"}}
	var notes []string
	for _, r := range history {
		rows = append(rows, []string{
			count(r.Batch), string(r.State), count(r.Attempts), format.Time(r.TakenAt), format.Time(r.FinishedAt),
			count(r.SourceRows), count(r.ShippedRows), format.Size(r.BytesBilled),
			cmp.Or(r.Range, format.None), cmp.Or(strings.Join(r.Jobs, " "), format.None),
		})
		remark := status.Remark(r)
		if remark != "" {
			notes = append(notes, fmt.Sprintf("batch %d: %s", r.Batch, remark))
		}
	}
	return a.printTable(rows, notes)
}
