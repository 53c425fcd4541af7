package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"waybill.invalid/shared/batch"
)

// Moment places a snapshot in the history of one database.
type Moment struct {
	// Taken is the pusher's clock just before the snapshot.
	Taken    time.Time
	System   string
	Database uint32
	Timeline int64
	Standby  bool
	// Feeds says that the server is sending its WAL to another.
	Feeds bool
	// Behind is set on a standby that is not known to keep up, to the time of the last commit that it has replayed.
	Behind *time.Time
	// LSN is at or past every commit that the snapshot sees.
	LSN uint64
	// Transactions below Xmin had ended; those from Xmax on had not.
	Xmin, Xmax uint64
	// Booted tells one run of a server from any other.
	Booted int64
	// resumed is at or past where a primary's WAL ended when it started. It is nil if the server does not say.
	resumed *uint64
}

// Started is Booted on a primary, and 0 on a standby.
func (m Moment) Started() int64 {
	if m.Standby {
		return 0
	}
	return m.Booted
}

// Made reports whether a batch was read from this database.
func (m Moment) Made(was batch.Origin) bool {
	return m.System == was.System && m.Database == was.Database
}

// Rewound reports whether the server is seen to have lost history that an earlier snapshot
// saw, as when its files are restored. The timeline then stays, and versions repeat.
func (m Moment) Rewound(was batch.Origin) bool {
	restarted := !m.Standby && was.Started != 0 && m.Booted != was.Started
	return m.Xmax < was.Xmax || (restarted && m.resumed != nil && *m.resumed < was.LSN)
}

// Now returns the present moment.
func (db *DB) Now(ctx context.Context) (Moment, error) {
	var now Moment
	err := db.WithSnapshot(ctx, nil, func(_ context.Context, s *Snapshot) error {
		now = s.Moment
		return nil
	})
	return now, err
}

// LiftTransactionTimeout returns an SQL expression that lifts that limit on servers that have it. Local is SQL too.
func LiftTransactionTimeout(local string) string {
	return "(SELECT count(set_config('transaction_timeout', '0', " + local + ")) WHERE current_setting('transaction_timeout', true) IS NOT NULL)"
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
  ` + LiftTransactionTimeout("true") + `
FROM pg_current_snapshot() AS s`

// place takes the snapshot, as the transaction's first query, and reads its moment.
func (s *Snapshot) place(ctx context.Context) error {
	var (
		timeline       *int64
		lsn            *uint64
		timeoutsLifted int
	)
	missing := s.db.withheld.Load()
	err := s.conn.QueryRow(ctx, missing.leaveOut(momentSQL)).Scan(&s.System, &s.Database, &timeline, &s.Standby, &s.Feeds, &s.Behind, &lsn,
		&s.Booted, &s.resumed, &s.Xmin, &s.Xmax, &s.pid, &s.serverTime, &s.reference, &timeoutsLifted)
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
	return nil
}

// checkVersion reads a version as the server reports it, such as "15.4 (Debian 15.4-1)" or "18beta1".
func checkVersion(version string) error {
	const oldest = 14
	var major int
	if _, err := fmt.Sscanf(version, "%d", &major); err == nil && major < oldest {
		return fmt.Errorf("this is PostgreSQL %s, and %d or later is needed", strings.Fields(version)[0], oldest)
	}
	return nil
}
