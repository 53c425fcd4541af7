//go:build surroundings

package e2e

import (
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/child"
	"waybill.invalid/shared/sandbox/rig"
)

// narrowLink is a loopback proxy between the pusher and the sandbox's bucket.
type narrowLink struct {
	limiter *rate.Limiter
	down    atomic.Bool
	sent    atomic.Int64
}

const linkPacket = 8 << 10

func startLink(t *testing.T, r *rig.Rig, bytesPerSecond rate.Limit) *narrowLink {
	t.Helper()
	listener, err := child.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	context.AfterFunc(t.Context(), func() { _ = listener.Close() })
	link := &narrowLink{limiter: rate.NewLimiter(bytesPerSecond, linkPacket)}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go link.carry(t.Context(), near, strings.TrimPrefix(r.Env.StorageURL, "http://"))
		}
	}()
	r.PusherEnv = append(r.PusherEnv, "STORAGE_EMULATOR_HOST=http://"+listener.Addr().String())
	return link
}

// carry drops the connection on any error, as a link would.
func (l *narrowLink) carry(ctx context.Context, near net.Conn, address string) {
	defer func() { _ = near.Close() }()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	go func() {
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}()
	for packet := make([]byte, linkPacket); ; {
		n, err := near.Read(packet)
		if err != nil || l.down.Load() || l.limiter.WaitN(ctx, n) != nil {
			return
		}
		if _, err := far.Write(packet[:n]); err != nil {
			return
		}
		l.sent.Add(int64(n))
	}
}

// The table packs into about 6 MB, which is more than one chunk of an upload.
const twoChunkTable = `CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t SELECT g, (SELECT string_agg(md5(g || ' ' || i), '') FROM generate_series(1, 160) AS i) FROM generate_series(1, 2000) AS g`

// A chunk takes over a minute, which is longer than any other call may.
func TestSurroundingsSlowLink(t *testing.T) {
	r := setUp(t, twoChunkTable, "connections: 2\ntables: [t]", rig.Timeout(5*time.Minute))
	link := startLink(t, r, 64_000)
	r.Push()
	wantFaultless(t, r, "id, v")
	if _, size := shippedSince(t, r, 0); link.sent.Load() < size || link.sent.Load() > size*11/10 {
		t.Errorf("the link carried %d bytes for parts of %d", link.sent.Load(), size)
	}
}

func TestSurroundingsLinkBreaksDuringAnUpload(t *testing.T) {
	r := setUp(t, twoChunkTable, "connections: 2\ntables: [t]")
	link := startLink(t, r, 2_000_000)
	push := r.Start("push", "--wait")
	r.Until("the upload", func() bool { return link.sent.Load() > 1<<20 })
	link.down.Store(true)
	// The client's own retries would end after 32 seconds.
	time.Sleep(40 * time.Second)
	link.down.Store(false)
	wantExit(t, push.Wait(), 0)
	wantFaultless(t, r, "id, v")
}

func TestSurroundingsWeekendWithoutALink(t *testing.T) {
	r := loadedPlain(t)
	link := startLink(t, r, rate.Inf)
	link.down.Store(true)
	r.Exec(plainGrowth + `; UPDATE t SET v = 'changed' WHERE id = 1; DELETE FROM t WHERE id = 2`)
	wantExit(t, r.Run("push"), 1, "gs://"+r.Env.Bucket)
	if n := len(r.List(batch.BatchesPrefix("t"))); n != 1 {
		t.Fatalf("%d batches, want the first alone", n)
	}
	backdate(t, r, 60*60)
	wantSweepAlerts(t, r, "table_stale", "not read for")

	link.down.Store(false)
	r.Push()
	wantFaultless(t, r, "id, v")
	r.Want(markedPlainRows, "2")
	wantSweepAlerts(t, r, "table_stale")
}
