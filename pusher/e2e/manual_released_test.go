package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// Users have copied the released manual's examples, so the present programs must still take them.

func TestReleasedManualsConfigsRun(t *testing.T) {
	t.Parallel()
	runManualConfigs(t, releasedManual(t, firstRelease))
}

func TestReleasedManualsCommandsRun(t *testing.T) {
	t.Parallel()
	runManualCommands(t, releasedManual(t, firstRelease))
}

// releasedManual returns docs/*.md and README.md as a commit has them.
// The test is skipped in a clone that lacks the commit.
func releasedManual(t *testing.T, commit string) []manualPage {
	t.Helper()
	git := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir = repositoryRoot
		return cmd
	}
	if git("cat-file", "-e", commit+"^{commit}").Run() != nil {
		t.Skipf("this clone does not have commit %s", commit)
	}
	listed, err := git("ls-tree", "--name-only", commit, "docs/").Output()
	mustSucceed(t, err)
	var pages []manualPage
	for _, path := range append(strings.Fields(string(listed)), "README.md") {
		if !strings.HasSuffix(path, ".md") {
			continue
		}
		text, err := git("show", commit+":"+path).Output()
		mustSucceed(t, err)
		pages = append(pages, manualPage{path, string(text)})
	}
	return pages
}
