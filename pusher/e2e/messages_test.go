package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/check"
	"waybill.invalid/pusher/internal/check/canary"
	"waybill.invalid/pusher/internal/status"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/rig"
)

// printedJSON decodes the stdout of a run that must have ended with code.
func printedJSON[T any](t *testing.T, result rig.Result, code int) T {
	t.Helper()
	wantExit(t, result, code)
	var decoded T
	if err := json.Unmarshal([]byte(result.Stdout), &decoded); err != nil {
		t.Fatalf("want a %T on stdout: %v: %s", decoded, err, result)
	}
	return decoded
}

// wantFailureAsJSON checks that each command says text in the shape of its results.
func wantFailureAsJSON(t *testing.T, r *rig.Rig, code int, text string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		result := r.Run(append(strings.Fields(command), "--json")...)
		var said string
		name, _, _ := strings.Cut(command, " ")
		switch {
		case name == "push" || name == "audit" || name == "retry":
			item := printedJSON[[]struct{ Outcome, Result, Error string }](t, result, code)[0]
			if item.Outcome == "failed" || item.Result == "failed" {
				said = item.Error
			}
		case name == "status":
			summary := printedJSON[[]status.Summary](t, result, code)[0]
			if summary.Bad {
				said = fmt.Sprint(summary.Problems)
			}
		case command == "check --cloud":
			said = fmt.Sprint(printedJSON[canary.Result](t, result, code).Steps)
		case name == "check":
			said = fmt.Sprint(printedJSON[check.Report](t, result, code).Findings)
		default:
			said = printedJSON[struct{ Error string }](t, result, code).Error
		}
		if !strings.Contains(said, text) {
			t.Errorf("%s: want a failure that says %q: %s", command, text, result)
		}
	}
}

func TestFailuresArePrintedAsJSON(t *testing.T) {
	r := setUp(t, plainTable, "tables: {t: {exlude: v}}")
	wantFailureAsJSON(t, r, 2, `did you mean "exclude"`,
		"push", "audit", "retry", "status", "check", "check --cloud", "report", "dbt", "cdc setup", "cdc teardown")

	r.Config("tables: [t]")
	wantFailureAsJSON(t, r, 2, "unknown flag", "push --wiat", "status --wiat", "version --wiat")
	wantFailureAsJSON(t, r, 2, "is not a table", "push typo", "audit typo", "status typo", "retry typo", "report typo")
	wantFailureAsJSON(t, r, 2, "exists", "init --bucket acme")

	r.Inject(faults.Rule{Service: faults.Storage, Effect: faults.Refuse, Status: http.StatusForbidden, Times: faults.Always})
	wantFailureAsJSON(t, r, 1, "storage.objectViewer", "push", "audit", "retry", "status", "check", "report", "dbt")
	r.Heal()
}

func TestAnErrorThatTablesShareIsSaidOnce(t *testing.T) {
	r := setUp(t, "", "")
	own := namesake(t, r, pairs("a", "b", "c"), "tables: [public.*]")
	own.use().Push()
	mustSucceed(t, own.server.Stop())
	wantOnce := func(text string, args ...string) {
		t.Helper()
		result := r.Run(args...)
		wantExit(t, result, 1, "public.a", "public.b", "public.c")
		if strings.Count(result.Stdout+result.Stderr, text) != 1 {
			t.Errorf("want %q once: %s", text, result)
		}
	}

	const fix = "check the source's host and port"
	wantFailureAsJSON(t, r, 1, fix, "push", "push *", "audit", "check", "cdc setup")
	wantOnce(fix, "status")
	for _, summary := range statusOf(t, r, 1) {
		if len(summary.Problems) != 1 {
			t.Errorf("want each table to keep its problem in the JSON: %+v", summary)
		}
	}

	// From another address, nothing says whose the tables are.
	r.Source = own.server.URL("other", "other")
	r.Config("tables: [public.*]")
	for _, command := range []string{"status", "retry", "dbt"} {
		wantOnce("cannot tell whether the target is this source's", command)
	}
}

func TestEveryCommandTakesPatterns(t *testing.T) {
	r := setUp(t, `CREATE SCHEMA sales; CREATE TABLE sales.one (id int PRIMARY KEY); CREATE TABLE sales.two (id int PRIMARY KEY);
		CREATE TABLE other (id int PRIMARY KEY)`, "tables: [sales.*, other]")
	r.Push()
	for _, command := range []string{"push", "audit", "status", "retry", "retry --acknowledge"} {
		for pattern, want := range map[string]string{"SALES.*": "sales.one sales.two", "*.o*": "public.other sales.one", "*": "public.other"} {
			result := r.Run(append(strings.Fields(command), pattern, "--json")...)
			var got []string
			for _, item := range printedJSON[[]struct{ Table string }](t, result, 0) {
				got = append(got, item.Table)
			}
			wantRows(t, command+" "+pattern, got, strings.Fields(want))
		}
		wantExit(t, r.Run(append(strings.Fields(command), "none.*")...), 2, `"none.*" matches no table`)
	}
	wantPrinted(t, r.Run("report", "sales.*", "--json"), 0, `"tables": 2`)
}
