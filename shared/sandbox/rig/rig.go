package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"waybill.invalid/shared/sandbox/postgres"
	"waybill.invalid/shared/sandbox/project"
)

// Rig is one test's database, sandbox and working directory.
type Rig struct {
	// Project has the sandbox's Env and its Storage, BigQuery and Control clients.
	*project.Project
	// Session is the owner's first connection to the database.
	*Session

	// Dir is the pusher's working directory, which holds waybill.yaml.
	Dir string
	// Postgres is shared with other tests, unless [OwnPostgres] was given.
	Postgres *postgres.Server
	// Database names both the database and the role that may only read it.
	Database string
	// Source is the URL that Config writes. It starts as the reading role's.
	Source string
	// PusherEnv holds KEY=VALUE settings to add to the pusher's environment.
	PusherEnv []string
	// PusherPrefix is a command, with its arguments, through which the pusher is run.
	PusherPrefix []string

	t       testing.TB
	timeout time.Duration
	// programs is the directory of the pusher.
	programs   string
	upFlags    []string
	sandboxEnv []string
	sandboxPID int
}

// Option changes how a Rig is set up.
type Option func(*Rig)

// HoldEvents starts the sandbox with its events held, until [Rig.Release].
func HoldEvents() Option {
	return func(r *Rig) { r.upFlags = append(r.upFlags, "--hold-events") }
}

// FunctionEnv adds KEY=VALUE settings to the functions' environment.
func FunctionEnv(vars ...string) Option {
	return func(r *Rig) { r.sandboxEnv = append(r.sandboxEnv, vars...) }
}

// Timeout replaces the two minutes that any one step may take.
func Timeout(d time.Duration) Option { return func(r *Rig) { r.timeout = d } }

// OwnPostgres gives the test a server that it may stop, crash or copy. Each setting is "name=value".
func OwnPostgres(settings ...string) Option {
	return func(r *Rig) {
		server, err := postgres.Start(r.ctx(), settings...)
		r.must(err)
		r.t.Cleanup(func() { r.check(server.Close()) })
		r.Postgres = server
	}
}

var sourcesListed = sync.OnceValue(dependOnSources)

// New sets a Rig up and tears it down with t. Tests that use it may call t.Parallel.
func New(t testing.TB, options ...Option) *Rig {
	t.Helper()
	if suite.postgres == nil {
		t.Fatal("rig.New needs func TestMain(m *testing.M) { rig.Main(m) }")
	}
	r := &Rig{
		Dir: t.TempDir(), Postgres: suite.postgres, Database: "t_" + strings.ToLower(rand.Text()[:12]),
		t: t, programs: suite.bin, timeout: 2 * time.Minute, sandboxEnv: []string{"WAYBILL_RETRY_DELAY=10ms"},
	}
	r.must(sourcesListed())
	for _, option := range options {
		option(r)
	}
	r.must(r.Postgres.CreateDatabase(r.ctx(), r.Database))
	r.Source = r.Postgres.URL(r.Database, r.Database)
	r.Session = r.Connect()
	if r.Postgres == suite.postgres {
		// The server has only so many slots, and each keeps the other tests' WAL.
		t.Cleanup(func() {
			r.check(suite.postgres.Exec(context.Background(), r.Database,
				"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database() AND NOT active"))
		})
	}
	if live() {
		r.joinLive()
	} else {
		r.startSandbox()
	}
	return r
}

// SandboxDir is the DIR of `sandbox up DIR`.
func (r *Rig) SandboxDir() string {
	r.needSandbox()
	return filepath.Join(r.Dir, "sandbox")
}

func (r *Rig) startSandbox() {
	r.t.Helper()
	var output syncBuffer
	up := exec.CommandContext(context.Background(), Program("sandbox"), slices.Concat([]string{"up"}, r.upFlags, []string{r.SandboxDir()})...)
	up.Env = append(cleanEnv(), r.sandboxEnv...)
	up.Stdout, up.Stderr = &output, &output
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("sandbox:\n%s\nfunction:\n%s", tail(output.String()), tail(r.FunctionLog()))
		}
	})
	p, process, err := project.Launch(r.ctx(), up, r.SandboxDir())
	r.must(err)
	r.Project, r.sandboxPID = p, up.Process.Pid
	r.t.Cleanup(func() {
		r.check(p.Close())
		r.check(process.Signal(syscall.SIGTERM))
		r.check(process.Wait())
	})
}

// FunctionLog returns all that the functions have printed.
func (r *Rig) FunctionLog() string {
	r.t.Helper()
	text, err := os.ReadFile(project.FunctionLog(r.SandboxDir()))
	r.check(err)
	return string(text)
}

// FunctionPIDs returns the processes of the functions that are running. It needs Linux.
func (r *Rig) FunctionPIDs() []int {
	r.t.Helper()
	r.needSandbox()
	names, err := filepath.Glob("/proc/[0-9]*/status")
	r.must(err)
	var pids []int
	for _, name := range names {
		status, _ := os.ReadFile(name) // the process may have ended
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", r.sandboxPID)) {
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(name)))
			r.must(err)
			pids = append(pids, pid)
		}
	}
	return pids
}

// Until polls done, and fails the test if it stays false.
func (r *Rig) Until(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(r.timeout); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited %s for %s", r.timeout, what)
		}
	}
}

// ctx bounds one step. It is not the test's context, so cleanups can use it too.
func (r *Rig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
	r.t.Cleanup(cancel)
	return ctx
}

func (r *Rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *Rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Error(err)
	}
}

// cleanEnv keeps the developer's own database and cloud settings from the programs.
func cleanEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		return slices.ContainsFunc([]string{"PG", "WAYBILL_", "GOOGLE_", "BIGQUERY_", "STORAGE_"}, func(prefix string) bool {
			return strings.HasPrefix(v, prefix)
		})
	})
}

func tail(log string) string {
	const limit = 16 << 10
	return log[max(0, len(log)-limit):]
}
