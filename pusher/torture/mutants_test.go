package torture

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

var withMutants = flag.Bool("mutants", false, "run the scenarios, with and without their safeguards")

const (
	root           = "../.."
	pusherSource   = "pusher/cmd/waybill"
	functionSource = "functions/cmd/function"
)

// mutant is the product without one safeguard, and a scenario that needs that safeguard.
type mutant struct {
	name, program, file string
	old, new            string
	table               string
	steps               []string
	// verdict matches what the oracle must say.
	verdict string
}

func repeat(times int, steps ...string) []string {
	return slices.Concat([]string{"catch up"}, slices.Repeat(steps, times))
}

const saveProgress = "generation, err := store.Save(ctx, t.Bucket, batch.ProgressName(t.target), t.generation, t.progress)"

var mutants = []mutant{
	{
		name: "lock", program: pusherSource, file: "pusher/internal/source/postgres/pg/snapshot.go",
		old: "begin+awaitLock(table)+takeLocks(table)", new: `begin+"SET LOCAL lock_timeout = 0"`,
		table: "by_day", steps: repeat(3, "rewrite", "settle"), verdict: "false mark",
	},
	{
		name: "recheck", program: pusherSource, file: "pusher/internal/plan/due.go",
		old: "due := p.due()", new: "due := map[*candidate]bool{}; for _, c := range p.windows { due[c] = p.expectsRows(c, p.table.Moment.Taken) }",
		table: "sliced", steps: repeat(3, "long transaction", "insert", "catch up", "end transactions"), verdict: "with no alert: lost",
	},
	{
		name: "claim", program: functionSource, file: "functions/internal/loader/loader.go",
		old: saveProgress, new: saveProgress + `
for errors.Is(err, store.ErrChanged) {
	_, t.generation, _ = store.Get[batch.Progress](ctx, t.Bucket, batch.ProgressName(t.target))
	` + strings.Replace(saveProgress, ":=", "=", 1) + "\n}",
		table: "by_key", steps: repeat(3, "stampede", "settle"), verdict: "doubled",
	},
	{
		name: "job_id", program: functionSource, file: "functions/internal/loader/finish.go",
		old: "Run(ctx, applyJob(step), ", new: "Run(ctx, applyJob(step)+fmt.Sprint(time.Now().UnixNano()), ",
		table: "by_key", steps: repeat(3, "stampede", "settle"), verdict: "doubled",
	},
	{
		name: "checksum", program: functionSource, file: "functions/internal/staging/staging.go",
		old: "!= p.Checksum", new: "!= p.Checksum && false",
		table: "by_key", steps: repeat(2, "garble value", "settle", "catch up"), verdict: "altered",
	},
	{
		name: "slot_order", program: pusherSource, file: "pusher/internal/source/postgres/stream.go",
		old: "s.stream.slot.Read(ctx, s.Snapshot, s.feeds)", new: "s.stream.slot.Read(ctx, s.Snapshot, s.feeds); _ = s.stream.slot.Confirm(ctx, s.reached.LSN)",
		table: "streamed", steps: repeat(2, "kill at commit", "catch up"), verdict: "with no alert: lost",
	},
}

func (m mutant) source(t *testing.T) []byte {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		t.Fatal(err)
	}
	if n := bytes.Count(source, []byte(m.old)); n != 1 {
		t.Fatalf("the mutant %q no longer applies: %s has %q %d times", m.name, m.file, m.old, n)
	}
	return bytes.Replace(source, []byte(m.old), []byte(m.new), 1)
}

// build returns a directory with the mutated program and the other two.
func (m mutant) build(t *testing.T) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	mutated, overlayFile := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{m.file: mutated}})
	must(err)
	must(os.WriteFile(mutated, m.source(t), 0o600))
	must(os.WriteFile(overlayFile, overlay, 0o600))
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s", "-overlay", overlayFile, "-o", dir, "./"+m.program)
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("the mutant %q does not build: %v\n%s", m.name, err, out)
	}
	for _, program := range []string{"waybill", "function", "sandbox"} {
		if program != path.Base(m.program) {
			// The sandbox runs the function that lies beside its own file, so a link would not do.
			content, err := os.ReadFile(rig.Program(program))
			must(err)
			must(os.WriteFile(filepath.Join(dir, program), content, 0o700))
		}
	}
	return dir
}

func TestMutationsApply(t *testing.T) {
	for _, m := range mutants {
		m.source(t)
	}
}

func (m mutant) scenario() plan {
	return plan{seed: *firstSeed, tables: []string{m.table}, batchRows: 300, steps: m.steps}
}

// TestMutants runs each scenario on the product, where it must pass, and then
// runs itself again on the mutant, where it must fail with the right verdict.
func TestMutants(t *testing.T) {
	if !*withMutants {
		t.Skip("run by `make torture-mutants`")
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			if !t.Run("scenario", func(t *testing.T) { m.scenario().run(t) }) {
				return
			}
			t.Run("mutant", func(t *testing.T) {
				again := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^TestMutants$/^"+m.name+"$/^scenario$", "-mutants")
				again.Env = append(os.Environ(), "WAYBILL_BIN="+m.build(t))
				out, err := again.CombinedOutput()
				caught := regexp.MustCompile(broken + ".*" + m.verdict + ".*").Find(out)
				if err == nil || caught == nil {
					t.Fatalf("want the oracle to say %q, but the scenario ended with %v:\n%s", m.verdict, err, out)
				}
				t.Logf("%.200s", caught)
			})
		})
	}
}
