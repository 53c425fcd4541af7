package audit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/plan"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// chunk is the windows that one snapshot reads, and one request asks about.
type chunk struct {
	base baseline
	// windows are as the baseline stamps them. Both readings and the request's windows follow them.
	windows  batch.Windows
	readings []reading
	request  batch.Audit
	parts    *export.Parts
	// unjudged says why no value, or not every column, is compared.
	unjudged    string
	insertsOnly bool
	horizon     uint64
}

// reading is what the snapshot has shown of a window.
type reading struct {
	// sent says that its rows are in the parts. Otherwise it is only counted.
	sent bool
	// changed says that a push would ship something of it.
	changed bool
	rows    int64
	// early counts the rows below --before in a window that is owed.
	early int64
}

func newID() string { return rand.Text()[:16] }

// newChunk starts with a request that only counts, which needs nothing from the source.
func (p *pass) newChunk(base baseline, windows batch.Windows) *chunk {
	c := &chunk{base: base, windows: windows, readings: make([]reading, len(windows)), insertsOnly: p.entry.InsertsOnly}
	c.parts = p.newParts(base)
	c.request = batch.Audit{
		Version: batch.Version, ID: newID(), Lineage: base.Lineage, Target: base.Target, Batch: base.Batch, Table: base.Table,
		Before: p.before, Unversioned: c.base.captured(), Totals: p.totals == nil,
	}
	for _, w := range windows {
		c.request.Windows = append(c.request.Windows, batch.AuditWindow{Span: w.Span})
	}
	return c
}

func (p *pass) newParts(base baseline) *export.Parts {
	return &export.Parts{
		Bucket: p.Bucket, Ref: batch.Ref{Target: base.Target, Batch: base.Batch}, ManifestID: "audit" + newID(), Throttles: p.Throttles,
	}
}

// read takes a snapshot, after the baseline was read, and stores the rows that can be compared.
func (p *pass) read(ctx context.Context, c *chunk) error {
	return p.DB.WithSnapshot(ctx, projection.ToLock(p.entry), func(ctx context.Context, s *pg.Snapshot) error {
		// An earlier try may have met a lock.
		if err := c.parts.Discard(ctx); err != nil {
			return err
		}
		c.parts = p.newParts(c.base)
		was := c.base.Origin
		all, err := projection.Select(ctx, s, p.entry, &c.base.Manifest)
		if err != nil {
			return err
		}
		c.horizon = s.Xmin
		// An audit uploads rows too.
		if err := p.CheckLeaks(ctx, scan.New(all, s), c.base.state); err != nil {
			return err
		}
		sel := all.Comparable(c.base.Manifest)
		switch {
		case s.System != was.System || s.Database != was.Database:
			return errors.New("this is a different database than the last batch came from: see which one `source:` names")
		case s.Standby && s.Timeline <= was.Timeline && (s.LSN < was.LSN || s.Xmax < was.Xmax):
			return fmt.Errorf("the standby is behind the last batch (%w)", errPassing)
		case sel == nil || s.Xmax < was.Xmax || (sel != all && sel.Mode == config.Snapshot) ||
			(c.base.captured() && !sel.Shape.SameRecords(c.base.Table)):
			c.unjudged = "a change to the table or its settings is not pushed yet, so its rows were only counted"
			return nil
		case sel.Mode == config.Snapshot:
			return p.readSnapshot(ctx, c, scan.New(sel, s))
		case sel != all:
			c.unjudged = "a change to its columns is not pushed yet, so only the others were compared"
		}
		return p.readWindows(ctx, c, scan.New(sel, s))
	})
}

// readSnapshot can compare values only if the relation reads exactly as it did: its rows have no versions.
func (p *pass) readSnapshot(ctx context.Context, c *chunk, table *scan.Table) error {
	if p.Quick {
		return nil
	}
	totals, err := export.Run(ctx, table, table.Whole(), c.parts)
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
	c.readings[0], c.request.Windows[0].Kept = reading{sent: true, rows: totals.Rows}, true
	c.request.Table, c.request.Parts = table.Shape, c.parts.Stored()
	return nil
}

func (p *pass) readWindows(ctx context.Context, c *chunk, table *scan.Table) error {
	if p.Quick && c.base.captured() {
		return nil
	}
	stamps, err := table.Stamp(ctx, c.windows)
	if err != nil {
		return err
	}
	var sent batch.Windows
	for i, w := range c.windows {
		now := stamps[w.Span]
		if w.Pending == "" && now.Stamp != w.Stamp && !table.SteadyValues() {
			// Any of its rows may have changed under its old version.
			w.Pending = batch.PendingValues
			c.windows[i] = w
			c.unjudged = "a change to values that depend on other tables may not be pushed yet, so some rows were only counted"
		}
		r := reading{sent: !p.Quick && w.Pending == "", changed: w.Pending != "" || (now.Stamp != w.Stamp && !c.base.captured()), rows: now.Rows}
		switch c.readings[i] = r; {
		case !r.sent:
			continue
		case c.base.captured():
			c.request.Windows[i] = sincePosition(w, c.base.position(), table)
		default:
			c.request.Windows[i] = plan.Since(table, w, now)
		}
		if r.rows > 0 {
			sent = append(sent, w)
		}
	}
	if p.before != nil {
		if err := p.countEarly(ctx, c, table); err != nil {
			return err
		}
	}
	if _, err := export.Run(ctx, table, table.Versioned(sent), c.parts); err != nil {
		return err
	}
	c.request.Table, c.request.Parts = table.Shape, c.parts.Stored()
	return table.CheckUnaltered(ctx)
}

// countEarly counts the rows below --before that the comparison will not see.
func (p *pass) countEarly(ctx context.Context, c *chunk, table *scan.Table) error {
	clipped := slices.Clone(c.windows)
	for i := range clipped {
		clipped[i].To = min(clipped[i].To, *p.before)
	}
	stamps, err := table.Stamp(ctx, clipped.Where(func(w batch.Window) bool { return w.Pending != "" }))
	if err != nil {
		return err
	}
	for i, w := range clipped {
		c.readings[i].early = stamps[w.Span].Rows
	}
	filtered, err := table.FiltersOut(ctx, clipped.Spans())
	p.filtered = p.filtered || filtered
	return err
}
