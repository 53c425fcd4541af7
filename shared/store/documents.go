package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// ErrInvalid is a document that was read but cannot be used.
var ErrInvalid = errors.New("invalid")

// Get reads one of the bucket's documents. One that is not stored is zero, with generation Absent.
func Get[T any](ctx context.Context, b *Bucket, name string) (T, int64, error) {
	return get(ctx, b, name, batch.Decode[T])
}

// Manifest reads and validates a manifest, as Get does. With ErrInvalid it still returns the generation.
func (b *Bucket) Manifest(ctx context.Context, ref batch.Ref) (batch.Manifest, int64, error) {
	return get(ctx, b, ref.Manifest(), func(data []byte) (batch.Manifest, error) { return batch.ParseManifest(ref, data) })
}

// Audit reads and validates an audit, as Manifest does a manifest.
func (b *Bucket) Audit(ctx context.Context, ref batch.AuditRef) (batch.Audit, int64, error) {
	return get(ctx, b, ref.Request(), func(data []byte) (batch.Audit, error) { return batch.ParseAudit(ref, data) })
}

func get[T any](ctx context.Context, b *Bucket, name string, parse func([]byte) (T, error)) (T, int64, error) {
	var document T
	data, generation, err := b.Read(ctx, name, batch.MaxDocumentBytes)
	switch {
	case err == nil:
		document, err = parse(data)
	case errors.Is(err, ErrNotFound):
		return document, Absent, nil
	case !errors.Is(err, ErrTooLarge):
		return document, Absent, err
	}
	if err != nil {
		return document, generation, fmt.Errorf("%w %s: %w", ErrInvalid, name, err)
	}
	return document, generation, nil
}

// Save stores a document only over the given generation, and returns the new one.
func Save[T any](ctx context.Context, b *Bucket, name string, generation int64, document T) (int64, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return Absent, fmt.Errorf("encode %s: %w", name, err)
	}
	if len(data) > batch.MaxDocumentBytes {
		return Absent, fmt.Errorf("%s is %w: %d bytes, over the limit of %d", name, ErrTooLarge, len(data), batch.MaxDocumentBytes)
	}
	return b.Swap(ctx, name, generation, data)
}

// Targets returns the tables that have anything in the bucket.
func (b *Bucket) Targets(ctx context.Context) ([]string, error) {
	names, err := b.Folders(ctx, batch.TablesPrefix)
	return slices.DeleteFunc(names, func(name string) bool { return schema.CheckTarget(name) != nil }), err
}

// Standing is what both sides have last said of a table.
type Standing struct {
	Heartbeat batch.Heartbeat
	Progress  batch.Progress
}

// Standing reads a table's heartbeat and progress. A damaged heartbeat counts as none.
func (b *Bucket) Standing(ctx context.Context, target string) (Standing, error) {
	beat, _, err := Get[batch.Heartbeat](ctx, b, batch.HeartbeatName(target))
	if errors.Is(err, ErrInvalid) && !errors.Is(err, batch.ErrTooNew) {
		beat = batch.Heartbeat{}
	} else if err != nil {
		return Standing{}, err
	}
	progress, _, err := Get[batch.Progress](ctx, b, batch.ProgressName(target))
	return Standing{beat, progress}, err
}
