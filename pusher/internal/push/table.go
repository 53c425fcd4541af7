package push

import (
	"context"
	"errors"
	"time"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// table is one entry within one run.
type table struct {
	pusher    *Pusher
	committer committer
	entry     selection.Entry
	// logOf is set on a changelog, to the table whose changes it holds.
	logOf *table

	visit visit
	// identity is the database being read. It is nil if that could not be reached.
	identity *state.Identity
	// foreign says that the target belongs to another database, so nothing may be written there.
	foreign bool
	state   state.State
	backlog state.Backlog
	// keyProof saves each batch of a load from proving the key anew.
	keyProof source.KeyProof

	work work
	// more says that another batch should follow at once.
	more   bool
	result Result
}

// visit is a table's batches from a start until it is up to date. A long run makes several.
type visit struct {
	asked Options
	// lastRun is when the run before this visit ended well.
	started, lastRun time.Time
	// first is true until a batch is committed, or the table is found unchanged.
	first bool
	// held are the windows that the planner has held back.
	held []batch.Span
	// sketching says that the visit's earlier batches were free to have sketches.
	sketching bool
}

func newVisit(asked Options) visit {
	return visit{asked: asked, started: time.Now().UTC(), first: true}
}

// stage is how far a table has come in an attempt.
//
// The usual way is toRead, toCommit (by finalize), done (by commit). A table that rests is done at once, and any stage can
// fail. A captured table goes from done to toRead again when a copy follows its changes: see cdcTable.goOnToCopy.
type stage int

const (
	toRead stage = iota
	toCommit
	done
	failed
	// postponed is a captured table that is locked, and gets another turn.
	postponed
)

// work is what one attempt knows of a table. Each step fills in what the next one needs.
type work struct {
	stage stage
	// err is why the table has failed.
	err error

	source      source.Table
	description source.Description
	intent      intent
	// parts are those of the batch being read, if it has begun.
	parts   *part.Set
	reading reading
	// manifest is nil if the reading has found nothing to ship.
	manifest *batch.Manifest
}

func (w *work) fail(err error) {
	w.stage = failed
	w.err = err
}

func newTable(p *Pusher, e selection.Entry, options Options) *table {
	return &table{
		pusher:    p,
		committer: committerFor(p, options),
		entry:     e,
		visit:     newVisit(options),
		result:    Result{Table: e.Name, Target: e.Target, Outcome: Unchanged},
	}
}

// withChangelog returns the table and, if it has one, its changelog.
func (t *table) withChangelog() []*table {
	if !t.entry.Changelog {
		return []*table{t}
	}
	e := t.entry
	e.Name += " (changelog)"
	e.Target += schema.ChangelogSuffix
	log := newTable(t.pusher, e, t.visit.asked)
	log.logOf = t
	return []*table{t, log}
}

// restart begins another visit, if the last one was long enough ago.
func (t *table) restart() bool {
	asked := t.visit.asked
	if time.Since(t.visit.started) < revisitAfter || asked.DryRun || asked.hasRange() {
		return false
	}
	if !t.visit.first {
		// What was asked has been done. Until then it stands, or a failed --full would end as a routine push that went well.
		asked = Options{Wait: asked.Wait, Follow: asked.Follow}
	}
	t.visit = newVisit(asked)
	t.result.Err = nil
	return true
}

// load begins an attempt: it reads the table's state from the bucket.
func (t *table) load(ctx context.Context) {
	t.work = work{}
	t.more = false
	rest, err := t.loadState(ctx)
	switch {
	case err != nil:
		t.work.fail(err)
	case rest != "":
		t.work.stage = done
		if t.result.Batches == 0 {
			t.result.Outcome = rest
		}
	case errors.Is(t.entry.Err, selection.ErrVanished):
		t.retire()
	case t.entry.Err != nil:
		t.work.fail(t.entry.Err)
	}
}

// loadState also returns why the table is left alone in this run, if it is.
func (t *table) loadState(ctx context.Context) (rest Outcome, err error) {
	p := t.pusher
	if t.entry.Target == "" {
		return "", t.entry.Err
	}
	loaded, err := state.Load(ctx, p.Bucket, t.entry.Target)
	if err != nil {
		return "", err
	}
	now, err := p.moment.since(ctx, t.visit.started)
	if err != nil {
		t.state = loaded
		return "", err
	}
	t.identify(now)
	refusal := t.checkOwner(loaded)
	t.foreign = refusal != nil
	if t.foreign {
		return t.leaveForeign(loaded, refusal)
	}

	t.state = loaded
	t.state.Heartbeat.Verified = batch.Judge(loaded.Heartbeat, loaded.Progress, t.visit.started).Through
	if t.visit.first {
		t.visit.lastRun = loaded.Heartbeat.StampedAt
	}
	t.backlog, err = p.backlogs.Read(ctx, p.Bucket, loaded)
	if err != nil {
		return "", err
	}
	t.state.Heartbeat.Backlog = t.backlog.Note
	t.work.description.Moment = now
	return t.situation().reasonToRest(), nil
}

// situation gathers what is known of the table so far, for a decision.
func (t *table) situation() situation {
	return situation{
		config:     t.pusher.Config,
		entry:      t.entry,
		visit:      t.visit,
		state:      t.state,
		backlog:    t.backlog,
		table:      t.work.description,
		continuity: t.state.Continuity(t.work.description.Moment),
		takesOver:  t.state.CheckOwner(*t.identity, t.entry.Name) != nil,
	}
}
