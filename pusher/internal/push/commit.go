package push

import (
	"context"
	"time"

	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// committer is all that a run does beyond looking. A dry run has one that only estimates.
type committer interface {
	// partsBucket is where parts go. It is nil if they are only counted.
	partsBucket() *store.Bucket
	// export reads a plan's rows into the table's parts.
	export(ctx context.Context, t *table, p plan.Plan) (source.Totals, error)
	// exportWhole reads all rows into them. Probed, if set, is what an earlier reading has found.
	exportWhole(ctx context.Context, t *table, probed *source.Totals) (source.Totals, error)
	// prepare is the last look at a batch before its snapshot ends.
	prepare(ctx context.Context, t *table, m batch.Manifest, r reading) error
	// commit makes the batch the table's newest.
	commit(ctx context.Context, t *table, m *batch.Manifest) error
	saveHeartbeat(ctx context.Context, target string, beat batch.Heartbeat) error
	// openStream returns the stream of the `cdc` tables.
	openStream(ctx context.Context) (source.Stream, error)
	// await returns what has become of the table's last batch, as far as the run is to know.
	await(ctx context.Context, t *table) error
}

func committerFor(p *Pusher, options Options) committer {
	if options.DryRun {
		return dryRun{p}
	}
	return shipper{p}
}

// commit stores the table's manifest, if it has one that is ready, and notes the reading for the heartbeat.
func (t *table) commit(ctx context.Context) {
	w := &t.work
	if w.stage != toCommit {
		return
	}
	owner := t.state.SourceAfter(*t.identity)
	if w.manifest != nil {
		if err := t.committer.commit(ctx, t, w.manifest); err != nil {
			w.fail(err)
			return
		}
	}
	w.stage = done
	w.parts = nil
	t.more = w.reading.more
	t.visit.first = false
	t.visit.held = w.reading.held
	t.visit.sketching = w.intent.request.MaySketch
	t.noteReading(owner)
}

// discard deletes the parts of a batch that will not be committed. The sweeper clears any that stay.
func (t *table) discard(ctx context.Context) {
	parts := t.work.parts
	if parts == nil {
		return
	}
	t.work.parts = nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := parts.Discard(ctx); err != nil {
		t.pusher.Log.WarnContext(ctx, "unused parts are left for the sweeper", "table", t.entry.Name, "cause", err.Error())
	}
}
