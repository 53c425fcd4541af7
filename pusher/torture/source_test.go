package torture

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"waybill.invalid/shared/sandbox/postgres"
)

// resume goes on with whatever the source holds after an outage.
func (r *round) resume(since time.Time) {
	r.useSource()
	for _, t := range r.subjects {
		t.open = nil
		r.record(t, since)
	}
}

func (r *round) interrupt() {
	for _, t := range r.subjects {
		t.history.Interrupted(time.Now())
	}
}

func (r *round) restartSource(t *table) {
	r.faults["source restarted"]++
	r.push(t)
	r.pass(r.moment())
	began := time.Now()
	r.must(r.Postgres.Restart(r.t.Context()))
	r.resume(began)
}

// crashSource can undo, under synchronous_commit = off, a commit that a pusher has just read.
func (r *round) crashSource(t *table) {
	r.faults["source crashed"]++
	r.push(t)
	r.pass(r.moment() / 4)
	r.update(t)
	r.pass(r.moment() / 4)
	began := time.Now()
	r.must(r.Postgres.Crash())
	r.must(r.Postgres.Restart(r.t.Context()))
	r.resume(began)
	if slices.Contains(r.postgres, "synchronous_commit=off") {
		// A commit that the crash has undone is in no stream.
		r.interrupt()
	}
	r.update(t)
}

// failOver promotes a standby that either is up to date, or has missed some shipped commits.
func (r *round) failOver(t *table) {
	r.faults["source failed over"]++
	standby, err := r.Postgres.Standby(r.t.Context())
	r.must(err)
	r.t.Cleanup(func() { r.must(standby.Close()) })
	if r.dice.IntN(3) > 0 {
		r.must(standby.Stop())
	}
	r.replaceSource(t, standby, func() {
		r.must(standby.Restart(r.t.Context()))
		r.must(standby.Exec(r.t.Context(), r.Database, "SELECT pg_promote()"))
	})
}

// restoreSource goes back to a copy of the files, so the timeline stays and transaction IDs repeat.
func (r *round) restoreSource(t *table) {
	r.faults["source restored"]++
	backup, err := r.Postgres.Copy(r.t.Context())
	r.must(err)
	r.t.Cleanup(func() { r.must(backup.Close()) })
	r.replaceSource(t, backup, func() {})
}

// replaceSource ships some commits, which the successor may lack, and then writes others there.
func (r *round) replaceSource(t *table, successor *postgres.Server, ready func()) {
	r.insert(t)
	r.update(t)
	r.delete(t)
	r.catchUp(t)
	began := time.Now()
	r.must(r.Postgres.Close())
	ready()
	r.Postgres = successor
	r.resume(began)
	r.interrupt()
	r.endAllTransactions()
	r.move(t)
	r.insert(t)
}

// secondSource names another database, whose pusher shares the bucket.
const secondSource = "second"

func (r *round) createSecondSource() {
	r.must(r.Postgres.CreateDatabase(r.t.Context(), secondSource))
	r.must(r.Postgres.Exec(r.t.Context(), secondSource, "CREATE TABLE skipped (id int); CHECKPOINT"))
}

// pushSecondSource confirms whatever the other database's pusher asks. Its pattern
// matches the name of every table of the round, and it has a table of one of those names.
func (r *round) pushSecondSource(t *table) {
	if len(r.manifests(t)) > 0 {
		r.must(r.Postgres.Exec(r.t.Context(), secondSource, "CREATE TABLE IF NOT EXISTS "+t.name+" AS SELECT 1 AS id"))
	}
	config := filepath.Join(r.Dir, "second.yaml")
	r.must(os.WriteFile(config, fmt.Appendf(nil, "source: %q\nbucket: %s\ntables: {public.*: {}, skipped: {skip: true}}\n",
		r.Postgres.URL(secondSource, secondSource), r.Env.Bucket), 0o600))
	r.faults["pushes of a second source"]++
	p := r.Start("push", "--confirm", "--config", config)
	if !r.await(r.patience(), func() bool { return !p.Running() }) {
		p.Stop(syscall.SIGKILL)
	}
	r.note("  %s", p.Wait())
}
