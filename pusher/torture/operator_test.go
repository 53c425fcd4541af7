package torture

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"waybill.invalid/pusher/torture/oracle"
	"waybill.invalid/shared/sandbox/rig"
)

const mostPushers = 3

// pusher is a run of waybill that has not been reaped.
type pusher struct {
	*rig.Process
	started time.Time
}

func (r *round) start(args ...string) *pusher {
	if len(r.pushers) >= mostPushers {
		// They may be waiting for a hanging request, or for an open transaction.
		r.unblock()
		r.await(2*time.Second, func() bool { return len(r.pushers) < mostPushers })
	}
	if len(r.pushers) >= mostPushers {
		r.kill(r.pushers[0], syscall.SIGKILL)
	}
	p := &pusher{started: time.Now()}
	p.Process = r.Start(append(args, "--json")...)
	r.pushers = append(r.pushers, p)
	r.note("  started %d: waybill %s", p.Cmd.Process.Pid, strings.Join(args, " "))
	return p
}

func (r *round) kill(p *pusher, signal syscall.Signal) {
	if p.Running() {
		r.faults["pusher killed"]++
		p.Stop(signal)
	}
	r.reap()
}

// reap takes what each pusher that has ended says of its tables.
func (r *round) reap() {
	r.pushers = slices.DeleteFunc(r.pushers, func(p *pusher) bool {
		if p.Running() {
			return false
		}
		result := p.Wait()
		r.note("  ended %d with %d\n%s", p.Cmd.Process.Pid, result.Code, result.Stderr)
		if result.Code > 1 {
			r.t.Fatalf("%s: %s", p.Cmd, result)
		}
		var outcomes []struct{ Target, Outcome, Error string }
		if p.Cmd.Args[1] != "push" || result.Code < 0 || result.Stdout == "" {
			return true
		}
		r.must(json.Unmarshal([]byte(result.Stdout), &outcomes))
		for _, o := range outcomes {
			if o.Target == "" && result.Code == 1 {
				continue // the push has failed before it came to any table
			}
			t := r.subject(o.Target)
			switch {
			case o.Error != "":
				r.advise(t, o.Error)
			case t.size < recheckAllBelow && o.Target == t.name:
				t.history.Ran(oracle.Period{From: p.started, To: time.Now()})
			}
		}
		return true
	})
}

// subject returns the table with this name, or whose changelog has it.
func (r *round) subject(name string) *table {
	i := slices.IndexFunc(r.subjects, func(t *table) bool { return t.name == strings.TrimSuffix(name, changelogSuffix) })
	if i < 0 {
		r.t.Fatalf("the programs speak of %q, which is not a table of the config", name)
	}
	return r.subjects[i]
}

var namedCommand = regexp.MustCompile("`waybill ((?:push|retry)[^`]*)`")

// advise queues the first command that a message about a table names.
func (r *round) advise(t *table, message string) {
	named := namedCommand.FindStringSubmatch(message)
	if named == nil {
		return
	}
	command := strings.Fields(named[1])
	if !strings.HasSuffix(named[1], t.name) {
		command = append(command, t.name)
	}
	if !slices.ContainsFunc(r.advice, func(queued []string) bool { return slices.Equal(queued, command) }) {
		r.advice = append(r.advice, command)
	}
}

// readAlerts takes the advice of the alerts logged since the last call, and counts them.
func (r *round) readAlerts() (alerts int) {
	log := r.FunctionLog()
	fresh := log[r.logRead : strings.LastIndexByte(log, '\n')+1]
	r.logRead += len(fresh)
	for line := range strings.Lines(fresh) {
		var entry struct {
			Time                         time.Time
			Severity, Event, Table, Next string
			Batch                        int64
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			r.t.Fatalf("the function printed something other than a log entry:\n%s", fresh)
		}
		r.diary = append(r.diary, strings.TrimSpace(line))
		// This alert is logged as a warning, since the table needs no help to go on.
		if entry.Event == "capture_gap" && r.subject(entry.Table).cursorChanged {
			r.subject(entry.Table).excused = entry.Time
			r.work["gaps after a new cursor"]++
		}
		if entry.Severity != "ERROR" || entry.Table == "" || entry.Table == "*" {
			continue
		}
		alerts++
		r.work["alerts"]++
		if entry.Table == "_waybill_status" {
			continue // the next sweep mends the view
		}
		t := r.subject(entry.Table)
		r.advise(t, entry.Next)
		if entry.Event == "rows_lost" && strings.Contains(entry.Next, "`bq cp ") {
			t.reportedAt = entry.Time
			r.work["alerts of removed rows"]++
		}
		if entry.Event == "rows_lost" && entry.Batch > t.lost {
			t.lost, t.excused = entry.Batch, entry.Time
			r.work["losses owned up to"]++
		}
	}
	return alerts
}

