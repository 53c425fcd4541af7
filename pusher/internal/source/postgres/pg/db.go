// Package pg reads PostgreSQL, and only reads it.
//
// All work happens in short read-only transactions whose settings are local,
// and no statement is prepared by name, so a role with only SELECT, a standby
// and a transaction pooler all serve.
package pg

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"
)

// DB is the source database.
type DB struct {
	url  string
	pool *pgxpool.Pool
	// watcher looks for sessions that wait behind a snapshot. It is nil if only one connection is allowed.
	watcher *pgxpool.Pool
	// heavyRead is held by the one snapshot that may take many locks.
	heavyRead *semaphore.Weighted
	// hasHeavy says that the database has such a table, which any view might read.
	hasHeavy atomic.Bool
	// withheld holds the optional functions that the role may not call, once one has failed.
	withheld atomic.Pointer[withheld]
}

// Open prepares at most the given number of connections. It does not connect yet.
func Open(ctx context.Context, url string, connections int) (*DB, error) {
	config, err := Parse(url)
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn.RuntimeParams["client_encoding"] = "UTF8"
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "waybill"
	}
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = 30 * time.Second
	}
	db := &DB{url: url, heavyRead: semaphore.NewWeighted(1)}
	config.MaxConns = int32(max(1, connections-1))
	db.pool, err = pgxpool.NewWithConfig(ctx, config.Copy())
	if err != nil || connections == 1 {
		return db, err
	}
	config.MaxConns = 1
	db.watcher, err = pgxpool.NewWithConfig(ctx, config)
	return db, err
}

// Close ends every connection.
func (db *DB) Close() {
	db.pool.Close()
	if db.watcher != nil {
		db.watcher.Close()
	}
}

// URL returns the `source:` that was opened, for a connection of another kind.
func (db *DB) URL() string { return db.url }

// Readers returns how many connections can read at once.
func (db *DB) Readers() int { return int(db.pool.Config().MaxConns) }

// Address names the server and the database as `source:` does, without the role or its password.
func (db *DB) Address() (server, database string) {
	conn := db.pool.Config().ConnConfig
	return fmt.Sprintf("%s:%d", conn.Host, conn.Port), cmp.Or(conn.Database, conn.User)
}
