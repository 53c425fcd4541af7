package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

// Outcome is what an audit has found of a table, in a word or two.
type Outcome string

// The outcomes. Under Unpushed and Unjudged no damage was found, but not every row could be compared.
const (
	Equal    Outcome = "equal"
	Unpushed Outcome = "not pushed yet"
	Unjudged Outcome = "not judged"
	Differs  Outcome = "differs"
	Repaired Outcome = "repaired"
	Failed   Outcome = "failed"
)

// mostKeys is how many keys a result names for each kind of damage.
const mostKeys = 10

// Result is what an audit has found of a table. After a repair its damage is still that which was found first.
type Result struct {
	Table   string  `json:"table"`
	Target  string  `json:"target"`
	Outcome Outcome `json:"outcome"`
	// OK says that the table does not make the audit fail.
	OK bool `json:"ok"`
	// Rows counts BigQuery's unmarked rows in the audited windows.
	Rows int64 `json:"rows"`
	batch.Damage
	// Unpushed counts the changes that BigQuery is not due to have yet.
	Unpushed int64 `json:"unpushed"`
	// Windows are those that differ.
	Windows []Window `json:"windows"`
	Notes   []string `json:"notes"`
	// Horizon is set if --before holds. Every row written by an earlier transaction was seen.
	Horizon     uint64 `json:"horizon,omitempty,string"`
	BytesBilled int64  `json:"bytes_billed"`
	Error       string `json:"error,omitempty"`
	Err         error  `json:"-"`

	// lostMarks says that marked rows are gone, which the source cannot give back.
	lostMarks bool
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r Result) failed(err error) Result {
	r.Outcome = Failed
	r.OK = false
	r.Horizon = 0
	r.Err = err
	r.Error = err.Error()
	return r
}

// result sums up a pass that has ended with err.
func (p *pass) result(err error) Result {
	r := Result{Table: p.entry.Name, Target: p.entry.Target, Windows: []Window{}, Notes: []string{}, BytesBilled: p.billed}
	var early, changed int64
	slices.SortStableFunc(p.done, func(a, b Window) int { return cmp.Compare(a.span.From, b.span.From) })
	for _, w := range p.done {
		r.Rows += w.rows
		r.Unpushed += w.unpushed
		early += w.early
		if w.changed {
			changed++
		}
		if w.Count() > 0 {
			r.add(w)
		}
	}
	r.describeDamage()
	if err != nil {
		return r.failed(err)
	}
	intact := p.checkTotals(&r) && p.broken == "" && r.Count() == 0
	for _, text := range []string{p.broken, p.unjudged} {
		if text != "" {
			r.note("%s", text)
		}
	}
	if p.options.Quick && changed > 0 {
		r.note("windows with changes that are not pushed yet: %d", changed)
	}
	if p.options.Quick && p.entry.Mode != config.Incremental && p.totals != nil {
		r.note("--quick holds BigQuery to the last push, and does not see what has changed in the source since")
	}
	if p.blocked != nil {
		r.note("%v", state.BlockedError{Failure: *p.blocked})
	}
	if p.pushError != "" {
		r.note("the last push failed: %s", p.pushError)
	}
	switch {
	case !intact:
		r.Outcome = Differs
	case p.unjudged != "":
		r.Outcome = Unjudged
	case r.Unpushed+changed > 0:
		r.Outcome = Unpushed
	default:
		r.Outcome = Equal
	}
	r.OK = intact
	if p.options.Before != "" {
		p.checkBefore(&r, early)
	}
	return r
}

// whyNotLanded says why a table has no batch in BigQuery, and what to do.
func whyNotLanded(s state.State, paused bool) string {
	failure := s.Progress.Blocked()
	switch {
	case failure != nil:
		return state.BlockedError{Failure: *failure}.Error()
	case paused:
		return "it is paused: remove `paused`, then run `waybill push --wait`"
	case s.Heartbeat.Error != "":
		return "its last push failed: " + s.Heartbeat.Error
	case s.Last > 0:
		return "its first batch is not loaded yet: see `waybill status`"
	default:
		return "it has not been pushed: run `waybill push --wait`"
	}
}

func (r *Result) add(w Window) {
	r.Windows = append(r.Windows, w)
	for i, finding := range w.Findings() {
		sum := r.Findings()[i]
		sum.Rows += finding.Rows
		sum.Keys = append(sum.Keys, finding.Keys[:min(len(finding.Keys), mostKeys-len(sum.Keys))]...)
	}
}

func (r *Result) describeDamage() {
	const mostRanges = 3
	for i, finding := range r.Findings() {
		var ranges []string
		for _, w := range r.Windows {
			if w.Findings()[i].Rows > 0 {
				ranges = append(ranges, w.Range)
			}
		}
		if len(ranges) > mostRanges {
			ranges = append(ranges[:mostRanges], fmt.Sprintf("%d more", len(ranges)-mostRanges))
		}
		keys := ""
		if len(finding.Keys) > 0 {
			keys = ", such as " + strings.Join(finding.Keys, "; ")
		}
		if finding.Rows > 0 {
			r.note("%d %s (windows: %s)%s", finding.Rows, batch.DamageKinds[i], strings.Join(ranges, ", "), keys)
		}
	}
}

// afterRepair joins the result that led to a repair with that of the audit after it.
func (r Result) afterRepair(again Result) Result {
	r.BytesBilled += again.BytesBilled
	for _, text := range again.Notes {
		r.note("after the repair: %s", text)
	}
	switch {
	case again.Err != nil:
		return r.failed(again.Err)
	case again.Outcome != Differs && !r.lostMarks:
		r.Outcome = Repaired
		r.OK = again.OK
		r.Horizon = again.Horizon
	}
	return r
}
