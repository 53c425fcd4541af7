package starter

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"waybill.invalid/pusher/internal/scan"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
)

// isInherited reports whether other tables inherit from this one, other than as partitions.
func isInherited(sel *selection.Selection) bool {
	return sel.Relation.Partitions != "" && sel.Listed.Kind != source.Partitioned
}

// keyFailsInHeirs reports whether a push would refuse the key, which no index enforces in the tables that inherit.
func keyFailsInHeirs(ctx context.Context, s *source.Snapshot, sel *selection.Selection) (bool, error) {
	if !isInherited(sel) {
		return false, nil
	}
	err := scan.New(sel, s).CheckKey(ctx)
	if errors.As(err, new(*pgconn.PgError)) || ctx.Err() != nil {
		return false, err
	}
	return err != nil, nil
}
