package cli

import (
	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/audit"
	"waybill.invalid/pusher/internal/check"
	"waybill.invalid/pusher/internal/check/canary"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/batch"
)

// printFailure gives --json an answer when a command has ended before it had any results.
// The answer has the shape of the results, so that a script needs one parser.
// In a list of tables, the failure is the only item, and its table is empty.
func (a *app) printFailure(command *cobra.Command, err error) error {
	switch command.Name() {
	case "push":
		return a.printJSON([]push.Result{{Outcome: push.Failed, Error: err.Error()}})
	case "audit":
		return a.printJSON([]audit.Result{{Outcome: audit.Failed, Error: err.Error(), Windows: []audit.Window{}, Notes: []string{}}})
	case "retry":
		return a.printJSON([]retryResult{{Result: retryFailed, Error: err.Error()}})
	case "status":
		return a.printJSON(failedStatus(err))
	case "check":
		if command.Flags().Changed("cloud") {
			return a.printJSON(canary.NotStarted(err))
		}
		return a.printJSON(check.NotStarted(err))
	default:
		// This covers `cdc`, where an empty list would mean that there is nothing to do.
		return a.printJSON(map[string]string{"error": err.Error()})
	}
}

func failedStatus(err error) []status.Summary {
	cause, fix := problem.Split(err)
	return []status.Summary{{State: batch.Failed, Bad: true, Problems: []status.Problem{{Cause: cause, Next: fix}}}}
}
