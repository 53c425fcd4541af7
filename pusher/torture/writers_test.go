package torture

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/shared/sandbox/rig"
)

const briefLockTimeout = "SET lock_timeout = '300ms'"

// connect opens a session that gives up on a lock, since the holder may be another of the round's own.
func (r *round) connect() *rig.Session {
	s := r.Connect()
	s.Exec(briefLockTimeout)
	return s
}

// try runs SQL on a table, and reports whether it got its locks. Only the round's own transactions may keep it from them.
func (r *round) try(t *table, s *rig.Session, sql string) bool {
	r.note("  %s", sql)
	_, err := s.Conn.Exec(r.t.Context(), sql)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "55P03" {
		r.wantUnharmed(err)
		return true
	}
	r.note("  (locked)")
	s.Exec("ROLLBACK")
	if t.open != nil || len(r.prepared(t)) > 0 {
		return false
	}
	r.work["writes that a pusher gave way to"]++
	r.insist(s, sql)
	return true
}

// insist runs SQL that only a pusher could hold up, and gives that time to give way.
func (r *round) insist(s *rig.Session, sql string) {
	s.Exec("SET lock_timeout = '20s'")
	_, err := s.Conn.Exec(r.t.Context(), sql)
	r.wantUnharmed(err)
	s.Exec(briefLockTimeout)
}

func (r *round) wantUnharmed(err error) {
	r.t.Helper()
	if err != nil {
		r.verdict("the application met an error: %v", err)
	}
}

// write runs SQL as one transaction.
func (r *round) write(t *table, sql string) {
	if began := time.Now(); r.try(t, r.Session, sql) {
		r.work["commits"]++
		r.record(t, began)
	}
}

// some chooses rows that no open transaction holds.
func (r *round) some(t *table) string {
	from := r.dice.IntN(t.nextN)
	condition := pick(r.dice, fmt.Sprintf("n %% 17 = %d", from%17), fmt.Sprintf("n BETWEEN %d AND %d", from, from+r.dice.IntN(15)))
	return fmt.Sprintf("ctid IN (SELECT ctid FROM %s WHERE %s FOR UPDATE SKIP LOCKED)", t.name, condition)
}

func (r *round) day() string {
	return pick(r.dice, "NULL", "'2204-01-01'::date", "'2020-01-01'::date + n", "'2020-01-01'::date + n", "'2020-01-01'::date + n * 37 % 200")
}

// value is one that no other step writes.
func (r *round) value() string {
	return fmt.Sprintf("'v%d' || %s", r.step, pick(r.dice, `''`, `''`, `E'",\r\n'`, `' ~é😀 '`, `E'\\N\t'`, `CASE WHEN n % 9 > 0 THEN '' END`))
}

func (t *table) insertSQL(from, to int, day, value string) string {
	sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s, n, %s, %s FROM generate_series(%d, %d) AS n",
		t.name, t.base(), fmt.Sprintf(t.value, "n"), day, value, from, to)
	if t.keys == 0 {
		return sql + ", generate_series(0, (n % 10 = 0)::int) AS twin"
	}
	return sql + " ON CONFLICT DO NOTHING"
}

func (r *round) insertNew(t *table, rows int) string {
	t.nextN += rows
	day := r.day()
	if t.nextN == rows {
		day = "'2020-01-01'::date + n"
	}
	return t.insertSQL(t.nextN-rows, t.nextN-1, day, r.value())
}

func (r *round) insert(t *table) {
	r.write(t, r.insertNew(t, 1+r.dice.IntN(20)))
	if t.rows > t.size*3/2 {
		r.write(t, t.purgeSQL(t.rows-t.size))
	}
}

func (r *round) update(t *table) {
	r.write(t, fmt.Sprintf("UPDATE %s SET v = %s WHERE %s", t.name, r.value(), r.some(t)))
}

func (r *round) move(t *table) {
	r.write(t, fmt.Sprintf("UPDATE %s SET day = %s WHERE %s", t.name, r.day(), r.some(t)))
}

