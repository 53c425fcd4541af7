package audit

import (
	"context"
	"slices"

	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

// hold has the function set a captured table's rows aside before the snapshot
// is taken. Its batches may land every few seconds, but what is held is
// certain to be no older than the baseline, and no newer than the snapshot.
func (p *pass) hold(ctx context.Context, c *chunk) error {
	request := c.request
	request.ID = newID()
	request.Hold = true
	answer, err := p.ask(ctx, request)
	switch {
	case err == nil && answer.Error != "":
		return refusal(answer)
	case err == nil && answer.Broken == "":
		c.request.Held = request.ID
	}
	return err
}

// findExtras tells a captured table's extra rows from deletes that were not
// pushed yet, for which it has no stamps. A push takes BigQuery past the
// snapshot, so a row that is stored both before and after was in the snapshot, or is extra.
func (p *pass) findExtras(ctx context.Context, c *chunk, first batch.Answer, verdicts []Window) error {
	request := c.request
	request.ID = newID()
	request.Held = ""
	request.IgnoreLater = true
	request.Totals = false
	request.Windows = slices.Clone(request.Windows)
	for i := range verdicts {
		request.Windows[i].Kept = true
		verdicts[i].doubtful = c.observations[i].sent && first.Windows[i].Gone > 0 && !c.insertsOnly
	}
	if !slices.ContainsFunc(verdicts, func(w Window) bool { return w.doubtful }) {
		return nil
	}
	caughtUp, err := p.catchUp(ctx)
	if err != nil || !caughtUp {
		c.unjudged = "its changes could not be pushed and loaded, so extra rows cannot be told from deletes that are not pushed yet"
		return err
	}
	second, err := p.ask(ctx, request)
	if err != nil {
		return err
	}
	overtaken, err := p.overtaken(ctx, c.base)
	switch {
	case err != nil:
		return err
	case len(overtaken) > 0 || second.Broken != "":
		return errNotYet
	case second.Error != "":
		return refusal(second)
	}
	for i, found := range second.Windows {
		w := &verdicts[i]
		if !w.doubtful {
			continue
		}
		before := w.Count()
		w.doubtful = false
		w.Extra = found.Extra
		if len(request.Table.Key) == 0 {
			w.Doubled = found.Doubled
		}
		w.unpushed -= w.Count() - before
	}
	return nil
}

// catchUp pushes the table, and reports whether BigQuery then has every change that was committed before.
func (p *pass) catchUp(ctx context.Context) (bool, error) {
	// Damage can be why a push fails, so the audit goes on. The push has logged its cause.
	outcome := p.auditor.Push(ctx, push.Options{Now: true, Wait: p.options.Timeout}, p.entry).Outcome
	if outcome == push.Failed || outcome == push.Paused {
		return false, nil
	}
	pushed, err := state.Load(ctx, p.auditor.Bucket, p.entry.Target)
	if err != nil {
		return false, err
	}
	loaded, err := p.readBaseline(ctx)
	return loaded.Batch >= pushed.Last && len(loaded.Windows.Pending()) == 0, err
}
