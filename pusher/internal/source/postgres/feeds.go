package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// rowFeed writes the records that keep a final table equal to its source.
type rowFeed struct {
	table  *captured
	since  batch.Offset
	writer *part.Writer
	rows   *cdc.Rows
	stream *cdc.Feed
}

func (f *rowFeed) Diverged() bool { return f.stream.Diverged }

func (f *rowFeed) Abandon() { f.writer.Abandon() }

func (f *rowFeed) Finish(ctx context.Context) (source.Changes, error) {
	if err := cmp.Or(f.stream.Err, f.rows.Refusal()); err != nil {
		return source.Changes{}, stuck(err)
	}
	table := f.table
	records, extraScanSpans := f.rows.Result()
	unknownRow := f.rows.Defect == cdc.UnknownRow
	if records != nil || unknownRow {
		if err := table.CheckKey(ctx); err != nil {
			return source.Changes{}, err
		}
	}
	if err := table.Snapshot.KeepAlive(ctx, f.writer.Close); err != nil {
		return source.Changes{}, err
	}

	stale := f.rows.Stale()
	deletes := records != nil && records.Deletes
	// A partition can be filled before it is attached, in the transaction that makes it.
	grown := len(f.since.Heaps) != len(table.facts.Heaps)
	// A key that no index proves may have been on two rows.
	mayRepeat := len(table.Shape.Key) > 0 && !table.KeyProven && records != nil
	defect := max(f.stream.Defect, f.rows.Defect)
	changes := source.Changes{
		Records:        records,
		ExtraScanSpans: extraScanSpans,
		Rows:           f.writer.Totals().Rows,
		Unfit:          f.writer.Totals().Unfit,
		Stale:          stale,
		NeedsCopy:      defect != cdc.NoDefect,
		RowsLeft:       deletes || unknownRow || len(stale) > 0 || table.InsertsOnly,
		Gap:            defect == cdc.LostValue,
		NeedsCount:     grown || mayRepeat,
	}
	if len(table.facts.Partial) > 0 {
		changes.WhyStale = table.facts.OldRowsError(table.Projection)
	}
	return changes, nil
}

// departureFeed writes nothing. It only tells whether a fresh copy will lack a row that the changes held.
type departureFeed struct {
	departures *cdc.Departures
	stream     *cdc.Feed
}

func (f *departureFeed) Diverged() bool { return f.stream.Diverged }

func (*departureFeed) Abandon() {}

func (f *departureFeed) Finish(context.Context) (source.Changes, error) {
	return source.Changes{Gap: f.departures.Any || f.stream.Err != nil}, nil
}

// changelogFeed writes one record for each change.
type changelogFeed struct {
	snapshot *pg.Snapshot
	writer   *part.Writer
	log      *cdc.Changelog
	gap      bool
	// stream is nil if the changelog starts now.
	stream *cdc.Feed
}

func (f *changelogFeed) Diverged() bool { return f.stream != nil && f.stream.Diverged }

func (f *changelogFeed) Abandon() { f.writer.Abandon() }

func (f *changelogFeed) Finish(ctx context.Context) (source.Changes, error) {
	defect := f.log.Defect
	if f.stream != nil {
		if f.stream.Err != nil {
			return source.Changes{}, stuck(f.stream.Err)
		}
		defect = max(defect, f.stream.Defect)
	}
	if f.gap || defect == cdc.LostValue {
		if err := f.log.NoteGap(ctx, f.snapshot.Taken, f.snapshot.LSN); err != nil {
			return source.Changes{}, err
		}
	}
	if err := f.snapshot.KeepAlive(ctx, f.writer.Close); err != nil {
		return source.Changes{}, err
	}
	written := f.writer.Totals()
	return source.Changes{Records: f.log.Result(), Rows: written.Rows, Unfit: written.Unfit}, nil
}

// stuck marks a feed's failure as one that the next push would meet again, unless it is transient.
func stuck(err error) error {
	if errors.Is(err, source.ErrLocked) || errors.Is(err, source.ErrInterrupted) {
		return err
	}
	return fmt.Errorf("%w; %w", pg.Explain(err), source.ErrStuck)
}
