package terraform_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Google builds the zip from its own go.mod, which must give the versions that the tests ran with.
func TestZipResolvesAsTheCheckoutDoes(t *testing.T) {
	source := filepath.Join(t.TempDir(), "source")
	run(t, "..", "terraform/function/stage.sh", source)

	list := []string{"list", "-mod=readonly", "-deps", "-f", "{{with .Module}}{{.Path}}@{{.Version}}{{end}}"}
	tested := strings.Fields(run(t, "..", "go", append(list, "-e", "./functions/...", "./shared/...")...))
	deployed := strings.Fields(run(t, source, "go", append(list, "./...")...))
	slices.Sort(deployed)
	for _, module := range slices.Compact(deployed) {
		if !slices.Contains(tested, module) {
			t.Errorf("the zip uses %s and the checkout does not: run `make function-module`", module)
		}
	}
}

func TestZipHasNoSandboxOrTestDependency(t *testing.T) {
	module := read(t, "function/go.mod.in")
	for _, name := range []string{"duckdb", "fake-gcs-server", "googlesql", "rapid", "go-internal", "go-cmp", "pgx", "cobra"} {
		if strings.Contains(module, name) {
			t.Errorf("the zip's go.mod needs %s: leave its importer out in function/exclude.txt", name)
		}
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs other programs, which may download modules")
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s\nIf the functions' imports have changed, run `make function-module`.", cmd, err, &stderr)
	}
	return string(out)
}
