package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"waybill.invalid/pusher/internal/problem"
)

// optional is an expression that a managed service may refuse. NULL then stands in for it.
type optional struct {
	sql, sqlType string
	// functions names what it calls.
	functions string
}

var (
	primaryTimeline = optional{
		sql:       "(('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::int)",
		sqlType:   "int",
		functions: "pg_walfile_name, pg_current_wal_insert_lsn",
	}
	primaryLSN = optional{
		sql:       "(SELECT pg_current_wal_insert_lsn())",
		sqlType:   "pg_lsn",
		functions: "pg_current_wal_insert_lsn",
	}
	standbyTimeline = optional{
		sql:       "(SELECT greatest(timeline_id, min_recovery_end_timeline) FROM pg_control_checkpoint(), pg_control_recovery())",
		sqlType:   "int",
		functions: "pg_control_checkpoint, pg_control_recovery",
	}
	standbyLSN = optional{
		sql:       "(SELECT pg_last_wal_replay_lsn())",
		sqlType:   "pg_lsn",
		functions: "pg_last_wal_replay_lsn",
	}
	// Without this a standby counts as up to date only until its last replayed commit.
	keepsUp = optional{
		sql:       "(EXISTS (SELECT FROM pg_stat_wal_receiver) AND pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn())",
		sqlType:   "bool",
		functions: "pg_stat_get_wal_receiver, pg_last_wal_receive_lsn",
	}
	// Without this a standby that may lag never counts as up to date.
	lastReplayed = optional{
		sql:       "(SELECT pg_last_xact_replay_timestamp())",
		sqlType:   "timestamptz",
		functions: "pg_last_xact_replay_timestamp",
	}
	// Without this a restore is told by the values of the newest rows alone.
	resumedLSN = optional{
		sql:       "(SELECT coalesce(pg_last_wal_replay_lsn(), checkpoint_lsn) FROM pg_control_checkpoint())",
		sqlType:   "pg_lsn",
		functions: "pg_control_checkpoint",
	}
	// Without this a move from a standby to its primary waits for a person.
	feeds = optional{
		sql:       "(EXISTS (SELECT FROM pg_stat_get_wal_senders()))",
		sqlType:   "bool",
		functions: "pg_stat_get_wal_senders",
	}
)

// withheld holds the server's refusal of each optional expression that it has refused.
type withheld map[optional]error

// findWithheld tries each optional expression, outside any transaction.
func (db *DB) findWithheld(ctx context.Context, r *Reader) error {
	found := withheld{}
	for _, o := range []optional{primaryTimeline, primaryLSN, standbyTimeline, standbyLSN, keepsUp, lastReplayed, resumedLSN, feeds} {
		_, err := r.conn.Exec(ctx, "SELECT "+o.sql)
		switch {
		case isRefusal(err):
			found[o] = err
		case err != nil:
			return err
		}
	}
	db.withheld.Store(&found)
	return nil
}

// leaveOut puts NULL in the place of each withheld expression.
func (w *withheld) leaveOut(sql string) string {
	if w == nil {
		return sql
	}
	for o := range *w {
		sql = strings.ReplaceAll(sql, o.sql, "NULL::"+o.sqlType)
	}
	return sql
}

// why names what is withheld of the needed expressions, and the fix.
func (w *withheld) why(needed ...optional) error {
	if w == nil {
		return nil
	}
	for _, o := range needed {
		refusal := (*w)[o]
		if refusal != nil {
			cause := fmt.Errorf("%s: %w", refusal.Error(), ErrWithheld)
			return problem.Wrap(cause, "run GRANT EXECUTE ON FUNCTION "+o.functions+" TO the role")
		}
	}
	return errors.New("read from another server of the database")
}
