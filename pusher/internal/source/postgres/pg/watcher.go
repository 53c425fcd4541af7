package pg

import (
	"context"
	"fmt"
	"time"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source"
)

// A reader's locks are all ACCESS SHARE, for which only ACCESS EXCLUSIVE waits.
const blockingSQL = `WITH locks AS MATERIALIZED (
  SELECT pid, database, relation, mode, granted FROM pg_catalog.pg_locks WHERE locktype = 'relation'),
wanted AS (SELECT DISTINCT relation FROM locks AS waiting JOIN locks AS held USING (database, relation)
  WHERE NOT waiting.granted AND waiting.mode = 'AccessExclusiveLock' AND held.granted AND held.pid = ANY ($1::int[]))
SELECT ARRAY(SELECT relation FROM wanted UNION SELECT relid::oid FROM wanted, pg_catalog.pg_partition_ancestors(relation)),
  EXISTS (SELECT FROM locks WHERE NOT granted AND pid = ANY ($1::int[]))`

// watch ends the snapshot when another session waits for one of its locks, since the application would queue behind that one.
// It also ends a snapshot that keeps waiting for a lock itself, or that it cannot watch.
func (s *Snapshot) watch(ctx context.Context, end context.CancelCauseFunc) {
	if s.db.watcher == nil {
		return
	}
	const mostFailures = 3
	failures := 0
	waited := false
	tick := time.Tick(400 * time.Millisecond)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		var (
			wanted []uint32
			waits  bool
		)
		err := s.db.watcher.QueryRow(ctx, blockingSQL, s.readerPIDs()).Scan(&wanted, &waits)
		switch {
		case err == nil && len(wanted) > 0:
			end(source.GaveWayError{Relations: wanted})
		case err == nil && waits && waited:
			end(source.ErrLocked)
		case err == nil:
			failures = 0
			waited = waits
		case failures < mostFailures:
			failures++
		default:
			cause := fmt.Errorf("the read was ended, as it could not look for sessions that wait behind it (%w)", Explain(err))
			end(problem.Wrap(cause, "allow the role as many connections as `connections` says"))
		}
	}
}

// connectWatcher gives the watcher its connection before a further reader takes the role's last.
func (db *DB) connectWatcher(ctx context.Context) error {
	if db.watcher == nil || db.watcher.Stat().TotalConns() > 0 {
		return nil
	}
	return db.watcher.Ping(ctx)
}

func (s *Snapshot) readerPIDs() []int32 {
	s.pidsMu.Lock()
	defer s.pidsMu.Unlock()
	pids := []int32{s.pid}
	for pid := range s.joined {
		pids = append(pids, pid)
	}
	return pids
}

// noteJoined has a further reader watched, until the returned function is called.
func (s *Snapshot) noteJoined(pid int32) func() {
	s.pidsMu.Lock()
	defer s.pidsMu.Unlock()
	s.joined[pid] = true
	return func() {
		s.pidsMu.Lock()
		defer s.pidsMu.Unlock()
		delete(s.joined, pid)
	}
}
