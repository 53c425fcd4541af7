package conninfo

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/problem"
)

// server is one entry of the lists in host and hostaddr.
type server struct {
	// name is what the certificate and the password file know it by. It is empty for the default socket.
	name string
	// address is empty if the name is to be looked up.
	address string
}

func isSocket(host string) bool { return host == "" || strings.HasPrefix(host, "/") }

func (s settings) servers() ([]server, error) {
	names := strings.Split(s.get("host"), ",")
	addresses := strings.Split(s.get("hostaddr"), ",")
	switch {
	case s.get("hostaddr") == "":
		addresses = make([]string, len(names))
	case s.get("host") == "":
		names = make([]string, len(addresses))
	case len(names) != len(addresses):
		cause := fmt.Sprintf("%s lists %d and %s lists %d", s.label("host"), len(names), s.label("hostaddr"), len(addresses))
		return nil, problem.New(cause, "give one address for each host")
	}
	servers := make([]server, len(names))
	for i, name := range names {
		if isSocket(name) && addresses[i] != "" {
			name = addresses[i]
		}
		servers[i] = server{name: name, address: addresses[i]}
	}
	return servers, nil
}

// useAddresses points each route at its hostaddr. The route's TLS settings keep the host's name.
func useAddresses(conn *pgconn.Config, servers []server) {
	if !slices.ContainsFunc(servers, func(s server) bool { return s.address != "" }) {
		return
	}
	routes := Routes(conn)
	// pgx makes two routes to each host that is no socket if TLS is optional, and otherwise one.
	tlsOptional := len(routes) > len(servers)
	rest := routes
	for _, server := range servers {
		count := 1
		if tlsOptional && !isSocket(rest[0].Host) {
			count = 2
		}
		if server.address != "" {
			for _, route := range rest[:count] {
				route.Host = server.address
			}
		}
		rest = rest[count:]
	}
	conn.Host = routes[0].Host
}

func hostList(list string) error {
	for host := range strings.SplitSeq(list, ",") {
		switch {
		case isSocket(host):
		case strings.HasPrefix(host, "@"):
			return problem.New("abstract sockets are not supported", "give a socket's directory, or a host's name")
		case strings.ContainsAny(host, "@=; "):
			return errors.New("want a host's name or a socket's directory, with a space before the next setting")
		}
	}
	return nil
}

func addressList(list string) error {
	for address := range strings.SplitSeq(list, ",") {
		_, err := netip.ParseAddr(address)
		if err != nil && address != "" {
			return problem.New("want an IP address", "a name goes in host")
		}
	}
	return nil
}

func portList(list string) error {
	for port := range strings.SplitSeq(list, ",") {
		n, err := strconv.ParseUint(port, 10, 16)
		if port != "" && (err != nil || n == 0) {
			return errors.New("want a number from 1 to 65535; if a URL's password holds a /, write that as %2F")
		}
	}
	return nil
}
