package push

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// job is one table within one run.
type job struct {
	*Pusher
	entry selection.Entry
	// asked is the run's options until the job is restarted.
	asked Options
	// lastRun is when the run before the one that has started ended well.
	started, lastRun time.Time
	// triedAt is the start of the last round in which a captured table took part.
	triedAt time.Time
	// first is true until a turn has ended well.
	first, more bool
	held        []batch.Span
	// sketching says that the run's earlier batches were free to have sketches.
	sketching bool
	keyCheck  scan.KeyCheck
	// logOf is set on the job of a changelog, to that of its table.
	logOf *job
	// source is the database being read. It is nil if that could not be reached.
	source *state.Identity
	// foreign says that the target belongs to another database, so nothing may be written there.
	foreign bool

	state   state.State
	backlog state.Backlog
	result  Result
}

func newJob(p *Pusher, e selection.Entry) *job {
	return &job{
		Pusher: p, entry: e, asked: p.Options, started: time.Now().UTC(), first: true,
		result: Result{Table: e.Name, Target: e.Target, Outcome: Unchanged},
	}
}

func (j *job) restart() bool {
	if time.Since(j.started) < revisitAfter || j.DryRun || j.From != "" || j.To != "" {
		return false
	}
	j.asked, j.started, j.first, j.held, j.sketching = Options{Wait: j.Wait}, time.Now().UTC(), true, nil, false
	return true
}

// ErrStopped is the error of a table that a signal kept from finishing.
var ErrStopped = errors.New("stopped before it was done: the next push goes on from the last batch")

func (j *job) turn(ctx context.Context) bool {
	j.more = false
	if j.entry.Target == "" {
		j.fail(ctx, j.entry.Err)
		return false
	}
	j.end(ctx, j.persist(ctx, j.entry.Name, j.attempt))
	return j.more
}

// end records how a turn went in the table's heartbeat, and reports whether that is stored.
func (j *job) end(ctx context.Context, err error) bool {
	if ctx.Err() != nil {
		j.more, j.result.Err = false, ErrStopped
		return false
	}
	// Without the old heartbeat, a new one would forget what that recorded.
	stored := !j.DryRun && j.state.Target != "" && !errors.Is(err, ErrUsage) && j.ownsTarget()
	if stored {
		saveErr := state.SaveHeartbeat(ctx, j.Bucket, j.entry.Target, j.heartbeat(j.state.Heartbeat, err))
		if saveErr != nil && ctx.Err() != nil {
			saveErr = ErrStopped
		}
		err, stored = errors.Join(err, saveErr), saveErr == nil
	}
	if j.result.Err = nil; err != nil {
		j.fail(ctx, err)
	}
	// Another database's target has no position to store, and must not hold the slot back.
	return stored || (j.sharesForeignTarget() && !j.DryRun)
}

func (j *job) fail(ctx context.Context, err error) {
	j.more, j.result.Err = false, err
	j.Log.ErrorContext(ctx, "table failed", "table", j.entry.Name, "cause", err.Error())
}

// persist tries again after a lost race or an interrupted read.
func (p *Pusher) persist(ctx context.Context, name string, attempt func(context.Context) error) error {
	const tries = 5
	for try := 1; ; try++ {
		err := attempt(ctx)
		raced := errors.Is(err, store.ErrChanged)
		if try == tries && raced {
			return fmt.Errorf("another pusher keeps shipping this table: give each host its own tables: %w", err)
		}
		if try == tries || (!raced && !errors.Is(err, pg.ErrInterrupted)) {
			return err
		}
		p.Log.WarnContext(ctx, "starting the batch again", "table", name, "cause", err.Error())
		if !raced {
			if err := gax.Sleep(ctx, time.Duration(try)*time.Second); err != nil {
				return err
			}
		}
	}
}

// load reads the table's state, and reports whether the table rests in this run.
func (j *job) load(ctx context.Context) (rests bool, err error) {
	loaded, err := state.Load(ctx, j.Bucket, j.entry.Target)
	if err != nil {
		return false, err
	}
	now, err := j.moment.since(ctx, j.started)
	if err != nil {
		j.state = loaded
		return false, err
	}
	j.identify(now)
	err = j.checkOwner(loaded)
	j.foreign = err != nil
	if j.foreign {
		return j.leaveForeign(loaded, err)
	}
	j.state = loaded
	if j.first {
		j.lastRun = loaded.Heartbeat.StampedAt
	}
	j.state.Heartbeat.Verified = batch.Judge(loaded.Heartbeat, loaded.Progress, j.started).Through
	if j.backlog, err = j.backlogs.Read(ctx, j.Bucket, loaded); err != nil {
		return false, err
	}
	j.state.Heartbeat.Backlog = j.backlog.Note
	outcome := j.reasonToRest()
	if outcome == NotDue {
		// The signs of a restore fade, so the table cannot wait for its turn.
		if j.forked(now) {
			return false, nil
		}
	}
	if outcome != "" && j.result.Batches == 0 {
		j.result.Outcome = outcome
	}
	return outcome != "", nil
}

