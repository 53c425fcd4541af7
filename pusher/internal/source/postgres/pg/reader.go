package pg

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// referenceSQL finds the transaction ID from which age() counts. It is fixed for a transaction.
const referenceSQL = `(age('3'::xid)::int8 + 3) & 4294967295`

// Reader is one connection on a snapshot. It is not safe for concurrent use.
type Reader struct {
	conn      *pgxpool.Conn
	reference uint32
	// room is how many fields the server has been readied for.
	room int
}

// Reference returns the transaction ID whose age() is 0 on this connection.
func (r *Reader) Reference() uint32 { return r.reference }

// Age returns what age() gives for a transaction on this connection.
func (r *Reader) Age(transaction uint64) int32 { return int32(r.reference - uint32(transaction)) }

// Query runs one statement.
func (r *Reader) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return r.conn.Query(ctx, sql, args...)
}

// QueryRow runs one statement that returns at most one row.
func (r *Reader) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return r.conn.QueryRow(ctx, sql, args...)
}

// Copy writes a query's rows to w in COPY's binary format, closes w, and returns the server's count of them.
func (r *Reader) Copy(ctx context.Context, query string, w io.WriteCloser) (int64, error) {
	tag, err := r.conn.Conn().PgConn().CopyTo(ctx, w, "COPY ("+query+") TO STDOUT (FORMAT binary)")
	if err != nil {
		return 0, err
	}
	return tag.RowsAffected(), w.Close()
}

// MakeRoom readies the server for a COPY of so many fields. Each takes a kilobyte,
// which glibc would give back to the kernel and fault in again for every row of a
// wide table, at seven times the cost. Once it has freed a larger block, it keeps that much.
func (r *Reader) MakeRoom(ctx context.Context, fields int) error {
	if fields <= max(r.room, 64) {
		return nil
	}
	r.room = fields
	_, err := r.conn.Exec(ctx, "SELECT octet_length(repeat(repeat(' ', 1024), $1::int))", 2*fields)
	return err
}

func lostConnection(err error) bool {
	_, broken := errors.AsType[*net.OpError](err)
	return broken || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

const endAttempt = "ROLLBACK TO attempt; RELEASE attempt"

// attempt runs read within a savepoint, and then lets go of the locks that it has taken.
func (r *Reader) attempt(ctx context.Context, settings string, read func() error) error {
	if _, err := r.conn.Exec(ctx, "SAVEPOINT attempt; "+settings); err != nil {
		return err
	}
	err := read()
	_, endErr := r.conn.Exec(ctx, endAttempt)
	return cmp.Or(err, endErr)
}

// Briefly runs read, and then lets go of the locks that it has taken.
func (r *Reader) Briefly(ctx context.Context, read func() error) error {
	return r.attempt(ctx, "", read)
}
