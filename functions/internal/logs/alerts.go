package logs

import (
	"context"
	"log/slog"

	"waybill.invalid/shared/batch"
)

// The loader raises these alerts at once, and each sweep raises them again.

// AlertFailure raises the alert for a table that waits behind an ERROR.
func AlertFailure(ctx context.Context, log *slog.Logger, target string, f batch.Failure) {
	log.ErrorContext(ctx, "batch failed", Event, BatchError,
		"table", target, "batch", f.Batch, "cause", f.Cause, "next", f.Remedy.Advice())
}

// AlertLoss raises the alert for rows that may be lost.
func AlertLoss(ctx context.Context, log *slog.Logger, target string, loss batch.Alert) {
	log.ErrorContext(ctx, "rows may be lost", Event, RowsLost,
		"table", target, "batch", loss.Batch, "rows", loss.Rows, "cause", loss.Cause, "next", loss.Next)
}