func (j *job) attempt(ctx context.Context) error {
	rests, err := j.load(ctx)
	if rests || err != nil {
		return err
	}
	var t taken
	switch {
	case errors.Is(j.entry.Err, selection.ErrVanished):
		t, err = j.retire()
	case j.entry.Err != nil:
		err = j.entry.Err
	default:
		t, err = j.take(ctx)
	}
	if err != nil {
		return err
	}
	return j.settle(ctx, t)
}

// settle commits what was taken, if it is a batch, and notes it for the heartbeat.
func (j *job) settle(ctx context.Context, t taken) error {
	owner := j.state.SourceAfter(*j.source)
	if t.manifest != nil && !j.DryRun {
		t.manifest.Source = owner
		if err := j.commit(ctx, t); err != nil {
			return err
		}
	}
	j.first, j.more, j.held = false, t.more && !j.DryRun, t.held
	j.state.Heartbeat = t.noteIn(j.state.Heartbeat)
	j.state.Heartbeat.Source = owner
	return nil
}

// deferral is how long this run's batches may wait for their merge.
func (j *job) deferral() batch.Seconds {
	if j.Wait > 0 {
		return 0
	}
	return batch.InSeconds(j.entry.MergeEvery)
}

// hastens reports whether the newest batch would wait for longer than that. Only another batch can cut its wait short.
func (j *job) hastens() bool {
	s := j.state
	return s.Previous != nil && s.Last > s.Progress.Applied && j.deferral() < s.Previous.MergeEvery
}

// reasonToRest returns why the table is left alone in this run, if it is.
func (j *job) reasonToRest() Outcome {
	beat, every := j.state.Heartbeat, j.entry.Every
	// The timer's starts drift, so a table that is all but due does not wait a whole round more.
	early := min(every/10, 5*time.Minute)
	sinceLast := j.started.Sub(beat.StampedAt)
	routine := !j.asked.Now && !j.hastens() && j.first && beat.Error == "" && beat.PendingWindows == 0 && j.backlog.Failure == nil && j.entry.Err == nil
	switch {
	case j.entry.Paused:
		return Paused
	case beat.Retired && errors.Is(j.entry.Err, selection.ErrVanished) && j.backlog.Failure == nil:
		return Retired
	case routine && sinceLast >= 0 && sinceLast < every-early:
		return NotDue
	default:
		return ""
	}
}

func (j *job) heartbeat(beat batch.Heartbeat, failure error) batch.Heartbeat {
	e := j.entry
	beat.Name, beat.At, beat.Paused, beat.Error = e.Name, time.Now().UTC(), e.Paused, ""
	if j.source != nil {
		beat.Source = j.state.SourceAfter(*j.source)
	}
	if e.Mode != config.CDC {
		beat.RetainedWAL = 0
	}
	if e.Query == "" {
		beat.Schema, beat.Relation = e.Schema, e.Relation
	}
	if j.state.Previous != nil && len(beat.Exclusions) == 0 {
		beat.ExcludedColumns = selection.ExcludedColumns(j.state.Previous.Origin)
	}
	if beat.Since.IsZero() {
		beat.Since = j.started
	}
	if beat.Batch != j.state.Last {
		beat.Batch, beat.Checked, beat.Through, beat.Offset = j.state.Last, nil, time.Time{}, nil
	}
	// The promise allows for a run every 15 minutes and a recheck every hour.
	slack := max(0, e.Every-15*time.Minute) + e.MergeEvery
	if e.Mode == config.Incremental {
		slack += max(0, e.RecheckEvery-time.Hour)
	}
	beat.Slack = batch.InSeconds(slack)
	if beat.Stuck = errors.Is(failure, errStuck); failure != nil {
		beat.Error = failure.Error()
	}
	return beat
}

// conclude waits for the table's last receipt, if that was asked for, and returns its result.
func (j *job) conclude(ctx context.Context) Result {
	r, s := &j.result, j.state
	// A later turn may have loaded a state in which this run's batches are already applied.
	awaits := r.Outcome == Shipped || s.Last > s.Progress.Applied
	switch {
	case r.Err != nil || j.DryRun || r.Outcome == Paused:
	case j.backlog.Failure != nil:
		r.Err = state.BlockedError{Failure: *j.backlog.Failure}
	case j.Wait > 0 && awaits:
		r.Err = state.Await(ctx, j.Bucket, batch.Ref{Target: s.Target, Batch: s.Last}, j.backlog.Answered)
		if r.Err != nil && ctx.Err() != nil {
			r.Err = context.Cause(ctx)
		}
		r.Outcome = Verified
	}
	if r.Err != nil {
		r.Outcome, r.Error = Failed, r.Err.Error()
	}
	return *r
}