// changeCursor lays a table's windows out anew, while pushers with the old config may still run.
func (r *round) changeCursor(t *table) {
	t.cursorChanged = t.cursorChanged || strings.Contains(t.settings, "cursor")
	t.settings = strings.NewReplacer("cursor: day", "cursor: n", "cursor: n", "cursor: day").Replace(t.settings)
	r.configure()
}

func (r *round) push(*table) { r.start("push") }

func (r *round) race(t *table) {
	r.faults["pushers raced"]++
	r.insert(t)
	r.start("push", t.name)
	r.start("push", t.name)
}

// sweep does not wait. Under faults a sweep may fail, and the next one does the same work.
func (r *round) sweep(*table) {
	if r.sweeping.CompareAndSwap(false, true) {
		r.sweeps.Go(func() {
			defer r.sweeping.Store(false)
			ctx, cancel := context.WithTimeout(r.t.Context(), 5*time.Second)
			defer cancel()
			_ = r.Control.Sweep(ctx)
		})
	}
}

// obey runs the commands that alerts and errors have named.
func (r *round) obey(*table) {
	r.readAlerts()
	advice := r.advice
	r.advice = nil
	for _, command := range advice {
		r.work["commands run on advice"]++
		r.ship(command...)
	}
}

// ship runs a command, and gives it a while to end.
func (r *round) ship(args ...string) {
	p := r.start(args...)
	r.await(r.patience(), func() bool { return !p.Running() })
}

// catchUp gives a push the chance to reach BigQuery.
func (r *round) catchUp(*table) {
	r.unblock()
	r.ship("push")
	r.settle(nil)
}

// settle gives the pushers and the function a while to finish.
func (r *round) settle(*table) {
	r.await(r.patience(), r.idle)
	r.watch()
}

func (r *round) idle() bool { return len(r.pushers) == 0 && r.settled() }

// patience bounds a wait. Among random faults it is short, so that they overlap. A scenario without any relies on its order.
func (r *round) patience() time.Duration {
	if r.rate > 0 {
		return 2 * time.Second
	}
	return time.Minute
}

// recover ends the faults, and does what the timer, the scheduler and an operator
// would, until `push --wait`, the sweeper and `status` all say that all is well.
func (r *round) recover() {
	r.note("the faults end")
	r.rate = 0
	r.unblock()
	r.endAllTransactions()
	r.sweeps.Wait()
	const passes = 8
	var push, status rig.Result
	for range passes {
		r.drain()
		r.Sweep()
		r.obey(nil)
		r.drain()
		rechecked := time.Since(r.written) > recheckEvery
		p := r.start("push", "--wait", "--timeout", "1m")
		r.drain()
		r.readAlerts()
		r.Sweep()
		push, status = p.Wait(), r.Run("status")
		merged := !strings.Contains(status.Stdout, " waiting ")
		if well := r.readAlerts() == 0 && push.Code == 0 && status.Code == 0; well && merged && rechecked {
			return
		}
		r.pass(time.Until(r.written.Add(recheckEvery)))
	}
	r.verdict("not recovered after %d passes:\n%s\n%s", passes, push, status)
}

func (r *round) drain() {
	if !r.await(2*time.Minute, r.idle) {
		r.verdict("without any fault, a pusher or an event has been stuck for two minutes")
	}
}
