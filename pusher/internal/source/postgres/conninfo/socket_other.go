//go:build !linux

package conninfo

import (
	"errors"
	"net"
)

// setUserTimeout does nothing, as in libpq, where the system has no such option.
func setUserTimeout(*net.TCPConn, int) error { return nil }

func peerUserID(*net.UnixConn) (int, error) {
	return 0, errors.New("it can be checked only on Linux")
}
