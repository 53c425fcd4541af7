package batch

import (
	"encoding/json"
	"strings"
)

// CauseCode names a cause of failure that changes what the function does next. Most causes have none.
type CauseCode string

const (
	// CauseRateLimit is waited out, and not counted as an attempt.
	CauseRateLimit CauseCode = "rate_limit"
	// CauseRejected is a statement that BigQuery will not run.
	CauseRejected CauseCode = "rejected"
	// CauseTooManyPartitions is retried with the rows shared out among several statements.
	CauseTooManyPartitions CauseCode = "too_many_partitions"
)

// UnmarshalJSON adds the code to a failure that was stored before there were codes.
func (f *Failure) UnmarshalJSON(data []byte) error {
	type plain Failure
	if err := json.Unmarshal(data, (*plain)(f)); err != nil {
		return err
	}
	// No other code is read back from the bucket.
	if f.Code == "" && strings.HasPrefix(f.Cause, "the rows lie in more partitions than BigQuery allows") {
		f.Code = CauseTooManyPartitions
	}
	return nil
}
