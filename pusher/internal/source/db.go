// Package source reads PostgreSQL, and only reads it.
//
// All work happens in short read-only transactions whose settings are local,
// and no statement is prepared by name, so a role with only SELECT, a standby
// and a transaction pooler all serve.
package source

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// DB is the source database.
type DB struct {
	pool *pgxpool.Pool
	// lookout watches for migrations that wait behind a snapshot. It is nil if only one connection is allowed.
	lookout *pgxpool.Pool
}

// Open prepares at most the given number of connections. It does not connect yet.
func Open(ctx context.Context, url string, connections int) (*DB, error) {
	config, err := Parse(url)
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn.RuntimeParams["client_encoding"] = "UTF8"
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "waybill"
	}
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = 30 * time.Second
	}
	db := &DB{}
	config.MaxConns = int32(max(1, connections-1))
	if db.pool, err = pgxpool.NewWithConfig(ctx, config.Copy()); err != nil || connections == 1 {
		return db, err
	}
	config.MaxConns = 1
	db.lookout, err = pgxpool.NewWithConfig(ctx, config)
	return db, err
}

// Close ends every connection.
func (db *DB) Close() {
	db.pool.Close()
	if db.lookout != nil {
		db.lookout.Close()
	}
}

// Readers returns how many connections can read at once.
func (db *DB) Readers() int { return int(db.pool.Config().MaxConns) }

// Literal quotes text for a transaction that this package has begun.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Ident quotes a name, or the parts of a qualified one.
func Ident(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// ErrInterrupted marks a read that is worth repeating in a new snapshot.
var ErrInterrupted = errors.New("the read was interrupted")

// Explain adds the fix to PostgreSQL's errors, and takes out any value that they quote.
func Explain(err error) error {
	var refusal *pgconn.PgError
	if !errors.As(err, &refusal) {
		return err
	}
	switch code := refusal.Code; {
	case code == "42501" && refusal.Routine == "check_enable_rls":
		return fmt.Errorf("%s: row-level security would hide rows from the copy; give the role BYPASSRLS", refusal.Message)
	case code == "42501":
		return fmt.Errorf("%s: grant the role USAGE on the schema and SELECT on the whole table", refusal.Message)
	case code == "22021" || code == "22P05":
		return errors.New("a value holds bytes that are not valid in the database's encoding, or have no UTF-8 form: " +
			"mend it, or ship the column as bytes with `computed:` and `exclude:`")
	case strings.HasPrefix(code, "22") || strings.HasPrefix(code, "P0"):
		kind, _, _ := strings.Cut(strings.ReplaceAll(refusal.Message, `"`, ":"), ":")
		return fmt.Errorf("an expression failed on a row: %s (SQLSTATE %s; PostgreSQL's log has the value)", strings.TrimSpace(kind), code)
	case code == "55P03":
		return errors.New("another session has held an exclusive lock on the table for 30 seconds; the next push tries again")
	case code == "40001" || code == "40P01" || strings.HasPrefix(code, "57P"):
		return fmt.Errorf("%w: %s", ErrInterrupted, refusal.Message)
	default:
		return err
	}
}
