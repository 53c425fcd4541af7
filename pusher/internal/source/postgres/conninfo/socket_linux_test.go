package conninfo

import (
	"errors"
	"net"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// dial connects, as the connection string says, to a listener of the test's own.
func dial(t *testing.T, text, network, address string) (net.Conn, error) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	socket, err := mustParse(t, text).DialFunc(t.Context(), network, listener.Addr().String())
	if err == nil {
		t.Cleanup(func() { _ = socket.Close() })
	}
	return socket, err
}

func TestSocketOptionsAreSet(t *testing.T) {
	isolate(t)
	for _, c := range []struct {
		text                string
		level, option, want int
	}{
		{"", unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
		{"keepalives=1", unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
		{"keepalives=0 keepalives_idle=41", unix.SOL_SOCKET, unix.SO_KEEPALIVE, 0},
		{"keepalives_idle=41", unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 41},
		{"keepalives_interval=7", unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, 7},
		{"keepalives_count=3", unix.IPPROTO_TCP, unix.TCP_KEEPCNT, 3},
		{"tcp_user_timeout=12000", unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, 12000},
	} {
		socket, err := dial(t, c.text, "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		var got int
		err = withDescriptor(socket.(syscall.Conn), func(fd int) (err error) {
			got, err = unix.GetsockoptInt(fd, c.level, c.option)
			return err
		})
		if err != nil || got != c.want {
			t.Errorf("%q: the option is %d (%v), want %d", c.text, got, err, c.want)
		}
	}
}

func TestRequirePeer(t *testing.T) {
	home := isolate(t)
	self, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{self.Username: nil, "other": ErrWrongPeer} {
		_, err := dial(t, "host="+home+" requirepeer="+name, "unix", filepath.Join(home, name))
		if !errors.Is(err, want) {
			t.Errorf("requirepeer=%s: error = %v, want %v", name, err, want)
		}
	}
}
