package failure

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"

	"waybill.invalid/shared/batch"
)

func TestBigQuerysErrorsGetTheirRemedyAndCode(t *testing.T) {
	job := func(reason, message string) error {
		return errors.Join(&bigquery.Error{Reason: reason, Message: message})
	}
	for _, c := range []struct {
		err    error
		remedy batch.Remedy
		code   batch.CauseCode
	}{
		{errors.New("connection reset"), batch.Wait, ""},
		{&googleapi.Error{Code: http.StatusServiceUnavailable}, batch.Wait, ""},
		{&googleapi.Error{Code: http.StatusPreconditionFailed}, batch.Wait, batch.CauseRateLimit},
		{&googleapi.Error{Code: http.StatusForbidden, Errors: []googleapi.ErrorItem{{Reason: "accessDenied"}}}, batch.Retry, ""},
		{job("quotaExceeded", ""), batch.Wait, ""},
		{job("invalidQuery", "Transaction is aborted due to concurrent update"), batch.Wait, batch.CauseRateLimit},
		{job("invalidQuery", "Too many partitions produced by query"), batch.Retry, batch.CauseTooManyPartitions},
		{job("invalidQuery", "Query error: Bad int64 value: secret"), batch.Retry, batch.CauseRejected},
		{job("invalidQuery", `Could not cast "secret"`), batch.Retry, batch.CauseRejected},
		{job("invalidQuery", "Query error: <<table check: 2 rows>> at [3:1]"), batch.Reload, ""},
		{job("invalidQuery", "Query error: <<values check: 2 rows>> at [3:1]"), batch.Replace, ""},
	} {
		got := FromJob("j", c.err)
		if got.Remedy != c.remedy || got.Code != c.code || strings.Contains(got.Cause, "secret") {
			t.Errorf("%v: got %#v", c.err, got)
		}
	}
}
