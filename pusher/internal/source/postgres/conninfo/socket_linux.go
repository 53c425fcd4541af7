package conninfo

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

func setUserTimeout(socket *net.TCPConn, milliseconds int) error {
	return withDescriptor(socket, func(fd int) error {
		return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
	})
}

func peerUserID(socket *net.UnixConn) (int, error) {
	var id int
	err := withDescriptor(socket, func(fd int) error {
		peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil {
			id = int(peer.Uid)
		}
		return err
	})
	return id, err
}

func withDescriptor(socket syscall.Conn, use func(fd int) error) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}
