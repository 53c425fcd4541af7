package torture

import (
	"fmt"
	"slices"
	"time"
)

func (r *round) alter(t *table) {
	r.endTransactions(t)
	choice, name, added := r.dice.IntN(7), fmt.Sprintf("c%d", r.step), r.added(t)
	change := "ALTER TABLE " + t.name
	switch {
	case choice == 0:
		change = "VACUUM (FULL, FREEZE) " + t.name
	case choice <= 2 || len(added) == 0:
		change += fmt.Sprintf(" ADD %s int DEFAULT %d", name, r.step)
	case choice == 3:
		change += fmt.Sprintf(" RENAME %s TO %s", added[0], name)
	case choice == 4:
		change += " DROP " + added[0]
	default:
		change += fmt.Sprintf(" ALTER %s DROP DEFAULT, ALTER %[1]s TYPE %s USING %[1]s::%[2]s", added[0], pick(r.dice, "text", "numeric(12,0)"))
	}
	r.work["schema changes"]++
	r.write(t, change)
}

// rewrite commits a new copy of the table while a pusher waits for its lock.
// To a snapshot from before the commit, the table is then empty.
func (r *round) rewrite(t *table) {
	r.endTransactions(t)
	s := r.connect()
	defer func() { r.must(s.Conn.Close(r.t.Context())) }()
	if !r.try(t, s, "BEGIN; ALTER TABLE "+t.name+" ALTER n TYPE int USING n + 0") {
		return
	}
	r.work["schema changes"]++
	r.start("push", t.name)
	r.await(r.patience(), func() bool {
		return len(r.Select("SELECT FROM pg_locks WHERE NOT granted AND relation = '"+t.name+"'::regclass")) > 0
	})
	s.Exec("COMMIT")
}

// swap replaces what a query or a filter reads by an equal copy, and commits as a push starts.
func (r *round) swap(*table) {
	swappable := slices.DeleteFunc(slices.Clone(r.subjects), func(t *table) bool { return swaps[t.name] == "" })
	if len(swappable) == 0 {
		return
	}
	t := pick(r.dice, swappable...)
	r.endTransactions(t)
	s := r.connect()
	defer func() { r.must(s.Conn.Close(r.t.Context())) }()
	r.try(t, s, "BEGIN; "+swaps[t.name])
	r.work["swaps under a query or a filter"]++
	r.start("push", t.name)
	r.pass(200*time.Millisecond + r.moment())
	s.Exec("COMMIT")
}

// lockTwo takes one exclusive lock, lets a push start, and then takes another: a deadlock, if the pusher waits holding the second.
func (r *round) lockTwo(t *table) {
	other := pick(r.dice, r.subjects...)
	r.endTransactions(t)
	r.endTransactions(other)
	first := pick(r.dice, t.name, "allowed")
	s := r.connect()
	defer func() { r.must(s.Conn.Close(r.t.Context())) }()
	r.try(t, s, "BEGIN; LOCK TABLE "+first)
	r.work["migrations of two tables"]++
	r.start("push")
	r.pass(200*time.Millisecond + r.moment())
	r.insist(s, "LOCK TABLE "+other.name+"; COMMIT")
}
