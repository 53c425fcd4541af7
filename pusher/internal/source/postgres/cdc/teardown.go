package cdc

import (
	"context"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// Teardown returns the statements that remove the slot and the publications, if they exist.
func Teardown(ctx context.Context, db *pg.DB, bucket string) ([]Statement, error) {
	var statements []Statement
	err := db.WithSnapshot(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
		server, err := describeServer(ctx, s.Reader)
		names := NamesFor(bucket, server.Database)
		statements = []Statement{
			{SQL: dropSlot(names)},
			{SQL: "DROP PUBLICATION IF EXISTS " + names.Changes + ", " + names.Inserts},
		}
		return err
	})
	return statements, err
}
