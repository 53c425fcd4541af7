package rig

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Release starts the test with the pusher and the functions of an earlier commit, until they are upgraded.
// The test is skipped in a clone that lacks the commit.
func Release(commit string) Option {
	return func(r *Rig) {
		if r.command(suite.root, "git", "cat-file", "-e", commit+"^{commit}").Run() != nil {
			r.t.Skipf("this clone does not have commit %s", commit)
		}
		source := r.t.TempDir()
		archive := filepath.Join(source, "release.tar")
		r.programs = r.t.TempDir()
		r.mustRun(r.command(suite.root, "git", "archive", "--output", archive, commit))
		r.mustRun(r.command(source, "tar", "-xf", archive))
		r.mustRun(r.command(source, "go", "build", "-buildvcs=false", "-o", r.programs, "./pusher/cmd/waybill", "./functions/cmd/function"))
		r.upFlags = append(r.upFlags, "--function", filepath.Join(r.programs, "function"))
	}
}

// UpgradeFunctions deploys the present functions in the place of a [Release]'s.
func (r *Rig) UpgradeFunctions() {
	r.t.Helper()
	r.upgrade("function")
	r.KillFunction()
}

// UpgradePusher installs the present pusher in the place of a [Release]'s.
func (r *Rig) UpgradePusher() {
	r.t.Helper()
	r.upgrade("waybill")
}

func (r *Rig) upgrade(name string) {
	r.t.Helper()
	path := filepath.Join(r.programs, name)
	r.must(os.Remove(path))
	r.must(os.Symlink(Program(name), path))
}

func (r *Rig) command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), name, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return cmd
}

func (r *Rig) mustRun(cmd *exec.Cmd) {
	r.t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}
