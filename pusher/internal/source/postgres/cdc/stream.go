package cdc

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// transaction is the one whose changes are being read.
type transaction struct {
	id        uint32
	lsn       uint64
	committed time.Time
}

// pass is one read of the slot.
type pass struct {
	// seen is the snapshot. Its LSN becomes that of the first commit that the snapshot does not see.
	seen    batch.Offset
	end     uint64
	feeds   map[uint32][]*Feed
	commits commits

	current transaction
	visible bool
	change  rowChange
}

// Read gives each feed its changes up to a snapshot, and returns the offset that all have then reached.
func (s *Slot) Read(ctx context.Context, snapshot *pg.Snapshot, feeds []*Feed) (batch.Offset, error) {
	r := pass{
		seen:    batch.Offset{Xmax: snapshot.Xmax, Started: snapshot.Started()},
		feeds:   map[uint32][]*Feed{},
		commits: commits{},
	}
	for _, f := range feeds {
		r.feeds[f.table.Relation.OID] = append(r.feeds[f.table.Relation.OID], f)
		r.commits.expect(f.since)
	}
	err := snapshot.QueryRow(ctx, "SELECT ARRAY(SELECT pg_snapshot_xip(pg_current_snapshot())::text::int8)").Scan(&r.seen.Running)
	if err != nil {
		return r.seen, err
	}
	// A backlog can take longer to read than the server lets a transaction sit idle.
	err = snapshot.KeepAlive(ctx, func() error {
		if err := s.start(ctx, &r); err != nil {
			return err
		}
		if err := s.follow(ctx, &r); err != nil {
			return err
		}
		for _, f := range feeds {
			f.finish(ctx)
		}
		return nil
	})
	if err != nil {
		return r.seen, explainRead(err)
	}
	for _, f := range feeds {
		f.Diverged = !r.commits.confirm(f.since)
	}
	s.Reached = r.seen.LSN
	return r.seen, nil
}

func (s *Slot) start(ctx context.Context, r *pass) error {
	// A commit of our own gives the push a sure end, even on an idle server, and flushes every commit that the snapshot sees.
	row, err := s.row(ctx, "SELECT pg_logical_emit_message(true, 'waybill', '') - '0/0'")
	if err != nil {
		return err
	}
	r.end, err = strconv.ParseUint(row[0], 10, 64)
	if err != nil {
		return err
	}
	err = pglogrepl.StartReplication(ctx, s.conn, s.Slot, 0, pglogrepl.StartReplicationOptions{PluginArgs: []string{
		"proto_version '1'", "messages 'true'", fmt.Sprintf("publication_names '%s,%s'", s.Changes, s.Inserts),
	}})
	s.streaming = err == nil
	return err
}

func explainRead(err error) error {
	switch sqlState(err) {
	case pgerrcode.UndefinedObject, pgerrcode.ObjectNotInPrerequisiteState, pgerrcode.UndefinedFile, pgerrcode.UntranslatableCharacter:
		// The slot is older than its publications, its WAL is gone, or it holds a character that has no UTF-8 form.
		return fmt.Errorf("%w: %w", source.ErrStreamLost, pg.Explain(err))
	case pgerrcode.ObjectInUse:
		return fmt.Errorf("%w: %w", source.ErrInterrupted, pg.Explain(err))
	default:
		return fmt.Errorf("read the slot: %w", pg.Explain(err))
	}
}

func (s *Slot) follow(ctx context.Context, r *pass) error {
	// Watching the context for each message would cost more than decoding it.
	stop := context.AfterFunc(ctx, func() { _ = s.conn.Conn().SetDeadline(time.Now()) })
	defer stop()
	for {
		received, err := s.conn.ReceiveMessage(context.Background()) //nolint:contextcheck // see above
		if err != nil {
			return err
		}
		switch message := received.(type) {
		case *pgproto3.ErrorResponse:
			// The context names the decoder's callback, which would be taken for a function of the user's.
			message.Where = ""
			return pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return fmt.Errorf("%w: the server ended the stream", source.ErrInterrupted)
		case *pgproto3.CopyData:
			done, err := s.receive(ctx, r, message.Data)
			if done || err != nil {
				return err
			}
		}
	}
}

func (s *Slot) receive(ctx context.Context, r *pass, data []byte) (bool, error) {
	if len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err == nil && keepalive.ReplyRequested {
			err = s.sendStatus(ctx, s.Confirmed)
		}
		return false, err
	}
	if len(data) == 0 || data[0] != pglogrepl.XLogDataByteID {
		return false, errMalformed
	}
	logged, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil || len(logged.WALData) == 0 {
		return false, errMalformed
	}
	return r.dispatch(ctx, logged.WALData)
}

func (r *pass) dispatch(ctx context.Context, data []byte) (bool, error) {
	switch pglogrepl.MessageType(data[0]) {
	case pglogrepl.MessageTypeInsert, pglogrepl.MessageTypeUpdate, pglogrepl.MessageTypeDelete:
		if !r.visible {
			return false, nil
		}
		if err := r.change.parse(data); err != nil {
			return false, err
		}
		for _, f := range r.feeds[r.change.relation] {
			f.change(ctx, r.current, &r.change)
		}
		return false, nil
	case pglogrepl.MessageTypeBegin, pglogrepl.MessageTypeRelation, pglogrepl.MessageTypeTruncate:
	default:
		return false, nil
	}
	parsed, err := pglogrepl.Parse(data)
	switch message := parsed.(type) {
	case *pglogrepl.BeginMessage:
		r.current = transaction{id: message.Xid, lsn: uint64(message.FinalLSN), committed: message.CommitTime}
		r.commits.note(r.current)
		r.visible = r.seen.Sees(message.Xid)
		if !r.visible && r.seen.LSN == 0 {
			r.seen.LSN = r.current.lsn
			r.seen.Committed = r.current.committed.UnixMicro()
		}
		return !r.visible && r.current.lsn >= r.end, nil
	case *pglogrepl.RelationMessage:
		for _, f := range r.feeds[message.RelationID] {
			f.describe(message)
		}
	case *pglogrepl.TruncateMessage:
		for _, relation := range message.RelationIDs {
			for _, f := range r.feeds[relation] {
				if r.visible {
					f.truncate(ctx, r.current)
				}
			}
		}
	}
	return false, err
}

// endStream waits until the server has read all that it was sent.
func (s *Slot) endStream(ctx context.Context) error {
	s.streaming = false
	s.conn.Frontend().Send(&pgproto3.CopyDone{})
	if err := s.conn.Frontend().Flush(); err != nil {
		return err
	}
	for {
		received, err := s.conn.ReceiveMessage(ctx)
		switch message := received.(type) {
		case nil:
			return err
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone:
			return nil
		}
	}
}
