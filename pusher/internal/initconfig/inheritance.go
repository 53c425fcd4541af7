package initconfig

import (
	"context"
	"errors"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
)

// keyFailsInChildren reports whether a push would refuse the key, which no index enforces in the tables that inherit.
func keyFailsInChildren(ctx context.Context, s *pg.Snapshot, sel *projection.Projection) (bool, error) {
	if !sel.Inherited() {
		return false, nil
	}
	err := scan.New(sel, s).CheckKey(ctx)
	if errors.Is(err, source.ErrBadKey) {
		return true, nil
	}
	return false, err
}