func (r *round) rekey(t *table) {
	r.write(t, fmt.Sprintf("UPDATE %s SET (%s, n) = ROW(%s, %d) WHERE ctid = (SELECT ctid FROM %[1]s WHERE %[5]s LIMIT 1)",
		t.name, t.columns, fmt.Sprintf(t.value, strconv.Itoa(t.nextN)), t.nextN, r.some(t)))
	t.nextN++
}

func (r *round) delete(t *table) { r.write(t, "DELETE FROM "+t.name+" WHERE "+r.some(t)) }

// nibble ships a delete and an update of a few rows of the largest table: the case for a sketch.
func (r *round) nibble(*table) {
	t := slices.MaxFunc(r.subjects, func(a, b *table) int { return a.size - b.size })
	r.write(t, fmt.Sprintf("%s; UPDATE %s SET v = %s WHERE n = %d", t.purgeSQL(2), t.name, r.value(), t.nextN-1))
	r.start("push", t.name)
}

func (t *table) purgeSQL(rows int) string {
	return fmt.Sprintf("DELETE FROM %s WHERE ctid IN (SELECT ctid FROM %[1]s ORDER BY n LIMIT %d FOR UPDATE SKIP LOCKED)", t.name, rows)
}

// purge deletes the oldest rows or, now and then, starts the table afresh.
func (r *round) purge(t *table) {
	if r.dice.IntN(4) > 0 {
		r.write(t, t.purgeSQL(t.size/5))
		return
	}
	r.endTransactions(t)
	r.write(t, "TRUNCATE "+t.name+"; "+r.insertNew(t, t.size))
}

// bringBack inserts keys that may have been deleted, with new values or with their first ones.
func (r *round) bringBack(t *table) {
	from := r.dice.IntN(t.nextN)
	r.write(t, t.insertSQL(from, min(from+15, t.nextN-1), "'2020-01-01'::date + n", pick(r.dice, "'v0'", r.value())))
}

// briefRows come and go too quickly for any run to see.
func (r *round) briefRows(t *table) {
	r.write(t, r.insertNew(t, 3))
	r.write(t, fmt.Sprintf("DELETE FROM %s WHERE n >= %d", t.name, t.nextN-3))
}

// lateWork is the body of a transaction that commits after later ones, with subtransactions.
func (r *round) lateWork(t *table) string {
	return fmt.Sprintf("BEGIN; UPDATE %s SET v = %s WHERE %s; SAVEPOINT undone; DELETE FROM %[1]s WHERE %[4]s; ROLLBACK TO undone; %[5]s",
		t.name, r.value(), r.some(t), r.some(t), r.insertNew(t, 4))
}

func (r *round) longTransaction(t *table) {
	sql := r.lateWork(t)
	if t.open != nil {
		r.endTransactions(t)
	}
	if s := r.connect(); r.try(t, s, sql) {
		t.open = s
	}
}

func (r *round) prepare(t *table) {
	r.try(t, r.Session, fmt.Sprintf("%s; PREPARE TRANSACTION '%s %d'", r.lateWork(t), t.name, r.step))
}

// endTransactions commits, or now and then rolls back, a table's long and prepared transactions.
func (r *round) endTransactions(t *table) {
	verb := pick(r.dice, "COMMIT", "COMMIT", "COMMIT", "ROLLBACK")
	if began := time.Now(); t.open != nil {
		r.try(t, t.open, verb)
		r.record(t, began)
		r.must(t.open.Conn.Close(r.t.Context()))
		t.open = nil
		r.work["long and prepared transactions"]++
	}
	for _, name := range r.prepared(t) {
		r.write(t, verb+" PREPARED '"+name+"'")
		r.work["long and prepared transactions"]++
	}
}

func (r *round) prepared(t *table) []string {
	return r.Select("SELECT gid FROM pg_prepared_xacts WHERE starts_with(gid, '" + t.name + " ') ORDER BY gid DESC").Lines()
}

func (r *round) endAllTransactions() {
	for _, t := range r.subjects {
		r.endTransactions(t)
	}
}
