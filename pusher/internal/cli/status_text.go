package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/batch"
)

// printStatus prints the overview, each table's history, and last what needs a person, where it stays in sight.
func printStatus(w io.Writer, tables []status.Table, histories [][]batch.Receipt) error {
	if err := printTable(w, overview(tables), nil); err != nil {
		return err
	}
	var notes []string
	for i, t := range tables {
		if err := printHistory(w, t, histories[i]); err != nil {
			return err
		}
		for _, p := range t.Problems() {
			notes = append(notes, t.Name+": "+p.Cause+"; "+p.Next)
		}
		if f := t.Progress.Failure; f != nil && !f.Final {
			notes = append(notes, fmt.Sprintf("%s: batch %d is being tried again after attempt %d: %s", t.Name, f.Batch, f.Attempts, f.Cause))
		}
	}
	return printTable(w, nil, notes)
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
				count(t.Rows()), count(t.Progress.Marked), count(t.Progress.Unfit), count(t.Waiting()), count(t.Heartbeat.PendingWindows))
			if t.Captured() {
				row = append(row, size(t.Heartbeat.RetainedWAL))
			}
		}
		rows = append(rows, append(row, slices.Repeat([]string{format.None}, len(rows[0])-len(row))...))
	}
	return rows
}

func lastBatch(t status.Table) string {
	if t.Last == 0 {
		return format.None
	}
	text := fmt.Sprintf("%d %s", t.Last, t.LastState)
	if f := t.Progress.Blocked(); f != nil && f.Batch < t.Last {
		text += fmt.Sprintf(", behind %d %s", f.Batch, batch.Error)
	}
	return text
}

func printHistory(w io.Writer, t status.Table, history []batch.Receipt) error {
	if len(history) == 0 {
		return nil
	}
	if _, err := fmt.Fprintf(w, "\nBatches of %s (%d of %d):\n", printable(t.Name), len(history), t.Last); err != nil {
		return err
	}
	rows := [][]string{{"BATCH", "STATE", "ATTEMPTS", "TAKEN", "FINISHED", "SOURCE ROWS", "SHIPPED", "BILLED", "RANGE", "JOBS"}}
	var notes []string
	for _, r := range history {
		rows = append(rows, []string{
			count(r.Batch), string(r.State), count(r.Attempts), format.Time(r.TakenAt), format.Time(r.FinishedAt),
			count(r.SourceRows), count(r.ShippedRows), size(r.BytesBilled), cmp.Or(r.Range, format.None), cmp.Or(strings.Join(r.Jobs, " "), format.None),
		})
		if remark := status.Remark(r); remark != "" {
			notes = append(notes, fmt.Sprintf("batch %d: %s", r.Batch, remark))
		}
	}
	return printTable(w, rows, notes)
}
