package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// optional is an expression that a managed service may refuse. NULL then stands in for it.
type optional struct {
	sql, sqlType string
	// functions names what it calls.
	functions string
}

var (
	primaryTimeline = optional{"(('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::int)", "int", "pg_walfile_name, pg_current_wal_insert_lsn"}
	primaryLSN      = optional{"(SELECT pg_current_wal_insert_lsn())", "pg_lsn", "pg_current_wal_insert_lsn"}
	standbyTimeline = optional{"(SELECT greatest(timeline_id, min_recovery_end_timeline) FROM pg_control_checkpoint(), pg_control_recovery())", "int", "pg_control_checkpoint, pg_control_recovery"}
	standbyLSN      = optional{"(SELECT pg_last_wal_replay_lsn())", "pg_lsn", "pg_last_wal_replay_lsn"}
	// Without these two a standby vouches only for its last replayed commit, or for none.
	keepsUp      = optional{"(EXISTS (SELECT FROM pg_stat_wal_receiver) AND pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn())", "bool", "pg_stat_get_wal_receiver, pg_last_wal_receive_lsn"}
	lastReplayed = optional{"(SELECT pg_last_xact_replay_timestamp())", "timestamptz", "pg_last_xact_replay_timestamp"}
	// Without this a restore is told by the values of the newest rows alone.
	resumedLSN = optional{"(SELECT coalesce(pg_last_wal_replay_lsn(), checkpoint_lsn) FROM pg_control_checkpoint())", "pg_lsn", "pg_control_checkpoint"}
	// Without this a move from a standby to its primary waits for a person.
	feeds = optional{"(EXISTS (SELECT FROM pg_stat_get_wal_senders()))", "bool", "pg_stat_get_wal_senders"}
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
		if refusal := (*w)[o]; refusal != nil {
			return fmt.Errorf("%s: %w: run GRANT EXECUTE ON FUNCTION %s TO the role", refusal.Error(), ErrWithheld, o.functions)
		}
	}
	return errors.New("read from another server of the database")
}
