package sourcetest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/sketch"
)

// encode returns a row's record, without its tag.
func encode(shape schema.Table, op record.Op, row storedRow) []string {
	fields := []string{string(op), strconv.FormatInt(row.version, 10)}
	for _, c := range shape.Columns {
		switch {
		case c.ID == schema.OperationColumn:
			fields = append(fields, string(op))
		case c.Type == schema.String:
			fields = append(fields, row.Note)
		case row.integer(c.Name) == Null:
			fields = append(fields, record.Null)
		default:
			fields = append(fields, strconv.FormatInt(row.integer(c.Name), 10))
		}
	}
	return append(fields, record.Null)
}

// fakeWriter keeps its first error for close. A note must need no quoting.
type fakeWriter struct {
	parts  *part.Writer
	shape  schema.Table
	totals source.Totals
	err    error
}

func (t *fakeTable) newWriter(ctx context.Context, parts *part.Set) *fakeWriter {
	return &fakeWriter{parts: parts.NewWriter(ctx), shape: t.description.Shape}
}

func (w *fakeWriter) write(op record.Op, row storedRow) {
	if w.err != nil {
		return
	}
	if op == record.Keep {
		w.totals.Keys++
	} else {
		w.totals.Rows++
	}
	fields := encode(w.shape, op, row)
	w.err = w.parts.Write(op, func(csv []byte, tag int64) ([]byte, part.Encoded, error) {
		return fmt.Appendf(csv, "%d,%s\n", tag, strings.Join(fields, ",")), part.Encoded{Fingerprint: fingerprint(fields)}, nil
	})
}

func (w *fakeWriter) close() (source.Totals, error) {
	defer w.parts.Abandon()
	if w.err != nil {
		return source.Totals{}, w.err
	}
	err := w.parts.Close()
	w.totals.Checksum = w.parts.Totals().Checksum
	return w.totals, err
}

func keyHash(id int64) int64 { return sketch.Hash(strconv.AppendInt(nil, id, 10)) }

func (t *fakeTable) Read(ctx context.Context, export source.Export, parts *part.Set) (source.Totals, error) {
	w := t.newWriter(ctx, parts)
	w.totals.Deltas = source.Deltas{}
	if t.entry.Mode == config.Incremental {
		w.totals.Witness = t.witness()
	}
	for _, s := range export.Shipments {
		op := record.Put
		if s.Refilled {
			op = record.Refill
		} else if s.Content == batch.AddedRows {
			op = record.Add
		}
		for _, row := range t.rowsIn(s.Window.Span) {
			wanted := s.Wanted == source.EveryRow || row.changedSince(s.Window.Checkpoint)
			if t.entry.Mode == config.CDC {
				row.version = 0
			}
			if wanted {
				w.write(op, row)
			}
			if s.Content == batch.ListedKeys {
				w.write(record.Keep, row)
			}
			if s.Content == batch.SketchedKeys && !wanted {
				export.Sketch.Add(keyHash(row.ID))
				w.totals.Keys++
			}
		}
		if s.Unstamped {
			w.totals.Deltas[s.Window.Span] = t.delta(s.Window)
		}
	}
	return w.close()
}

func (t *fakeTable) ReadAll(ctx context.Context, parts *part.Set) (source.Totals, error) {
	w := t.newWriter(ctx, parts)
	for _, row := range t.allRows() {
		w.write(record.Put, storedRow{Row: row.Row})
	}
	return w.close()
}

func (t *fakeTable) ReadVersioned(ctx context.Context, windows batch.Windows, parts *part.Set) error {
	w := t.newWriter(ctx, parts)
	for _, row := range t.rowsIn(windows.Spans()...) {
		w.write(record.Put, row)
	}
	_, err := w.close()
	return err
}

func (t *fakeTable) SampleRecords(_ context.Context, spans []batch.Span, _, limit int64, add func([]byte, int) error) error {
	rows := t.rowsIn(spans...)
	for _, row := range rows[:min(int(limit), len(rows))] {
		fields := encode(t.description.Shape, record.Add, row)
		if err := add([]byte("0,"+strings.Join(fields, ",")+"\n"), 0); err != nil {
			return err
		}
	}
	return nil
}

func (t *fakeTable) CheckKey(context.Context) error {
	if !slices.Equal(t.description.Shape.Key, []string{"place"}) {
		return nil
	}
	seen := map[int64]bool{Null: true}
	for _, row := range t.stored.rows {
		if seen[row.Place] {
			return fmt.Errorf("key (place) %w", source.ErrBadKey)
		}
		seen[row.Place] = true
	}
	return nil
}

func (t *fakeTable) CheckShippedKeys(ctx context.Context, _ []source.Shipment, last source.KeyProof) (source.KeyProof, error) {
	return last, t.CheckKey(ctx)
}

func (*fakeTable) CheckUnaltered(context.Context) error { return nil }

func (*fakeTable) AwaitDurable(context.Context) error { return nil }
