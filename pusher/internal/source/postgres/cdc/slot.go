package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// Slot is the replication connection. While it is open, no other pusher uses the slot.
type Slot struct {
	Names
	conn *pgconn.PgConn
	// Confirmed is the LSN before which the slot has forgotten the commits.
	Confirmed uint64
	// Reached is how far the slot has been read.
	Reached uint64
	// Retained is how many bytes of WAL the slot keeps.
	Retained  int64
	streaming bool
}

// patience is how long a push waits for another pusher, or for the application's transactions.
const patience = 15 * time.Second

// Open connects, and waits its turn for the slot.
func Open(ctx context.Context, url, bucket string) (*Slot, error) {
	parsed, err := pg.Parse(url)
	if err != nil {
		return nil, err
	}
	settings := &parsed.ConnConfig.Config
	settings.RuntimeParams["replication"] = "database"
	settings.RuntimeParams["client_encoding"] = "UTF8"
	settings.RuntimeParams["application_name"] = cmp.Or(settings.RuntimeParams["application_name"], "waybill")
	connecting, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	conn, err := pgconn.ConnectConfig(connecting, settings)
	if err != nil {
		return nil, fmt.Errorf("connect for replication (the role needs REPLICATION, and no pooler in between; %s): %w",
			runSetup, pg.Explain(err))
	}
	s := &Slot{conn: conn}
	if err := s.lock(ctx, bucket); err != nil {
		s.Close(ctx)
		return nil, pg.Explain(err)
	}
	return s, nil
}

func (s *Slot) lock(ctx context.Context, bucket string) error {
	// A slow upload must not end the stream, so it is TCP that finds a pusher which has gone.
	row, err := s.row(ctx, strings.ReplaceAll(encode.Settings, "SET LOCAL", "SET")+`; SET search_path = pg_catalog, public;
SET standard_conforming_strings = on; SET wal_sender_timeout = 0; SET tcp_keepalives_idle = 60; SET statement_timeout = 0;
SET idle_session_timeout = 0; SET synchronous_commit = local; SET lock_timeout = '`+patience.String()+`';
SELECT current_database(), pg_is_in_recovery(), `+pg.LiftTransactionTimeout(false))
	if err != nil {
		return err
	}
	if s.conn.ParameterStatus("server_encoding") == "SQL_ASCII" {
		// The server would end the stream at one bad byte. The encoder stops only its table.
		if _, err := s.row(ctx, "SET client_encoding = 'SQL_ASCII'"); err != nil {
			return err
		}
	}
	s.Names = NamesFor(bucket, row[0])
	if row[1] == "t" {
		return errStandby
	}
	_, err = s.row(ctx, "SELECT pg_advisory_lock(hashtextextended("+pg.Literal(s.Slot)+", 0))")
	if sqlState(err) == lockTimedOut {
		return problem.New("another pusher is following the slot", "run only one, or only `push --follow`")
	}
	return err
}

const lockTimedOut = pgerrcode.LockNotAvailable

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// row returns the first row of the last statement, or nil.
func (s *Slot) row(ctx context.Context, sql string) ([]string, error) {
	results, err := s.conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	var row []string
	rows := results[len(results)-1].Rows
	if len(rows) > 0 {
		for _, field := range rows[0] {
			row = append(row, string(field))
		}
	}
	return row, nil
}

// Close ends the connection, and with it the lock.
func (s *Slot) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = s.conn.Close(ctx)
}

// Look reads where the slot stands.
func (s *Slot) Look(ctx context.Context) error {
	row, err := s.row(ctx, fmt.Sprintf(`SELECT (SELECT count(*) FROM pg_publication WHERE pubname IN (%s, %s)),
  s.wal_status != 'lost' AND s.plugin = 'pgoutput' AND to_jsonb(s) ->> 'invalidation_reason' IS NULL,
  s.confirmed_flush_lsn - '0/0', pg_current_wal_lsn() - s.restart_lsn
FROM (SELECT) AS one LEFT JOIN pg_replication_slots AS s ON s.slot_name = %s`,
		pg.Literal(s.Changes), pg.Literal(s.Inserts), pg.Literal(s.Slot)))
	switch {
	case err != nil:
		return fmt.Errorf("look at the slot: %w", pg.Explain(err))
	case row[0] != "2":
		return problem.New("the publications do not exist", runSetup)
	case row[1] != "t" || row[2] == "" || row[3] == "":
		return source.ErrStreamLost
	}
	s.Confirmed, err = strconv.ParseUint(row[2], 10, 64)
	if err != nil {
		return err
	}
	s.Retained, err = strconv.ParseInt(row[3], 10, 64)
	return err
}

// Renew puts a new slot in the place of a lost one. It starts later than any
// table's offset, so each is copied afresh.
func (s *Slot) Renew(ctx context.Context) error {
	for _, sql := range []string{dropSlot(s.Names), createSlot(s.Names)} {
		_, err := s.row(ctx, sql)
		if sqlState(err) == lockTimedOut {
			cause := fmt.Errorf("%w, and a new one waits for an open transaction", source.ErrStreamLost)
			return problem.Wrap(cause, "the next push tries again")
		}
		if err != nil {
			return fmt.Errorf("make a new slot: %w", pg.Explain(err))
		}
	}
	return s.Look(ctx)
}

// sendStatus tells the server that the commits before an LSN are no longer needed.
func (s *Slot) sendStatus(ctx context.Context, lsn uint64) error {
	status := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(lsn)}
	return pglogrepl.SendStandbyStatusUpdate(ctx, s.conn, status)
}

// Confirm lets PostgreSQL discard the commits before an LSN. The bucket must already have all of them.
func (s *Slot) Confirm(ctx context.Context, lsn uint64) error {
	if !s.streaming || lsn <= s.Confirmed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	err := s.sendStatus(ctx, lsn)
	if err == nil {
		err = s.endStream(ctx)
	}
	if err != nil {
		return fmt.Errorf("advance the slot: %w", pg.Explain(err))
	}
	return nil
}
