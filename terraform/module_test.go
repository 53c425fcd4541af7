package terraform_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"waybill.invalid/shared/batch"
)

func TestEnvironmentMatchesTheCode(t *testing.T) {
	code := readFunctions(t)
	set := matches(t, `(?m)^ +([A-Z][A-Z_]+) += `, read(t, "*.tf"))
	// These are the calls by which functions/deployment.go reads a variable.
	used := code.firstArgs("Getenv", "getenv", "required", "duration")
	for _, name := range set {
		if !slices.Contains(used, name) {
			t.Errorf("the module sets %s, which the functions do not read", name)
		}
	}
	required := code.firstArgs("required")
	if len(required) == 0 {
		t.Error("found no required variable in the functions")
	}
	for _, name := range required {
		if !slices.Contains(set, name) {
			t.Errorf("the functions require %s, which the module does not set", name)
		}
	}
}

func TestEntryPointsAreRegistered(t *testing.T) {
	code, module := readFunctions(t), read(t, "functions.tf")
	for function, kind := range map[string]string{"loader": "HTTP", "sweeper": "HTTP"} {
		entry := matches(t, function+` = \{\s+entry_point += "(\w+)"`, module)[0]
		if !slices.Contains(code.firstArgs(kind), entry) {
			t.Errorf("the %s's entry point %s is not registered by functions.%s", function, entry, kind)
		}
	}
	event := matches(t, `event_type += ("[^"]+")`, module)[0]
	if !strings.Contains(read(t, "../functions/handlers.go"), event) {
		t.Errorf("the loader does not handle the trigger's event, %s", event)
	}
}

func TestRuntimeMatchesGoMod(t *testing.T) {
	runtime := matches(t, `runtime += "go1(\d+)"`, read(t, "functions.tf"))[0]
	if minor := matches(t, `(?m)^go 1\.(\d+)`, read(t, "../go.mod"))[0]; runtime != minor {
		t.Errorf("the runtime is Go 1.%s, and go.mod asks for 1.%s", runtime, minor)
	}
}

func TestGrantsFollowTheBucketLayout(t *testing.T) {
	iam, ref := read(t, "iam.tf"), batch.Ref{Target: "t", Batch: 1}
	for local, want := range map[string]string{"in_tables": batch.TablesPrefix, "in_receipts": batch.ReceiptsPrefix} {
		if got := matches(t, local+` += .*\$\{local.objects\}/([^']*)'`, iam)[0]; got != want {
			t.Errorf("%s covers %q, and the code writes under %q", local, got, want)
		}
	}
	suffix := matches(t, `endsWith\('([^']+)'\)`, iam)[0]
	if !strings.HasSuffix(ref.Part("id", 0), suffix) || strings.HasSuffix(ref.Manifest(), suffix) {
		t.Errorf("the sweeper may delete *%s, which must cover parts and no manifest", suffix)
	}
}

func TestEveryGrantIsAdditiveAndAsserted(t *testing.T) {
	var (
		forbidden = regexp.MustCompile(`_(iam_binding|iam_policy|account_key|hmac_key)$`)
		granting  = regexp.MustCompile(`_(iam_member|access|custom_role)$`)
		asserted  = read(t, "tests/grants.tftest.hcl")
	)
	for _, header := range matches(t, `(?m)^resource "(\w+" "\w+)"`, read(t, "*.tf")) {
		kind, name, _ := strings.Cut(header, `" "`)
		if forbidden.MatchString(kind) {
			t.Errorf("%s.%s makes a key or replaces other people's grants", kind, name)
		}
		if granting.MatchString(kind) && !strings.Contains(asserted, kind+"."+name) {
			t.Errorf("tests/grants.tftest.hcl does not assert on %s.%s", kind, name)
		}
	}
}

func TestGuideListsEveryVariableAndOutput(t *testing.T) {
	guide := read(t, "../docs/deploy.md")
	for _, name := range matches(t, `(?m)^(?:variable|output) "(\w+)"`, read(t, "*.tf")) {
		if !strings.Contains(guide, "`"+name+"`") {
			t.Errorf("docs/deploy.md does not mention %s", name)
		}
	}
}
