// Package failure describes the errors that count against a batch or an audit.
//
// Such an error is stored, for people to read and with a remedy. Any other
// error ends the invocation and leaves no trace, and the event is delivered again.
package failure

import (
	"fmt"
	"strings"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
)

// Error is why an attempt has failed. Decisions read its Remedy and Code, never its Cause.
type Error struct {
	Cause  string
	Remedy batch.Remedy
	Code   batch.CauseCode
}

func (e *Error) Error() string { return e.Cause }

// New returns a failure that needs no code.
func New(remedy batch.Remedy, format string, args ...any) *Error {
	return &Error{Cause: fmt.Sprintf(format, args...), Remedy: remedy}
}

// FromBigQuery turns the result of a call to BigQuery into a failure, or nil.
func FromBigQuery(err error) error {
	if err == nil {
		return nil
	}
	return classify(err)
}

// FromJob is FromBigQuery for a job that has failed. It names the job, whose own record has the details.
func FromJob(id string, err error) *Error {
	e := classify(err)
	e.Cause += " (job " + id + ")"
	return e
}

func classify(err error) *Error {
	class, message := warehouse.Classify(err)
	if check, cause, failed := bqsql.FailedCheck(message); failed {
		if check == bqsql.CheckLedger || check == bqsql.CheckTable {
			return &Error{Cause: cause, Remedy: batch.Reload}
		}
		return &Error{Cause: cause, Remedy: batch.Replace}
	}
	switch class {
	case warehouse.TooManyPartitions:
		const cause = "the rows lie in more partitions than BigQuery allows: " +
			"give the table a new `target:`, with a longer unit in `partition_by`"
		return &Error{Cause: cause, Remedy: batch.Retry, Code: batch.CauseTooManyPartitions}
	case warehouse.RateLimit:
		return &Error{Cause: "BigQuery: " + message, Remedy: batch.Wait, Code: batch.CauseRateLimit}
	case warehouse.Outage:
		return &Error{Cause: "BigQuery: " + message, Remedy: batch.Wait}
	case warehouse.Invalid:
		return &Error{Cause: "BigQuery: " + withoutValues(message), Remedy: batch.Retry, Code: batch.CauseRejected}
	default:
		return &Error{Cause: "BigQuery: " + message, Remedy: batch.Retry}
	}
}

// withoutValues keeps the start of a message, as BigQuery puts the value that it refuses after a colon or in quotes.
func withoutValues(message string) string {
	message = strings.TrimPrefix(message, "Query error: ")
	if end := strings.IndexAny(message, `:"'`); end >= 0 {
		return strings.TrimSpace(message[:end])
	}
	return message
}
