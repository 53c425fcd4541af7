package pg

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each runs tasks 0 to n-1 on up to the given number of readers that share the
// snapshot. A task is told its reader's number, below readers.
//
// The snapshot's own connection can do all the work, so it never waits for
// another: those join in if the pool and the server have them to spare.
func (s *Snapshot) Each(ctx context.Context, readers, n int, task func(ctx context.Context, r *Reader, reader, i int) error) error {
	readers = min(readers, n)
	if readers > 1 {
		if err := s.export(ctx); err != nil {
			return err
		}
	}
	outer := ctx
	group, ctx := errgroup.WithContext(ctx)
	joining, stopJoining := context.WithCancel(ctx)
	defer stopJoining()
	var next atomic.Int64
	work := func(r *Reader, reader int) error {
		defer stopJoining()
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			if err := task(ctx, r, reader, i); err != nil {
				return err
			}
		}
		return nil
	}
	for reader := 1; reader < readers && s.exported != notExported; reader++ {
		group.Go(func() error {
			r, leave := s.join(joining)
			if r == nil {
				return nil
			}
			defer leave()
			return work(r, reader)
		})
	}
	s.busy.Lock()
	group.Go(func() error {
		defer s.busy.Unlock()
		return work(s.Reader, 0)
	})
	return s.KeepAlive(outer, group.Wait)
}

// notExported stands for the name of a snapshot that the role may not share.
const notExported = "none"

// export names the snapshot for other connections. PostgreSQL refuses that within a savepoint.
func (s *Snapshot) export(ctx context.Context) error {
	if s.exported != "" {
		return nil
	}
	var allowed bool
	const mayExport = "SELECT pg_catalog.has_function_privilege('pg_catalog.pg_export_snapshot()', 'EXECUTE')"
	if err := s.conn.QueryRow(ctx, mayExport).Scan(&allowed); err != nil {
		return err
	}
	if !allowed {
		s.exported = notExported
		return nil
	}
	return s.conn.QueryRow(ctx, "SELECT pg_catalog.pg_export_snapshot()").Scan(&s.exported)
}

// join returns another reader on the snapshot, or nil if none can be had. The first reader's locks serve it too.
func (s *Snapshot) join(ctx context.Context) (*Reader, func()) {
	if s.db.connectWatcher(ctx) != nil {
		return nil, nil
	}
	conn, err := s.db.pool.Acquire(ctx)
	if err != nil {
		return nil, nil
	}
	r := &Reader{conn: conn}
	var (
		pid            int32
		timeoutsLifted int
	)
	_, err = conn.Exec(ctx, begin+"SET TRANSACTION SNAPSHOT "+Literal(s.exported)+"; "+s.settings)
	if err == nil {
		sql := "SELECT pg_backend_pid(), " + referenceSQL + ", " + LiftTransactionTimeout(true)
		err = conn.QueryRow(ctx, sql).Scan(&pid, &r.reference, &timeoutsLifted)
	}
	if err != nil {
		release(ctx, conn)
		return nil, nil
	}
	forget := s.noteJoined(pid)
	return r, func() {
		forget()
		release(ctx, conn)
	}
}

// Readers returns how many connections could read the snapshot at once.
func (s *Snapshot) Readers() int { return s.db.Readers() }
