package sourcetest

import (
	"context"
	"maps"
	"slices"
	"sync"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/record"
)

// Fake is a database in memory. A row's version is the number of the commit that wrote it.
type Fake struct {
	mu sync.Mutex
	contents
	moment source.Moment
	// serial is above every commit's ID, and every table's and file's. No restore takes it back.
	serial uint32

	// confirmed is the number of commits that the change stream has forgotten.
	confirmed  int
	streamLost bool
	// giveWay ends the newest snapshot of the change stream.
	giveWay  context.CancelCauseFunc
	failures map[string][]error
	leaking  map[string]bool
}

// contents are what a backup holds.
type contents struct {
	tables  map[string]storedTable
	commits []commit
}

type storedTable struct {
	id, file uint32
	rows     map[int64]storedRow
}

type storedRow struct {
	Row
	version int64
}

type commit struct {
	id      uint32
	changes []change
}

type change struct {
	table string
	op    record.Op
	row   Row
	// update says that the change is half of an update of a key.
	update bool
}

func (c contents) clone() contents {
	clone := contents{tables: map[string]storedTable{}, commits: slices.Clone(c.commits)}
	for name, table := range c.tables {
		table.rows = maps.Clone(table.rows)
		clone.tables[name] = table
	}
	return clone
}

// NewFake returns an empty database with a name of its own.
func NewFake(name string) *Fake {
	return &Fake{
		contents: contents{tables: map[string]storedTable{}},
		moment:   source.Moment{System: name, Database: 1, Timeline: 1, Booted: 1},
		failures: map[string][]error{},
		leaking:  map[string]bool{},
	}
}

func (f *Fake) locked(work func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	work()
}

func (f *Fake) nextSerial() uint32 {
	f.serial++
	return f.serial
}

// Engine implements Database.
func (f *Fake) Engine() source.Engine { return fakeEngine{f} }

// Create implements Database.
func (f *Fake) Create(table string) {
	f.locked(func() { f.tables[table] = storedTable{id: f.nextSerial(), rows: map[int64]storedRow{}} })
}

// Drop removes a table.
func (f *Fake) Drop(table string) { f.locked(func() { delete(f.tables, table) }) }

// Truncate implements Database.
func (f *Fake) Truncate(table string) {
	for _, row := range f.Rows(table) {
		Delete(f, table, row.ID)
	}
	f.locked(func() {
		stored := f.tables[table]
		stored.file = f.nextSerial()
		f.tables[table] = stored
	})
}

// SetUpStream implements Database. The fake's stream has every table.
func (*Fake) SetUpStream(string, []selection.Entry) {}

// Rekey updates a row's ID.
func (f *Fake) Rekey(table string, from, to int64) {
	var row Row
	f.locked(func() { row = f.tables[table].rows[from].Row })
	moved := row
	moved.ID = to
	tx := fakeTransaction{db: f, changes: []change{{table, record.Delete, row, true}, {table, record.Put, moved, true}}}
	tx.Commit()
}

// Rows returns a table's rows, in order.
func (f *Fake) Rows(table string) []Row {
	var rows []Row
	f.locked(func() {
		for _, row := range f.tables[table].rows {
			rows = append(rows, row.Row)
		}
	})
	slices.SortFunc(rows, byID)
	return rows
}

// Backup returns the function that restores the database to how it is now, and restarts it.
func (f *Fake) Backup() (restore func()) {
	var saved contents
	f.locked(func() { saved = f.clone() })
	return func() {
		f.locked(func() {
			f.contents = saved.clone()
			f.confirmed = min(f.confirmed, len(f.commits))
			f.moment.Booted++
		})
	}
}

// SetMoment changes what the server says of itself, as a restart, a failover or a move to a standby would.
func (f *Fake) SetMoment(change func(*source.Moment)) { f.locked(func() { change(&f.moment) }) }

// LoseStream has the change stream need renewing.
func (f *Fake) LoseStream() { f.locked(func() { f.streamLost = true }) }

// GiveWay ends the change stream's snapshot, as a session that waits for its lock would.
func (f *Fake) GiveWay() { f.locked(func() { f.giveWay(source.GaveWayError{}) }) }

// Fail has the table's next openings fail, one with each error.
func (f *Fake) Fail(table string, errs ...error) { f.locked(func() { f.failures[table] = errs }) }

// Leak has the table's note come from an excluded column.
func (f *Fake) Leak(table string) { f.locked(func() { f.leaking[table] = true }) }

// Begin implements Database.
func (f *Fake) Begin() Transaction { return &fakeTransaction{db: f} }

type fakeTransaction struct {
	db      *Fake
	changes []change
}

func (tx *fakeTransaction) Put(table string, rows ...Row) {
	for _, row := range rows {
		tx.changes = append(tx.changes, change{table: table, op: record.Put, row: row})
	}
}

func (tx *fakeTransaction) Delete(table string, ids ...int64) {
	for _, id := range ids {
		tx.changes = append(tx.changes, change{table: table, op: record.Delete, row: Row{ID: id, Place: Null}})
	}
}

func (tx *fakeTransaction) Commit() {
	f := tx.db
	f.locked(func() {
		f.commits = append(f.commits, commit{id: f.nextSerial(), changes: tx.changes})
		for _, c := range tx.changes {
			rows := f.tables[c.table].rows
			if c.op == record.Delete {
				delete(rows, c.row.ID)
			} else {
				rows[c.row.ID] = storedRow{c.row, int64(len(f.commits))}
			}
		}
	})
}
