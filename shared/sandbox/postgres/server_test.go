package postgres_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"waybill.invalid/shared/sandbox/postgres"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ask(t *testing.T, url, sql string) (string, error) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer func() { must(t, conn.Close(t.Context())) }()
	var answer string
	err = conn.QueryRow(t.Context(), sql).Scan(&answer)
	return answer, err
}

func TestReaderCrashAndStandby(t *testing.T) {
	ctx := t.Context()
	server := postgres.StartForTest(t)
	must(t, server.CreateDatabase(ctx, "shop"))
	must(t, server.Exec(ctx, "shop", "CREATE SCHEMA later; CREATE TABLE later.t AS SELECT 'kept' AS v"))
	for _, sql := range []string{"DELETE FROM later.t", "CREATE TABLE mine ()", "CREATE TEMP TABLE mine ()"} {
		if _, err := ask(t, server.URL("shop", "shop"), sql); !strings.Contains(fmt.Sprint(err), "permission denied") {
			t.Errorf("reader ran %s: %v", sql, err)
		}
	}

	must(t, server.Crash())
	must(t, server.Restart(ctx))
	if log, err := server.Log(); !strings.Contains(log, "automatic recovery") {
		t.Errorf("no crash recovery in the log (%v):\n%s", err, log)
	}

	standby, err := server.Standby(ctx)
	must(t, err)
	defer func() { must(t, standby.Close()) }()
	if got, err := ask(t, standby.URL("shop", "shop"), "SELECT v FROM later.t WHERE pg_is_in_recovery()"); got != "kept" {
		t.Errorf("standby gave %q, %v", got, err)
	}
}

func TestServerDiesWithItsParent(t *testing.T) {
	postgres.SkipIfShort(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux signals an orphan")
	}
	if os.Getenv("BE_THE_PARENT") != "" {
		server, err := postgres.Start(t.Context())
		must(t, err)
		fmt.Println(server.Port)
		time.Sleep(time.Minute)
		return
	}
	// Not t.TempDir, whose parent the server's account may not enter.
	tmp, err := os.MkdirTemp("", "waybill-orphan-")
	must(t, err)
	must(t, os.Chmod(tmp, 0o755))
	defer func() { must(t, os.RemoveAll(tmp)) }()

	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), "BE_THE_PARENT=1", "TMPDIR="+tmp)
	out, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	port, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	listening := func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+strings.TrimSpace(port))
		return err == nil && conn.Close() == nil
	}
	if !listening() {
		t.Fatalf("nothing listens on port %q", port)
	}
	must(t, parent.Process.Kill())
	if parent.Wait() == nil {
		t.Fatal("the parent ended by itself")
	}
	for deadline := time.Now().Add(30 * time.Second); listening(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server outlived its parent")
		}
	}
}
