package conninfo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/user"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/problem"
)

// ErrWrongPeer says that a socket's server does not run as the user that requirepeer names.
var ErrWrongPeer = errors.New("requirepeer is not met")

// configureSocket applies the keywords that concern the socket.
func (s settings) configureSocket(conn *pgconn.Config) error {
	peer := s["requirepeer"]
	hasSocket := slices.ContainsFunc(Routes(conn), func(route *pgconn.FallbackConfig) bool { return isSocket(route.Host) })
	// The variable is meant for whichever of a user's connections go through a socket.
	if peer.value != "" && peer.variable == "" && !hasSocket {
		return problem.New(s.label("requirepeer")+" can check only a Unix socket", "remove it, and check a host with sslmode=verify-full")
	}
	dialer := s.dialer()
	dialer.Timeout = conn.ConnectTimeout
	userTimeout := s.number("tcp_user_timeout")
	conn.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		switch socket := socket.(type) {
		case *net.TCPConn:
			if userTimeout > 0 {
				err = setUserTimeout(socket, userTimeout)
			}
		case *net.UnixConn:
			if peer.value != "" {
				err = checkPeer(socket, peer.value)
			}
		}
		if err != nil {
			return nil, errors.Join(err, socket.Close())
		}
		return socket, nil
	}
	return nil
}

func (s settings) dialer() *net.Dialer {
	if s.get("keepalives") != "" && s.number("keepalives") == 0 {
		return &net.Dialer{KeepAlive: -1}
	}
	return &net.Dialer{KeepAliveConfig: net.KeepAliveConfig{
		Enable:   true,
		Idle:     time.Duration(s.keepalive("keepalives_idle")) * time.Second,
		Interval: time.Duration(s.keepalive("keepalives_interval")) * time.Second,
		Count:    s.keepalive("keepalives_count"),
	}}
}

// keepalive translates a number for package net, where 0 asks for Go's default and -1 for the system's.
func (s settings) keepalive(name string) int {
	if s.get(name) != "" && s.number(name) <= 0 {
		return -1
	}
	return s.number(name)
}

func checkPeer(socket *net.UnixConn, want string) error {
	id, err := peerUserID(socket)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrWrongPeer, err)
	}
	account, err := user.LookupId(strconv.Itoa(id))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrWrongPeer, err)
	}
	if account.Username != want {
		return fmt.Errorf("%w: the server runs as %s", ErrWrongPeer, account.Username)
	}
	return nil
}
