package postgres

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/sourcetest"
	server "waybill.invalid/shared/sandbox/postgres"
)

func TestPostgreSQLPassesTheSuite(t *testing.T) {
	cluster := server.StartForTest(t, "wal_level=logical", "autovacuum=off")
	databases := 0
	sourcetest.Suite(t, func(t *testing.T) sourcetest.Database {
		databases++
		name := fmt.Sprint("suite", databases)
		sourcetest.Must(t, cluster.CreateDatabase(t.Context(), name))
		db, err := pg.Open(t.Context(), cluster.URL(server.Superuser, name), 2)
		sourcetest.Must(t, err)
		t.Cleanup(db.Close)
		return database{t, db}
	})
}

type database struct {
	t  *testing.T
	db *pg.DB
}

func (d database) Engine() source.Engine { return New(d.db) }

func (d database) Create(table string) {
	d.commit("CREATE TABLE " + table + " (id bigint PRIMARY KEY, place bigint, note text)")
}

func (d database) Truncate(table string) { d.commit("TRUNCATE " + table) }

func (d database) SetUpStream(bucket string, entries []selection.Entry) {
	setup, err := cdc.Inspect(d.t.Context(), d.db, bucket, entries)
	sourcetest.Must(d.t, err)
	_, err = cdc.Run(d.t.Context(), d.db.URL(), setup.Statements)
	sourcetest.Must(d.t, err)
}

func (d database) commit(sql string) {
	tx := d.begin()
	tx.exec(sql)
	tx.Commit()
}

func (d database) Begin() sourcetest.Transaction { return d.begin() }

func (d database) begin() transaction {
	conn, err := pgx.Connect(d.t.Context(), d.db.URL())
	sourcetest.Must(d.t, err)
	tx := transaction{d.t, conn}
	tx.exec("BEGIN")
	return tx
}

type transaction struct {
	t    *testing.T
	conn *pgx.Conn
}

func (tx transaction) exec(sql string, args ...any) {
	_, err := tx.conn.Exec(tx.t.Context(), sql, args...)
	sourcetest.Must(tx.t, err)
}

func (tx transaction) Put(table string, rows ...sourcetest.Row) {
	for _, row := range rows {
		tx.exec("INSERT INTO "+table+" VALUES ($1, nullif($2::int8, $4::int8), $3) ON CONFLICT (id) DO UPDATE SET place = excluded.place, note = excluded.note",
			row.ID, row.Place, row.Note, int64(sourcetest.Null))
	}
}

func (tx transaction) Delete(table string, ids ...int64) {
	tx.exec("DELETE FROM "+table+" WHERE id = ANY ($1)", ids)
}

func (tx transaction) Commit() {
	tx.exec("COMMIT")
	sourcetest.Must(tx.t, tx.conn.Close(tx.t.Context()))
}
