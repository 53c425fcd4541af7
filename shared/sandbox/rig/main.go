// Package rig runs the built programs end to end: each test gets a database, a
// role that may only read it, and a sandbox of its own. It knows nothing of
// the product but its command line, and reaches Storage and BigQuery only
// through Google's clients. Its methods fail the test instead of returning errors.
//
//	func TestMain(m *testing.M) { rig.Main(m) }
//
//	func TestRowArrives(t *testing.T) {
//		r := rig.New(t)
//		r.Exec(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)`)
//		r.Config(`tables: {public.t: {}}`)
//		r.Push()
//		r.Want(`SELECT id FROM t`, "1")
//	}
package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"waybill.invalid/shared/sandbox/postgres"
)

var programs = []string{"pusher/cmd/waybill", "functions/cmd/function", "shared/sandbox/cmd/sandbox"}

// suite is what the tests of one binary share.
var suite struct {
	postgres  *postgres.Server
	root, bin string
}

// Main runs the tests with one PostgreSQL server, and exits. The programs come
// from the directory $WAYBILL_BIN, or else are built. Under -short it
// runs none of the package's tests.
func Main(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped under -short: these tests need PostgreSQL and the built programs")
		return
	}
	code, err := run(context.Background(), m)
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func run(ctx context.Context, m *testing.M) (code int, err error) {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return 0, fmt.Errorf("find the module: %w", err)
	}
	suite.root = filepath.Dir(strings.TrimSpace(string(module)))
	if suite.bin = os.Getenv("WAYBILL_BIN"); suite.bin == "" {
		cache := filepath.Join(suite.root, ".cache", "rig")
		if err := os.MkdirAll(cache, 0o755); err != nil {
			return 0, err
		}
		if suite.bin, err = os.MkdirTemp(cache, "run-"); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(suite.bin)) }()
		if err := build(ctx, cache); err != nil {
			return 0, err
		}
	}
	if suite.postgres, err = postgres.Start(ctx); err != nil {
		return 0, err
	}
	code = m.Run()
	return code, suite.postgres.Close()
}

// build relinks in cache only what has changed. The run gets hard links, so
// that another run's build cannot change its programs halfway.
func build(ctx context.Context, cache string) (err error) {
	lock, err := os.Open(cache)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", cache)
	cmd.Dir = suite.root
	for _, program := range programs {
		cmd.Args = append(cmd.Args, "./"+program)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the programs: %w\n%s", err, out)
	}
	for _, program := range programs {
		if err := os.Link(filepath.Join(cache, path.Base(program)), Program(path.Base(program))); err != nil {
			return err
		}
	}
	return nil
}

// Program returns the path of waybill, function or sandbox.
func Program(name string) string { return filepath.Join(suite.bin, name) }

// dependOnSources lists the programs' directories. `go test` notes what a test
// opens, and would otherwise replay a cached pass after the product has changed.
func dependOnSources() error {
	var problems []error
	for _, program := range programs {
		top, _, _ := strings.Cut(program, "/")
		problems = append(problems, filepath.WalkDir(filepath.Join(suite.root, top), func(_ string, _ fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}))
	}
	return errors.Join(problems...)
}
