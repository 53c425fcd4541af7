package pg

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/encode"
)

// With row_security off, a policy that would hide rows raises an error instead
// of producing a short copy. The idle limit outlasts a slow upload, yet frees
// the source of a pusher whose host has gone.
const begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ` + encode.Settings + `;
SET LOCAL row_security = off; SET LOCAL search_path = pg_catalog, public; SET LOCAL standard_conforming_strings = on;
SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '30min';
SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; ` + neverWait

// Snapshot is one read-only view of the database. It holds back vacuum while it lasts.
type Snapshot struct {
	source.Moment
	*Reader
	// LSN is at or past every commit that the snapshot sees.
	LSN uint64
	// Transactions below Xmin had ended; those from Xmax on had not.
	Xmin, Xmax uint64

	db         *DB
	pid        int32
	serverTime time.Time
	// locked holds the tables that another session has kept out of the snapshot.
	locked map[*catalog.Listed]bool
	// settings is SQL that every reader must run to read as the first one does.
	settings string
	// exported lets other connections share the view. It is empty until one does.
	exported string

	// busy is held while the connection is in use beside KeepAlive.
	busy   sync.Mutex
	pidsMu sync.Mutex
	joined map[int32]bool
}

// WithSnapshot runs read on a new snapshot. The table, if one is given, is locked before the
// snapshot is taken: a rewrite in between would make it read as empty.
// If read meets a lock, it is run again on another snapshot.
func (db *DB) WithSnapshot(ctx context.Context, table *catalog.Listed, read func(context.Context, *Snapshot) error) error {
	if table != nil && table.Kind.Versioned() {
		if err := Afford(table.LockDemand, table.Tables); err != nil {
			return err
		}
	}
	lock := func(s *Snapshot) error {
		_, err := s.conn.Exec(ctx, begin+awaitLock(table)+takeLocks(table))
		return err
	}
	return retryWhileLocked(ctx, func() error { return db.snapshot(ctx, []*catalog.Listed{table}, lock, read) })
}

// WithSnapshotOf runs read once, on a snapshot of those tables that can be locked at once. See Snapshot.Lacks.
func (db *DB) WithSnapshotOf(ctx context.Context, tables []*catalog.Listed, read func(context.Context, *Snapshot) error) error {
	var together catalog.LockDemand
	for _, table := range tables {
		together.Tables += table.Tables
		together.Room = table.Room
	}
	if err := Afford(together, together.Tables); err != nil {
		return err
	}
	lock := func(s *Snapshot) error {
		if _, err := s.conn.Exec(ctx, begin); err != nil {
			return err
		}
		for _, table := range tables {
			_, err := s.conn.Exec(ctx, "SAVEPOINT attempt; "+takeLocks(table)+"RELEASE attempt")
			if errors.Is(Explain(err), source.ErrLocked) {
				s.locked[table] = true
				_, err = s.conn.Exec(ctx, endAttempt)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return db.snapshot(ctx, tables, lock, read)
}

// Lacks reports whether a table was left out of the snapshot because it was locked.
func (s *Snapshot) Lacks(table *catalog.Listed) bool { return s.locked[table] }

func (db *DB) snapshot(
	ctx context.Context,
	tables []*catalog.Listed,
	lock func(*Snapshot) error,
	read func(context.Context, *Snapshot) error,
) error {
	leave, err := db.admit(ctx, tables)
	if err != nil {
		return err
	}
	defer leave()
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer release(ctx, conn)
	s := &Snapshot{Reader: &Reader{conn: conn}, db: db, locked: map[*catalog.Listed]bool{}, joined: map[int32]bool{}}
	if err := s.open(ctx, lock); err != nil {
		return s.explain(ctx, err)
	}
	watched, end := context.WithCancelCause(ctx)
	defer end(nil)
	go s.watch(watched, end)
	err = read(watched, s)
	if err != nil && ctx.Err() == nil && watched.Err() != nil {
		return context.Cause(watched)
	}
	return s.explain(ctx, err)
}

// open begins the transaction and takes its snapshot, without the functions that the server withholds.
func (s *Snapshot) open(ctx context.Context, lock func(*Snapshot) error) error {
	if err := checkVersion(s.conn.Conn().PgConn().ParameterStatus("server_version")); err != nil {
		return err
	}
	for probed := false; ; probed = true {
		s.Taken = time.Now().UTC()
		if err := lock(s); err != nil {
			return err
		}
		err := s.readMoment(ctx)
		if probed || !isRefusal(err) {
			return err
		}
		if _, err := s.conn.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		if err := s.db.findWithheld(ctx, s.Reader); err != nil {
			return err
		}
	}
}

func (s *Snapshot) explain(ctx context.Context, err error) error {
	err = Explain(err)
	disconnected := err != nil && ctx.Err() == nil && s.Broken() && lostConnection(err)
	if disconnected && !errors.Is(err, source.ErrInterrupted) {
		return fmt.Errorf("%w: %w", source.ErrInterrupted, err)
	}
	return err
}

// Try runs one table's share of a snapshot, so that its failure leaves the snapshot usable for the others.
func (s *Snapshot) Try(ctx context.Context, read func() error) error {
	if err := s.export(ctx); err != nil {
		return s.explain(ctx, err)
	}
	return s.explain(ctx, s.attempt(ctx, s.settings, read))
}

// Broken reports whether the snapshot's connection is lost.
func (s *Snapshot) Broken() bool { return s.conn.Conn().IsClosed() }

// release ends the transaction. The pool closes a connection on which that fails.
func release(ctx context.Context, conn *pgxpool.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, _ = conn.Exec(ctx, "ROLLBACK")
	conn.Release()
}
