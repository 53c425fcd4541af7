package cli

import (
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/shared/bill"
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
		return errors.Join(printJSON(a.stdout, priced), failures)
	}
	return errors.Join(printTable(a.stdout, resultRows(results), resultNotes(results)), failures)
}

func isPlanned(r push.Result) bool { return r.Outcome == push.Planned }

func resultRows(results []push.Result) [][]string {
	rows := [][]string{{"TABLE", "RESULT", "BATCHES", "WINDOWS", "ROWS", "BYTES"}}
	for _, r := range results {
		rows = append(rows, []string{r.Table, string(r.Outcome), count(r.Batches), count(r.Windows), count(r.Rows), size(r.Bytes)})
	}
	if slices.ContainsFunc(results, isPlanned) {
		rows[0] = append(rows[0], "BILLED")
		for i, r := range results {
			rows[i+1] = append(rows[i+1], size(r.Billed))
		}
	}
	return rows
}

func resultNotes(results []push.Result) []string {
	var (
		notes []string
		total push.Result
	)
	for _, r := range results {
		switch {
		case r.Unfit > 0 && isPlanned(r):
			notes = append(notes, r.Table+": about "+count(r.Unfit)+" values do not fit their BigQuery type; their exact text would be in _waybill_exact")
		case r.Unfit > 0:
			notes = append(notes, r.Table+": "+count(r.Unfit)+" values do not fit their BigQuery type; their exact text is in _waybill_exact")
		}
		if r.Err != nil {
			notes = append(notes, r.Table+": "+r.Error)
		}
		total.Rows, total.Bytes, total.Billed = total.Rows+r.Rows, total.Bytes+r.Bytes, total.Billed+r.Billed
	}
	if slices.ContainsFunc(results, isPlanned) {
		notes = append(notes, fmt.Sprintf("Nothing was written. %d rows would take about %s to upload, and BigQuery would bill about %s: %s at $%.2f a TiB.",
			total.Rows, size(total.Bytes), size(total.Billed), dollars(bill.Dollars(total.Billed)), bill.DollarsPerTiB))
	}
	return notes
}

func dollars(amount float64) string {
	if amount < 0.01 {
		return "under $0.01"
	}
	return fmt.Sprintf("$%.2f", amount)
}
