package cli

import (
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/shared/bill"
	"waybill.invalid/shared/schema"
)

// pricedResult is a result as --json gives it.
type pricedResult struct {
	push.Result
	Dollars float64 `json:"estimated_dollars,omitempty"`
}

func (a *app) printResults(results []push.Result) error {
	var failures error
	priced := make([]pricedResult, len(results))
	for i, r := range results {
		priced[i] = pricedResult{r, bill.Dollars(r.Billed)}
		if r.Err != nil {
			failures = errors.Join(failures, errReported, r.Err)
		}
	}
	if a.json {
		return errors.Join(a.printJSON(priced), failures)
	}
	return errors.Join(a.printTable(resultRows(results), resultNotes(results)), failures)
}

func isPlanned(r push.Result) bool { return r.Outcome == push.Planned }

func resultRows(results []push.Result) [][]string {
	rows := [][]string{{"TABLE", "RESULT", "BATCHES", "WINDOWS", "ROWS", "BYTES"}}
	for _, r := range results {
		rows = append(rows, []string{r.Table, string(r.Outcome), count(r.Batches), count(r.Windows), count(r.Rows), format.Size(r.Bytes)})
	}
	if slices.ContainsFunc(results, isPlanned) {
		rows[0] = append(rows[0], "BILLED")
		for i, r := range results {
			rows[i+1] = append(rows[i+1], format.Size(r.Billed))
		}
	}
	return rows
}

func resultNotes(results []push.Result) []string {
	var (
		notes format.Notes
		total push.Result
	)
	for _, r := range results {
		switch {
		case r.Unfit > 0 && isPlanned(r):
			notes.Add(r.Table, "about "+count(r.Unfit)+" values do not fit their BigQuery type; their exact text would be in "+schema.ExactColumn)
		case r.Unfit > 0:
			notes.Add(r.Table, count(r.Unfit)+" values do not fit their BigQuery type; their exact text is in "+schema.ExactColumn)
		}
		if r.Err != nil {
			notes.Add(r.Table, r.Error)
		}
		total.Rows += r.Rows
		total.Bytes += r.Bytes
		total.Billed += r.Billed
	}
	if !slices.ContainsFunc(results, isPlanned) {
		return notes.Lines()
	}
	estimate := fmt.Sprintf("Nothing was written. %d rows would take about %s to upload, and BigQuery would bill about %s: %s at $%.2f a TiB.",
		total.Rows, format.Size(total.Bytes), format.Size(total.Billed), dollars(bill.Dollars(total.Billed)), bill.DollarsPerTiB)
	return append(notes.Lines(), estimate)
}

func dollars(amount float64) string {
	if amount < 0.01 {
		return "under $0.01"
	}
	return fmt.Sprintf("$%.2f", amount)
}
