package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"waybill.invalid/pusher/internal/source"
)

// Now returns the present moment.
func (db *DB) Now(ctx context.Context) (source.Moment, error) {
	var now source.Moment
	err := db.WithSnapshot(ctx, nil, func(_ context.Context, s *Snapshot) error {
		now = s.Moment
		return nil
	})
	return now, err
}

// LiftTransactionTimeout returns SQL that turns transaction_timeout off on servers that have it:
// for the transaction if local is true, and else for the session.
func LiftTransactionTimeout(local bool) string {
	return fmt.Sprintf("(SELECT count(set_config('transaction_timeout', '0', %t)) "+
		"WHERE current_setting('transaction_timeout', true) IS NOT NULL)", local)
}

// The checkpoint's timeline lags a promotion, so a primary is asked for its WAL file's.
// A server starts either from a shutdown checkpoint or from the end of what it replays.
var momentSQL = `SELECT (SELECT system_identifier::text FROM pg_control_system()),
  (SELECT oid FROM pg_database WHERE datname = current_database()),
  CASE WHEN pg_is_in_recovery() THEN ` + standbyTimeline.sql + ` ELSE ` + primaryTimeline.sql + ` END,
  pg_is_in_recovery(), ` + feeds.sql + ` IS TRUE,
  CASE WHEN pg_is_in_recovery() AND ` + keepsUp.sql + ` IS NOT TRUE THEN coalesce(` + lastReplayed.sql + `, 'epoch') END,
  (CASE WHEN pg_is_in_recovery() THEN ` + standbyLSN.sql + ` ELSE ` + primaryLSN.sql + ` END - '0/0')::int8,
  (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::int8,
  (` + resumedLSN.sql + ` - '0/0')::int8,
  pg_snapshot_xmin(s)::text::int8, pg_snapshot_xmax(s)::text::int8, pg_backend_pid(), clock_timestamp(), ` + referenceSQL + `,
  ` + LiftTransactionTimeout(true) + `
FROM pg_current_snapshot() AS s`

// readMoment takes the snapshot, as the transaction's first query, and reads its moment.
func (s *Snapshot) readMoment(ctx context.Context) error {
	var (
		timeline       *int64
		lsn            *uint64
		resumed        *uint64
		timeoutsLifted int
	)
	missing := s.db.withheld.Load()
	err := s.conn.QueryRow(ctx, missing.leaveOut(momentSQL)).Scan(
		&s.System, &s.Database, &timeline,
		&s.Standby, &s.Feeds, &s.Behind,
		&lsn, &s.Booted, &resumed,
		&s.Xmin, &s.Xmax, &s.pid, &s.serverTime, &s.reference,
		&timeoutsLifted)
	if err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	if timeline == nil || lsn == nil {
		needed := []optional{primaryTimeline, primaryLSN}
		if s.Standby {
			needed = []optional{standbyTimeline, standbyLSN}
		}
		return errors.Join(errors.New("the server does not say where its WAL stands"), missing.why(needed...))
	}
	s.Timeline = *timeline
	s.LSN = *lsn
	s.History = history{moment: s.Moment, lsn: s.LSN, xmax: s.Xmax, resumed: resumed}
	return nil
}

// checkVersion reads a version as the server reports it, such as "15.4 (Debian 15.4-1)" or "18beta1".
func checkVersion(version string) error {
	const oldest = 14
	var major int
	_, err := fmt.Sscanf(version, "%d", &major)
	if err == nil && major < oldest {
		return fmt.Errorf("this is PostgreSQL %s, and %d or later is needed", strings.Fields(version)[0], oldest)
	}
	return nil
}
