package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"waybill.invalid/shared/sandbox/child"
)

// ConfigFile is the path that Config writes.
func (r *Rig) ConfigFile() string { return filepath.Join(r.Dir, "waybill.yaml") }

// Config writes waybill.yaml: the source and the bucket, then yaml.
func (r *Rig) Config(yaml string) {
	r.t.Helper()
	r.must(os.WriteFile(r.ConfigFile(), fmt.Appendf(nil, "source: %q\nbucket: %s\n%s\n", r.Source, r.Env.Bucket, yaml), 0o600))
}

// Result is how a run of waybill ended.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, or -1 after a fatal signal.
	Code int
}

func (r Result) String() string {
	return fmt.Sprintf("exit status %d\nstdout:\n%s\nstderr:\n%s", r.Code, tail(r.Stdout), tail(r.Stderr))
}

// Run runs waybill to its end. Unless args has --config, the file of [Rig.Config] is given.
func (r *Rig) Run(args ...string) Result {
	r.t.Helper()
	return r.Start(args...).Wait()
}

// Push runs `waybill push --wait`, which must exit with 0.
func (r *Rig) Push(args ...string) Result {
	r.t.Helper()
	result := r.Run(append([]string{"push", "--wait"}, args...)...)
	if result.Code != 0 {
		r.t.Fatalf("waybill push --wait %s: %s", strings.Join(args, " "), result)
	}
	return result
}

// Process is a run of waybill that may not have ended.
type Process struct {
	// Cmd gives the process ID, and the resources used once it has ended.
	Cmd *exec.Cmd

	rig            *Rig
	process        *child.Process
	stdout, stderr syncBuffer
}

// Start is Run without the wait. What is still running when the test ends is killed.
func (r *Rig) Start(args ...string) *Process {
	r.t.Helper()
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--config") }) {
		args = slices.Concat(args, []string{"--config", r.ConfigFile()})
	}
	args = slices.Concat(r.PusherPrefix, []string{filepath.Join(r.programs, "waybill")}, args)
	p := &Process{Cmd: exec.CommandContext(context.Background(), args[0], args[1:]...), rig: r}
	p.Cmd.Dir = r.Dir
	p.Cmd.Env = slices.Concat(cleanEnv(), []string{"STORAGE_EMULATOR_HOST=" + r.Env.StorageURL}, r.PusherEnv)
	p.Cmd.Stdout, p.Cmd.Stderr = &p.stdout, &p.stderr
	var err error
	p.process, err = child.Start(p.Cmd, syscall.SIGKILL)
	r.must(err)
	r.t.Cleanup(func() { r.check(p.process.Stop(syscall.SIGKILL)) })
	return p
}

// Wait waits for the end.
func (p *Process) Wait() Result {
	p.rig.t.Helper()
	select {
	case <-p.process.Done():
	case <-time.After(p.rig.timeout):
		p.rig.t.Fatalf("%s is still running after %s:\n%s", p.Cmd, p.rig.timeout, tail(p.Stderr()))
	}
	return Result{Stdout: p.stdout.String(), Stderr: p.Stderr(), Code: p.Cmd.ProcessState.ExitCode()}
}

// Stop sends sig and waits for the end.
func (p *Process) Stop(sig syscall.Signal) Result {
	p.rig.t.Helper()
	p.rig.must(p.process.Signal(sig))
	return p.Wait()
}

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool { return p.process.Running() }

// Stderr returns what has been logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// syncBuffer can be read while a process writes to it.
type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
