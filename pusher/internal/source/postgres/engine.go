// Package postgres is the source.Engine for PostgreSQL. It only ties together the packages below it:
//
//   - conninfo and pg connect, take snapshots and read the catalog;
//   - projection chooses a table's columns, and lineage traces them through views;
//   - scan finds what has changed by xmin, and witness notices a restore;
//   - encode turns values into CSV, and export streams COPY into parts;
//   - cdc reads a logical replication slot.
package postgres

import (
	"context"

	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
)

// Engine reads one PostgreSQL database.
type Engine struct{ *pg.DB }

// New returns the engine of a database that is open.
func New(db *pg.DB) Engine { return Engine{db} }

// WithSnapshot implements source.Engine.
func (e Engine) WithSnapshot(ctx context.Context, entry selection.Entry, read func(context.Context, source.Snapshot) error) error {
	return e.DB.WithSnapshot(ctx, projection.ToLock(entry), func(ctx context.Context, s *pg.Snapshot) error {
		return read(ctx, snapshot{s})
	})
}

// OpenStream implements source.Engine.
func (e Engine) OpenStream(ctx context.Context, bucket string) (source.Stream, error) {
	slot, err := cdc.Open(ctx, e.URL(), bucket)
	if err != nil {
		return nil, err
	}
	return &slotStream{db: e.DB, slot: slot}, nil
}

type snapshot struct{ pg *pg.Snapshot }

func (s snapshot) Open(ctx context.Context, e selection.Entry, previous *batch.Manifest) (source.Table, error) {
	p, err := projection.Select(ctx, s.pg, e, previous)
	if err != nil {
		return nil, err
	}
	return NewTable(scan.New(p, s.pg), previous), nil
}
