package pg

import (
	"context"
	"errors"
	"time"
)

// AwaitDurable returns once no crash can undo a commit that the snapshot sees.
//
// WAL that no commit needs may stay unflushed on an idle server. The WAL writer
// takes up every asynchronous commit within three wal_writer_delays, so after that
// long it is enough that all that is written is flushed.
func (s *Snapshot) AwaitDurable(ctx context.Context) error {
	if s.Standby {
		return nil
	}
	const flushed = `SELECT pg_current_wal_flush_lsn() - '0/0' >= $1::int8
  OR (clock_timestamp() - $2::timestamptz > 3 * current_setting('wal_writer_delay')::interval
    AND pg_current_wal_flush_lsn() >= pg_current_wal_lsn())`
	for {
		var durable bool
		err := s.conn.QueryRow(ctx, flushed, s.LSN, s.serverTime).Scan(&durable)
		if err != nil || durable {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), errors.New("waiting for PostgreSQL to flush its WAL"))
		case <-time.After(20 * time.Millisecond):
		}
	}
}
