package postgres

import (
	"context"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/shared/batch"
)

// captured is a table that follows the slot.
type captured struct {
	*table
	snapshot *streamSnapshot
	facts    cdc.Facts
}

func (c *captured) partitioned() bool { return c.Listed.Kind == catalog.Partitioned }

func (c *captured) ChangedSilently(since batch.Offset) bool {
	return c.facts.ChangedSilently(since, c.Listed.Kind)
}

func (c *captured) Reached(since *batch.Offset) batch.Offset {
	reached := c.snapshot.reached
	reached.Publication = c.facts.Publication
	reached.Heaps = c.facts.Heaps
	reached.Attributes = c.facts.Attributes
	reached.Partial = c.partitioned() && len(c.facts.Partial) > 0
	if since != nil && since.LSN > reached.LSN {
		reached.LSN = since.LSN
		reached.Committed = since.Committed
	}
	return reached
}

// subscribe has the slot's changes after an offset passed to a sink. Previous is the batch that they follow.
func (c *captured) subscribe(previous *batch.Manifest, since batch.Offset, sink cdc.Sink) *cdc.Feed {
	stream := cdc.NewFeed(c.Table, c.facts, previous.Origin, since, sink)
	c.snapshot.feeds = append(c.snapshot.feeds, stream)
	return stream
}

func (c *captured) Follow(ctx context.Context, since batch.Offset, repairing bool, parts *part.Set) source.Feed {
	writer := parts.NewWriter(ctx)
	rows := cdc.NewRows(c.Table, c.facts, c.previous.Windows, repairing, export.NewWriter(writer, c.Encoder()))
	return &rowFeed{
		table:  c,
		since:  since,
		writer: writer,
		rows:   rows,
		stream: c.subscribe(c.previous, since, rows),
	}
}

func (c *captured) PassOver(since batch.Offset) source.Feed {
	departures := cdc.NewDepartures(c.Shape)
	return &departureFeed{departures: departures, stream: c.subscribe(c.previous, since, departures)}
}

func (c *captured) Changelog(previous *batch.Manifest) (source.Changelog, error) {
	columns, err := cdc.ChangelogOf(c.Projection)
	if err != nil {
		return nil, err
	}
	return &changelogTable{of: c, columns: columns, previous: previous}, nil
}

// changelogTable is the changelog of a captured table.
type changelogTable struct {
	of       *captured
	columns  *projection.Projection
	previous *batch.Manifest
}

func (c *changelogTable) Describe() source.Description {
	return source.Description{
		Moment:          c.of.Snapshot.Moment,
		Shape:           c.columns.Shape,
		Origin:          c.columns.Origin,
		PartitionColumn: c.columns.PartitionColumn(),
	}
}

func (c *changelogTable) Follow(ctx context.Context, since *batch.Offset, gap bool, parts *part.Set) source.Feed {
	writer := parts.NewWriter(ctx)
	log := cdc.NewChangelog(c.columns, export.NewWriter(writer, c.columns.Encoder()))
	feed := &changelogFeed{snapshot: c.of.Snapshot, writer: writer, log: log, gap: gap}
	if since != nil {
		feed.stream = c.of.subscribe(c.previous, *since, log)
		// A rewrite changes no row, but a partition that comes or goes does.
		feed.gap = gap || (c.of.partitioned() && c.of.ChangedSilently(*since))
	}
	return feed
}
