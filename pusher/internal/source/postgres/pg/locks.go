package pg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source"
)

// A session that waits for one lock while it holds another can deadlock with the application, and
// stalls whoever queues behind it. So a snapshot waits only for its first lock. For any
// other it gives up at once, lets go of all that it holds, and starts again.

// retryWhileLocked repeats an attempt for as long as it meets a lock, up to LockPatience.
func retryWhileLocked(ctx context.Context, attempt func() error) error {
	pauses := gax.Backoff{Initial: 50 * time.Millisecond, Max: 2 * time.Second}
	err := attempt()
	deadline := time.Now().Add(source.LockPatience)
	for errors.Is(err, source.ErrLocked) && time.Now().Before(deadline) {
		if err := gax.Sleep(ctx, pauses.Pause()); err != nil {
			return err
		}
		err = attempt()
	}
	return err
}

// awaitLock queues for the table itself, so that a stream of exclusive locks cannot keep it out.
// A view has no such lock: LOCK TABLE goes on to the tables that it reads.
func awaitLock(table *catalog.Listed) string {
	if table == nil || !table.Kind.Versioned() {
		return ""
	}
	return "SET LOCAL lock_timeout = '1s'; LOCK TABLE ONLY " + Name(*table) + " IN ACCESS SHARE MODE; " + neverWait
}

// neverWait sets the shortest timeout that there is.
const neverWait = "SET LOCAL lock_timeout = '1ms'; "

// AllowFunctions readies the snapshot for a query that may call the database's own functions. One of those could catch
// the error of a lock timeout, and answer as if a table were empty. So the query's own locks
// are taken now, and any further lock is waited for until the watcher ends the snapshot, which cannot be caught.
func (s *Snapshot) AllowFunctions(ctx context.Context, query string) error {
	if _, err := s.conn.Exec(ctx, "EXPLAIN "+query); err != nil {
		return err
	}
	if s.db.hasHeavy.Load() {
		const held = `SELECT count(*) FILTER (WHERE c.relkind NOT IN ('i', 'I')), count(*), ` + roomSQL + `
FROM pg_locks AS l JOIN pg_class AS c ON c.oid = l.relation WHERE l.pid = pg_backend_pid()`
		var demand catalog.LockDemand
		if err := s.QueryRow(ctx, held).Scan(&demand.Tables, &demand.Locks, &demand.Room); err != nil {
			return err
		}
		if err := Afford(demand, demand.Locks); err != nil {
			return err
		}
	}
	return s.Use(ctx, "SET LOCAL lock_timeout = 0; ")
}

// takeLocks locks the table and all below it.
func takeLocks(table *catalog.Listed) string {
	if table == nil || (!table.Kind.Versioned() && table.Kind != catalog.View) {
		return ""
	}
	return "LOCK TABLE " + Name(*table) + " IN ACCESS SHARE MODE NOWAIT; "
}

// roomSQL is how many locks the server's lock table holds.
const roomSQL = `current_setting('max_locks_per_transaction')::int8
  * (current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int)`

// Heavy reports whether all readers, each with all of a table's locks, would take over a quarter of the room.
func (db *DB) Heavy(table *catalog.Listed) bool {
	return table != nil && table.Locks*db.Readers() > table.Room/4
}

func (db *DB) noteHeavy(listed []catalog.Listed) {
	db.hasHeavy.Store(slices.ContainsFunc(listed, func(table catalog.Listed) bool { return db.Heavy(&table) }))
}

// admit waits until the tables' locks fit beside those of the other snapshots, and returns how to leave.
func (db *DB) admit(ctx context.Context, tables []*catalog.Listed) (leave func(), err error) {
	mayBeHeavy := func(table *catalog.Listed) bool {
		readsOthers := table != nil && (table.Kind == catalog.View || table == AnyQuery)
		return db.Heavy(table) || (readsOthers && db.hasHeavy.Load())
	}
	if !slices.ContainsFunc(tables, mayBeHeavy) {
		return func() {}, nil
	}
	return func() { db.heavyRead.Release(1) }, db.heavyRead.Acquire(ctx, 1)
}

// Afford fails if one reader may not hold so many locks.
// Past its room the server has only some slack, which is left to the application.
func Afford(d catalog.LockDemand, locks int) error {
	if locks <= d.Room {
		return nil
	}
	factor := (2*locks + d.Room - 1) / d.Room
	return problem.New(
		fmt.Sprintf("reading %d tables and partitions at once takes %d locks, "+
			"and the server has room for %d, which the application needs too",
			d.Tables, locks, d.Room),
		fmt.Sprintf("set max_locks_per_transaction %d times as high", factor))
}
