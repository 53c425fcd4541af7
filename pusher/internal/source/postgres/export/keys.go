package export

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/sketch"
)

func (c *copier) copySketch(ctx context.Context, r *pg.Reader, piece scan.Piece) error {
	table := c.job.Table
	var (
		fields []projection.Field
		text   []byte
	)
	for _, name := range table.Shape.Key {
		fields = append(fields, table.Field(name))
	}
	if c.sketch == nil {
		c.sketch = sketch.New(c.job.Sketch.Capacity)
	}
	n, err := r.Copy(ctx, piece.SQL(r), encode.NewCopyWriter(len(fields), func(key [][]byte) error {
		text = text[:0]
		for i := range fields {
			text = append(text, record.Separator...)
			text = appendKey(text, &fields[i], key[i])
			if text == nil {
				return encode.ErrMalformed
			}
		}
		c.sketch.Add(sketch.Hash(text[len(record.Separator):]))
		return nil
	}))
	c.keys += n
	return err
}

// appendKey formats one of a key's values for sketch.Hash.
func appendKey(text []byte, f *projection.Field, value []byte) []byte {
	if f.Codec.Type == schema.Timestamp || f.Codec.Type == schema.DateTime {
		return strconv.AppendInt(text, encode.Position(f.Source.Type.OID, value), 10)
	}
	return f.Codec.AppendText(text, value)
}

func (c *copier) copyKeys(ctx context.Context, r *pg.Reader, piece scan.Piece) error {
	table := c.job.Table
	keys := newKeyList(table, c.writer)
	n, err := r.Copy(ctx, piece.SQL(r), encode.NewCopyWriter(len(table.Shape.Key), keys.add))
	c.keys += n
	return errors.Join(err, keys.flush())
}

// longestRun keeps a run within what BigQuery will expand.
const longestRun = 100_000

// keyList writes the keys that a window still has. Consecutive integers become one record.
type keyList struct {
	writer   *Writer
	columns  []int
	integers bool
	fields   [][]byte
	// The open run is length keys from first on.
	first, length int64
}

func newKeyList(table *scan.Table, w *Writer) *keyList {
	k := &keyList{writer: w, fields: make([][]byte, len(table.Fields))}
	for _, name := range table.Shape.Key {
		k.columns = append(k.columns, table.Shape.Index(name))
	}
	k.integers = table.RunsKeys()
	return k
}

func (k *keyList) add(key [][]byte) error {
	if !k.integers {
		for i, column := range k.columns {
			k.fields[column] = key[i]
		}
		return k.writer.Write(encode.Head{Op: record.Keep}, k.fields)
	}
	value := encode.Int(key[0])
	if k.length > 0 && k.length < longestRun && value == k.first+k.length {
		k.length++
		return nil
	}
	err := k.flush()
	k.first = value
	k.length = 1
	k.fields[k.columns[0]] = slices.Clone(key[0])
	return err
}

func (k *keyList) flush() error {
	if k.length == 0 {
		return nil
	}
	following := k.length - 1
	k.length = 0
	return k.writer.Write(encode.Head{Op: record.Keep, Number: following}, k.fields)
}
