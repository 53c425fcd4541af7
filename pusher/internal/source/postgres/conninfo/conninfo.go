// Package conninfo gives a connection string, the PG* variables and a service
// file the meaning that libpq gives them.
//
// Each of libpq's keywords is honoured, or refused by name. None reaches the
// server as a setting, which is what pgx does with those that it does not know.
// An error quotes no value but the name of a file or a service, since a slip of
// the keyboard can put a password anywhere.
package conninfo

import (
	"errors"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Parse reads a URL or a key=value string, and the variables and files that complete it.
func Parse(text string) (*pgxpool.Config, error) {
	s, err := gather(text)
	if err != nil {
		return nil, err
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	servers, err := s.servers()
	if err != nil {
		return nil, err
	}
	if err := s.prepareTLS(servers); err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(s.forDriver(servers))
	if err != nil {
		return nil, withoutText(err)
	}
	conn := &config.ConnConfig.Config
	maps.DeleteFunc(conn.RuntimeParams, func(name, _ string) bool { return keywords[name].notForDriver })
	useAddresses(conn, servers)
	s.explainUnreadPassfile(conn)
	if err := s.configureSocket(conn); err != nil {
		return nil, err
	}
	if err := s.configureTLS(conn); err != nil {
		return nil, err
	}
	return config, nil
}

// withoutText takes the connection string out of pgx's error, which hides passwords only where it can find them.
func withoutText(err error) error {
	refusal, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return errMalformed
	}
	refusal.ConnString = ""
	return errors.New(strings.TrimPrefix(refusal.Error(), "cannot parse ``: "))
}

// Routes returns each way in which a connection is tried, in order.
func Routes(conn *pgconn.Config) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: conn.Host, Port: conn.Port, TLSConfig: conn.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, conn.Fallbacks...)
}
