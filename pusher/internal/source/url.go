package source

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrBadURL is a `source:` that cannot be read. It never quotes the text, which may hold a password.
var ErrBadURL = errors.New("source: not a postgres:// URL or key=value string that can be used; check it, the files that it names, and the PG* variables")

// Parse reads a `source:`.
func Parse(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, ErrBadURL
	}
	// A URL of another scheme reads as one key=value, and the server would log its password as a setting's name.
	for name := range config.ConnConfig.RuntimeParams {
		if strings.ContainsAny(name, ":/@") {
			return nil, ErrBadURL
		}
	}
	return config, nil
}
