package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// pass goes once over a table's windows. Pushes may cut and join them meanwhile.
type pass struct {
	auditor *Auditor
	options Options
	entry   selection.Entry
	now     func() (source.Moment, error)
	// only, if set, limits the pass. Like done, it holds only for the layout that it was found under.
	only   []batch.Span
	layout string

	// table is the shape that the last chunk was compared under, and before the position of Options.Before in it.
	table  schema.Table
	before *int64
	done   []Window
	totals *batch.Totals
	// broken says what was dropped from the final table; unjudged, why some values were not compared.
	broken, unjudged string
	blocked          *batch.Failure
	// pushError is why the table's last push failed, if it did.
	pushError string
	// filtered says that `where:` leaves out rows below Options.Before.
	filtered bool
	// horizon is the oldest of the snapshots' horizons.
	horizon uint64
	billed  int64
}

func (p *pass) run(ctx context.Context) error {
	if p.entry.Err != nil {
		return p.checkRetired(ctx)
	}
	if err := p.checkOwner(ctx); err != nil {
		return err
	}
	p.clearStrays(ctx)
	for {
		more, err := p.nextWithRetries(ctx)
		if err != nil || !more {
			return err
		}
	}
}

// checkRetired returns why the entry cannot be read, unless a person has accepted that the table is gone.
func (p *pass) checkRetired(ctx context.Context) error {
	if !errors.Is(p.entry.Err, selection.ErrVanished) || p.options.Before != "" {
		return p.entry.Err
	}
	standing, err := p.auditor.Bucket.Standing(ctx, p.entry.Target)
	if err != nil || !standing.Heartbeat.Retired {
		return errors.Join(p.entry.Err, err)
	}
	p.unjudged = "the table is retired, so there is nothing to compare"
	return nil
}

// checkOwner keeps the audit out of another database's target.
func (p *pass) checkOwner(ctx context.Context) error {
	now, err := p.now()
	if err != nil {
		return err
	}
	s, err := state.Load(ctx, p.auditor.Bucket, p.entry.Target)
	if err != nil {
		return err
	}
	return s.CheckOwner(state.SourceOf(p.auditor.Engine, now), p.entry.Name)
}

// next compares one chunk, and reports whether there may be another.
func (p *pass) next(ctx context.Context) (bool, error) {
	base, err := p.readBaseline(ctx)
	if err != nil {
		return false, err
	}
	p.blocked = base.state.Progress.Blocked()
	p.pushError = base.state.Heartbeat.Error
	if base.Batch == 0 {
		return false, fmt.Errorf("the table has never landed in BigQuery: %s", whyNotLanded(base.state, p.entry.Paused))
	}
	if p.layout != base.Origin.Layout {
		p.only = nil
		p.done = nil
		p.layout = base.Origin.Layout
	}
	p.table = base.Table
	if p.options.Before != "" {
		position, err := config.ParseBound(base.Table, "--before", p.options.Before)
		if err != nil {
			return false, err
		}
		p.before = &position
	}
	windows := p.choose(base.Windows)
	if len(windows) == 0 {
		return false, nil
	}
	c := p.newChunk(base, windows)
	defer p.discard(ctx, c)
	if base.captured() && !p.options.Quick {
		if err := p.hold(ctx, c); err != nil {
			return false, err
		}
	}
	if err := p.read(ctx, c); err != nil {
		return false, err
	}
	err = p.compare(ctx, c)
	return p.broken == "", err
}

// choose returns the next windows to compare: about as many rows as a batch has.
func (p *pass) choose(windows batch.Windows) batch.Windows {
	var covered []batch.Span
	for _, w := range p.done {
		covered = append(covered, w.span)
	}
	covered = batch.Union(covered)
	var (
		chosen batch.Windows
		rows   int64
	)
	for _, w := range windows {
		isDone := slices.ContainsFunc(covered, func(s batch.Span) bool { return s.Null == w.Null && s.From <= w.From && w.To <= s.To })
		if isDone || !p.wants(w) {
			continue
		}
		if len(chosen) == batch.MaxAuditWindows || (rows >= p.auditor.Config.BatchRows && !p.options.Quick) {
			break
		}
		chosen = append(chosen, w)
		rows += w.Rows
	}
	return chosen
}

// wants reports whether a window lies within the limits of the pass.
func (p *pass) wants(w batch.Window) bool {
	if p.only != nil && !w.OverlapsAny(p.only) {
		return false
	}
	return p.before == nil || w.Overlaps(batch.Span{From: batch.Lowest, To: *p.before})
}

// compare has the function compare a chunk, and keeps the verdicts on the windows that no later batch has touched.
func (p *pass) compare(ctx context.Context, c *chunk) error {
	answer, err := p.ask(ctx, c.request)
	if err != nil {
		return err
	}
	overtaken, err := p.overtaken(ctx, c.base)
	compared := answer.Error == "" && answer.Broken == ""
	switch {
	case err != nil:
		return err
	case !compared && len(overtaken) > 0:
		return errNotYet
	case answer.Error != "":
		return refusal(answer)
	}
	if c.request.Totals {
		p.totals = answer.Totals
	}
	p.broken = answer.Broken
	if p.broken != "" {
		return nil
	}
	verdicts, err := c.judge(answer)
	if err == nil && c.base.captured() {
		err = p.findExtras(ctx, c, answer, verdicts)
	}
	if err != nil {
		return err
	}
	verdicts = slices.DeleteFunc(verdicts, func(w Window) bool { return w.span.OverlapsAny(overtaken) })
	if len(verdicts) == 0 {
		return errNotYet
	}
	for _, w := range verdicts {
		p.done = append(slices.DeleteFunc(p.done, func(old Window) bool { return old.span.Overlaps(w.span) }), w)
	}
	if c.unjudged != "" {
		p.unjudged = c.unjudged
	}
	if p.horizon == 0 || c.horizon < p.horizon {
		p.horizon = c.horizon
	}
	p.auditor.Log.InfoContext(ctx, "windows compared", "table", p.entry.Name, "batch", c.base.Batch, "windows", len(verdicts))
	return nil
}
