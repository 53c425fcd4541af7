package warehouse

import (
	"errors"
	"net/http"
	"strings"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"
)

// ErrorClass sorts BigQuery's errors by what helps.
type ErrorClass int

const (
	// Outage is also a used-up quota, or no answer at all. It ends by itself.
	Outage ErrorClass = iota
	// RateLimit is also a lost race with another writer. It ends in seconds.
	RateLimit
	// Invalid is a statement or a file that BigQuery will not take.
	Invalid
	// TooManyPartitions is a statement that would change more partitions than BigQuery allows.
	TooManyPartitions
	// Other is anything else that a person must put right, such as a missing role.
	Other
)

// BigQuery gives these errors no reason of their own, so only their text tells them.
var classByText = []struct {
	text  string
	class ErrorClass
}{
	{"Too many partitions", TooManyPartitions},
	{"Could not serialize access to", RateLimit},
	{"Transaction is aborted due to concurrent update", RateLimit},
	{"Too many DML statements outstanding", RateLimit},
	{"xceeded rate limits", RateLimit}, // with either capital; its reason within a script is not documented
}

// Classify sorts an error, and returns BigQuery's own message if it has one.
func Classify(err error) (ErrorClass, string) {
	if job, ok := errors.AsType[*bigquery.Error](err); ok {
		return classOf(job.Reason, job.Message), job.Message
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	switch {
	case !ok || reply.Code >= http.StatusInternalServerError:
		return Outage, err.Error()
	case reply.Code == http.StatusTooManyRequests || reply.Code == http.StatusPreconditionFailed:
		return RateLimit, reply.Message
	case len(reply.Errors) > 0:
		return classOf(reply.Errors[0].Reason, reply.Message), reply.Message
	default:
		return Other, err.Error()
	}
}

func classOf(reason, message string) ErrorClass {
	for _, known := range classByText {
		if strings.Contains(message, known.text) {
			return known.class
		}
	}
	switch reason {
	case "rateLimitExceeded", "jobRateLimitExceeded":
		return RateLimit
	case "backendError", "internalError", "jobBackendError", "jobInternalError",
		"tableUnavailable", "quotaExceeded", "stopped", "timeout":
		return Outage
	case "invalid", "invalidQuery":
		return Invalid
	default:
		return Other
	}
}
