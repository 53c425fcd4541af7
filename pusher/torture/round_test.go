package torture

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"waybill.invalid/shared/sandbox/rig"
)

// round is one plan carried out on a source and a sandbox of its own. One
// goroutine makes every commit, so the order of the source's states is known.
type round struct {
	plan
	*rig.Rig
	t *testing.T
	tally
	subjects []*table

	// step numbers the action under way, and dice is its own: what one draws cannot shift another's.
	step int
	dice *rand.Rand

	pushers  []*pusher
	advice   [][]string
	logRead  int
	sweeping atomic.Bool
	sweeps   sync.WaitGroup
	watched  time.Time
	written  time.Time
	diary    []string
}

func (p plan) run(t *testing.T) tally {
	r := &round{plan: p, Rig: rig.New(t, rig.OwnPostgres(p.postgres...)), t: t, tally: newTally(), dice: dice(p.seed, 0)}
	t.Cleanup(func() {
		if r.sweeps.Wait(); t.Failed() || *withDiary {
			t.Logf("seed %d, batch_rows %d, rate %v, age %d, %v:\n%s", p.seed, p.batchRows, p.rate, p.age, p.postgres, strings.Join(r.diary, "\n"))
		}
	})
	r.Exec("CREATE TABLE allowed (c int); " + fillAllowed)
	for _, name := range p.tables {
		r.subjects = append(r.subjects, r.create(name))
	}
	r.createSecondSource()
	if p.age > 0 {
		r.work["old servers"]++
		r.must(r.Postgres.Age(t.Context(), p.age))
	}
	r.useSource()
	if strings.Contains(r.config(), "cdc") {
		if result := r.Run("cdc", "setup", "--apply", "--source", r.OwnerURL()); result.Code != 0 {
			t.Fatal(result)
		}
	}
	r.unsettle()
	for i, name := range p.steps {
		r.step, r.dice = i+1, dice(p.seed, i+1)
		subject := pick(r.dice, r.subjects...)
		r.note("%s (%s)", name, subject.name)
		actions[name].do(r, subject)
		r.pass(20 * time.Millisecond)
	}
	r.recover()
	r.conclude()
	for effect, n := range r.Stats().Injected {
		r.faults[string(effect)] += n
	}
	return r.tally
}

func (r *round) config() string {
	config := fmt.Sprintf("batch_rows: %d\nrecheck_all_below: %d\ndefaults: {recheck_every: %s}\ntables:\n", r.batchRows, recheckAllBelow, recheckEvery)
	for _, t := range r.subjects {
		config += fmt.Sprintf("  %s: {%s}\n", t.name, t.settings)
	}
	return config
}

// useSource points the writers and the pushers at r.Postgres.
func (r *round) useSource() {
	r.Source = r.Postgres.URL(r.Database, r.Database)
	r.configure()
	r.Session = r.connect()
}

// configure replaces the config in one step, since a pusher may be starting.
func (r *round) configure() {
	draft := r.ConfigFile() + ".new"
	r.must(os.WriteFile(draft, fmt.Appendf(nil, "source: %q\nbucket: %s\n%s", r.Source, r.Env.Bucket, r.config()), 0o600))
	r.must(os.Rename(draft, r.ConfigFile()))
}

func (r *round) note(format string, args ...any) {
	r.diary = append(r.diary, fmt.Sprintf("%s %3d ", time.Now().UTC().Format("15:04:05.000"), r.step)+fmt.Sprintf(format, args...))
}

func (r *round) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// unsettle starts the random faults.
func (r *round) unsettle() {
	if r.rate > 0 {
		r.InjectRandom(r.seed<<32+uint64(r.step), r.rate)
	}
}

// unblock lets held events and hanging requests go on. Random faults continue.
func (r *round) unblock() {
	r.Heal()
	r.unsettle()
	r.Release()
}

// pass lets time go by under the oracle's eye.
func (r *round) pass(d time.Duration) { r.await(d, func() bool { return false }) }

// await is pass with an early end. Under faults nothing is sure to happen, so it only reports whether done came true.
func (r *round) await(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		r.reap()
		if time.Since(r.watched) > 100*time.Millisecond {
			r.watch()
			r.watched = time.Now()
		}
		if done() {
			return true
		}
	}
	return false
}

func (r *round) settled() bool {
	ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Millisecond)
	defer cancel()
	return r.Control.Settle(ctx) == nil
}
