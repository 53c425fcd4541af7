// Package sourcetest has what tests need on either side of the seam: the Suite that every
// engine passes, a Fake engine in memory, and a Replica that applies batches as the function would.
//
// All of its tables have the same three columns, which Row shows.
package sourcetest

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"testing"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Row is a row of a table whose primary key is id.
type Row struct {
	ID int64
	// Place is an integer that can serve as a cursor. It may be Null.
	Place int64
	Note  string
}

// Null is the Place of a row that has none.
const Null = math.MinInt64

// Columns names the columns of a Row.
var Columns = []string{"id", "place", "note"}

// Rows returns the rows with IDs from first to last. Each is placed at ten times its ID.
func Rows(first, last int64) []Row {
	var rows []Row
	for id := first; id <= last; id++ {
		rows = append(rows, Row{ID: id, Place: 10 * id, Note: "new"})
	}
	return rows
}

// integer returns the value of id or place.
func (r Row) integer(column string) int64 {
	if column == "place" {
		return r.Place
	}
	return r.ID
}

// In reports whether the row lies in one of the spans of a table.
func (r Row) In(shape schema.Table, spans ...batch.Span) bool {
	position := r.integer(shape.Cursor)
	return batch.Span{Null: position == Null, From: position, To: position + 1}.OverlapsAny(spans)
}

func byID(a, b Row) int { return cmp.Compare(a.ID, b.ID) }

// Database is an engine, with the means to change what it reads. A failure ends the test.
type Database interface {
	Engine() source.Engine
	// Create makes an empty table in the default schema.
	Create(table string)
	Begin() Transaction
	Truncate(table string)
	// SetUpStream does for the entries what `waybill cdc setup` does.
	SetUpStream(bucket string, entries []selection.Entry)
}

// Transaction is unseen by others until it commits.
type Transaction interface {
	// Put inserts rows, or updates those with their IDs.
	Put(table string, rows ...Row)
	Delete(table string, ids ...int64)
	Commit()
}

// Put commits some rows.
func Put(db Database, table string, rows ...Row) {
	tx := db.Begin()
	tx.Put(table, rows...)
	tx.Commit()
}

// Delete commits the removal of some rows.
func Delete(db Database, table string, ids ...int64) {
	tx := db.Begin()
	tx.Delete(table, ids...)
	tx.Commit()
}

// Config loads the text of a config that lacks only its bucket.
func Config(t testing.TB, yaml string) config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "waybill.yaml")
	Must(t, os.WriteFile(path, []byte("bucket: "+BucketName+"\n"+yaml), 0o600))
	c, err := config.Load(path, os.Getenv)
	Must(t, err)
	return c
}

// Entry returns the entry of a table with some settings, as in "cursor: place".
func Entry(t testing.TB, engine source.Engine, table, settings string) selection.Entry {
	t.Helper()
	listed, err := engine.List(t.Context())
	Must(t, err)
	e := selection.Entries(Config(t, "tables: {"+table+": {"+settings+"}}").Tables, listed)[0]
	Must(t, e.Err)
	return e
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
