package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// Age makes the server look as if about so many more transactions had run, with all its rows frozen.
// It restarts the server, and spoils its replication slots and standbys.
func (s *Server) Age(ctx context.Context, transactions uint64) error {
	// The commit log can only be taken up at the start of a file, and no row may be 2^31 transactions old before it is frozen.
	const perFile, longestHop = 1 << 20, 1 << 30
	for transactions > 0 {
		next, err := s.freeze(ctx)
		if err != nil {
			return err
		}
		hop := min(transactions, longestHop)
		transactions -= hop
		next = (next+hop)/perFile*perFile + perFile
		if uint32(next) == 0 {
			next += perFile
		}
		if err := s.Stop(); err != nil {
			return err
		}
		reset := s.command(ctx, "pg_resetwal", "-e", strconv.FormatUint(next>>32, 10), "-x", strconv.FormatUint(uint64(uint32(next)), 10))
		if out, err := reset.CombinedOutput(); err != nil {
			return fmt.Errorf("pg_resetwal: %w\n%s", err, out)
		}
		if err := s.Restart(ctx); err != nil {
			return err
		}
	}
	_, err := s.freeze(ctx)
	return err
}

// freeze freezes every database, and returns the next transaction's ID.
func (s *Server) freeze(ctx context.Context) (uint64, error) {
	if err := s.Exec(ctx, "postgres", "ALTER DATABASE template0 ALLOW_CONNECTIONS true"); err != nil {
		return 0, err
	}
	conn, err := pgx.Connect(ctx, s.URL(Superuser, "postgres"))
	if err != nil {
		return 0, err
	}
	var (
		databases []string
		next      uint64
	)
	err = conn.QueryRow(ctx, "SELECT array_agg(datname::text), pg_current_xact_id()::text::int8 FROM pg_database").Scan(&databases, &next)
	err = errors.Join(err, conn.Close(ctx))
	for _, database := range databases {
		err = errors.Join(err, s.Exec(ctx, database, "VACUUM FREEZE"))
	}
	return next, err
}
