package pg

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"waybill.invalid/pusher/internal/source/postgres/conninfo"
)

// ErrBadURL marks a `source:` that is wrong in itself, or in a variable or a file that completes it.
var ErrBadURL = errors.New("the source cannot be used")

// Parse reads a `source:`. Every connection to PostgreSQL starts here. The error never holds a password.
func Parse(url string) (*pgxpool.Config, error) {
	config, err := conninfo.Parse(url)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadURL, err)
	}
	return config, nil
}
