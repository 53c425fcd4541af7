package cdc

import (
	"context"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"
	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// Statement is one step of a set-up or a teardown.
type Statement struct {
	SQL string
	// Optional says that a push goes on without it.
	Optional bool
	// locks names the table that it locks against readers and writers, if any.
	locks string
}

// Texts returns the statements' SQL.
func Texts(statements []Statement) []string {
	texts := make([]string, len(statements))
	for i, statement := range statements {
		texts[i] = statement.SQL
	}
	return texts
}

const (
	// harmlessWait is for a lock behind which no reader or writer queues.
	harmlessWait = "SET lock_timeout = '5s'"
	// briefWait is for one behind which they all do. It ends long before the server would look for a deadlock.
	briefWait = "SET lock_timeout = '50ms'"
)

// Run runs statements over a connection of their own, and returns those that are done.
func Run(ctx context.Context, url string, statements []Statement) ([]Statement, error) {
	parsed, err := pg.Parse(url)
	if err != nil {
		return nil, err
	}
	settings := &parsed.ConnConfig.Config
	settings.RuntimeParams["client_encoding"] = "UTF8"
	conn, err := pgconn.ConnectConfig(ctx, settings)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	for i, statement := range statements {
		if err := statement.run(ctx, conn); err != nil {
			return statements[:i], fmt.Errorf("%s: %w", statement.SQL, err)
		}
	}
	return statements, nil
}

// run tries the statement until nothing is in its way, and lets the application catch up in between.
func (s Statement) run(ctx context.Context, conn *pgconn.PgConn) error {
	const pause = 450 * time.Millisecond
	deadline := time.Now().Add(source.LockPatience)
	for time.Now().Before(deadline) {
		err := s.try(ctx, conn)
		if sqlState(err) == pgerrcode.InsufficientPrivilege {
			return fmt.Errorf("%w; give --source the URL of a role that may", err)
		}
		if sqlState(err) != lockTimedOut {
			return err
		}
		if err := gax.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("open transactions have been in the way for %s; run this again when they have ended", source.LockPatience)
}

func (s Statement) try(ctx context.Context, conn *pgconn.PgConn) error {
	steps := []string{harmlessWait, s.SQL}
	if s.locks != "" {
		// Autovacuum yields only to a longer wait. Two statements make a transaction, which lets go of the lock as it ends.
		endAutovacuum := harmlessWait + "; LOCK TABLE ONLY " + s.locks + " IN SHARE UPDATE EXCLUSIVE MODE"
		steps = []string{endAutovacuum, briefWait, s.SQL}
	}
	for _, sql := range steps {
		if err := conn.Exec(ctx, sql).Close(); err != nil {
			return err
		}
	}
	return nil
}
