package audit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// chunk is the windows that one snapshot reads, and one request asks about.
type chunk struct {
	base baseline
	// windows are as the baseline stamps them. Both observations and the request's windows follow them.
	windows      batch.Windows
	observations []observation
	request      batch.Audit
	parts        *part.Set
	// unjudged says why no value, or not every column, is compared.
	unjudged    string
	insertsOnly bool
	horizon     uint64
}

// observation is what the snapshot has shown of a window.
type observation struct {
	// sent says that its rows are in the parts. Otherwise it is only counted.
	sent bool
	// changed says that a push would ship something of it.
	changed bool
	rows    int64
	// early counts the rows below --before in a window that is pending.
	early int64
}

func newID() string { return rand.Text()[:16] }

// newChunk starts with a request that only counts, which needs nothing from the source.
func (p *pass) newChunk(base baseline, windows batch.Windows) *chunk {
	c := &chunk{base: base, windows: windows, observations: make([]observation, len(windows)), insertsOnly: p.entry.InsertsOnly}
	c.parts = p.newParts(base)
	c.request = batch.Audit{
		Version:     batch.Version,
		ID:          newID(),
		Lineage:     base.Lineage,
		Target:      base.Target,
		Batch:       base.Batch,
		Table:       base.Table,
		Before:      p.before,
		Unversioned: base.captured(),
		Totals:      p.totals == nil,
	}
	for _, w := range windows {
		c.request.Windows = append(c.request.Windows, batch.AuditWindow{Span: w.Span})
	}
	return c
}

func (p *pass) newParts(base baseline) *part.Set {
	return &part.Set{
		Bucket:     p.auditor.Bucket,
		Ref:        batch.Ref{Target: base.Target, Batch: base.Batch},
		ManifestID: "audit" + newID(),
		Throttles:  p.auditor.Throttles,
	}
}

// read takes a snapshot, after the baseline was read, and stores the rows that can be compared.
func (p *pass) read(ctx context.Context, c *chunk) error {
	return p.auditor.Engine.WithSnapshot(ctx, p.entry, func(ctx context.Context, s source.Snapshot) error {
		// An earlier try may have met a lock.
		if err := c.parts.Discard(ctx); err != nil {
			return err
		}
		c.parts = p.newParts(c.base)
		opened, err := s.Open(ctx, p.entry, &c.base.Manifest)
		if err != nil {
			return err
		}
		// An audit uploads rows too.
		if err := p.auditor.CheckLeaks(ctx, p.entry, c.base.state, opened); err != nil {
			return err
		}
		continuity := opened.Describe().Moment.History.Since(c.base.Origin, nil)
		if continuity == source.OtherDatabase {
			return errors.New("this is a different database than the last batch came from: see which one `source:` names")
		}
		if continuity == source.Lagging {
			return fmt.Errorf("the standby is behind the last batch (%w)", errTransient)
		}
		table, comparability := opened.Auditable(c.base.Manifest)
		if continuity == source.Forked || !p.canCompare(c.base, table, comparability) {
			c.unjudged = "a change to the table or its settings is not pushed yet, so its rows were only counted"
			return nil
		}
		c.horizon = table.Horizon()
		if p.entry.Mode == config.Snapshot {
			return p.readSnapshot(ctx, c, table)
		}
		if comparability == source.SomeColumnsComparable {
			c.unjudged = "a change to its columns is not pushed yet, so only the others were compared"
		}
		return p.readWindows(ctx, c, table)
	})
}

// canCompare reports whether enough of the table reads as it did for the baseline.
func (p *pass) canCompare(base baseline, table source.Auditable, comparability source.Comparability) bool {
	switch {
	case comparability == source.NothingComparable:
		return false
	case p.entry.Mode == config.Snapshot:
		return comparability == source.AllComparable
	default:
		return !base.captured() || table.Describe().Shape.SameRecords(base.Table)
	}
}

// readSnapshot can compare values only if the relation reads exactly as it did: its rows have no versions.
func (p *pass) readSnapshot(ctx context.Context, c *chunk, table source.Auditable) error {
	if p.options.Quick {
		return nil
	}
	totals, err := table.ReadAll(ctx, c.parts)
	if err != nil {
		return err
	}
	if err := table.CheckUnaltered(ctx); err != nil {
		return err
	}
	if totals.Checksum != c.base.Origin.Checksum || totals.Rows != c.base.SourceRows {
		c.unjudged = "the snapshot has changed since it was pushed, so its rows were only counted: push it, then audit again"
		return nil
	}
	c.observations[0] = observation{sent: true, rows: totals.Rows}
	c.request.Windows[0].Kept = true
	c.request.Table = table.Describe().Shape
	c.request.Parts = c.parts.Stored()
	return nil
}

func (p *pass) readWindows(ctx context.Context, c *chunk, table source.Auditable) error {
	if p.options.Quick && c.base.captured() {
		return nil
	}
	deltas, err := table.Diff(ctx, c.windows)
	if err != nil {
		return err
	}
	steady := table.Describe().SteadyValues
	var sent batch.Windows
	for i, w := range c.windows {
		now := deltas[w.Span]
		if w.Pending == "" && now.Stamp != w.Stamp && !steady {
			// Any of its rows may have changed under its old version.
			w.Pending = batch.PendingValues
			c.windows[i] = w
			c.unjudged = "a change to values that depend on other tables may not be pushed yet, so some rows were only counted"
		}
		seen := observation{
			sent:    !p.options.Quick && w.Pending == "",
			changed: w.Pending != "" || (now.Stamp != w.Stamp && !c.base.captured()),
			rows:    now.Rows,
		}
		c.observations[i] = seen
		if !seen.sent {
			continue
		}
		c.request.Windows[i] = c.base.auditWindow(table, w, now)
		if seen.rows > 0 {
			sent = append(sent, w)
		}
	}
	if p.before != nil {
		if err := p.countEarly(ctx, c, table); err != nil {
			return err
		}
	}
	if err := table.ReadVersioned(ctx, sent, c.parts); err != nil {
		return err
	}
	c.request.Table = table.Describe().Shape
	c.request.Parts = c.parts.Stored()
	return table.CheckUnaltered(ctx)
}

// auditWindow says what the source can prove of a window's changes since the baseline.
func (b baseline) auditWindow(table source.Auditable, w batch.Window, now source.Delta) batch.AuditWindow {
	if b.captured() {
		newer := table.VersionsAfter(w, b.state.OffsetAfter(b.Manifest))
		return batch.AuditWindow{Span: w.Span, Since: newer.First, Recent: newer.Count}
	}
	newer := table.VersionsSince(w, now)
	return batch.AuditWindow{
		Span:   w.Span,
		Since:  newer.First,
		Recent: newer.Count,
		Kept:   !now.KeysLeft,
		Closed: now.Change == source.Updated && !w.CountStale,
	}
}

// countEarly counts the rows below --before that the comparison will not see.
func (p *pass) countEarly(ctx context.Context, c *chunk, table source.Auditable) error {
	clipped := slices.Clone(c.windows)
	for i := range clipped {
		clipped[i].To = min(clipped[i].To, *p.before)
	}
	deltas, err := table.Diff(ctx, clipped.Where(func(w batch.Window) bool { return w.Pending != "" }))
	if err != nil {
		return err
	}
	for i, w := range clipped {
		c.observations[i].early = deltas[w.Span].Rows
	}
	filtered, err := table.FiltersOut(ctx, clipped.Spans())
	p.filtered = p.filtered || filtered
	return err
}
