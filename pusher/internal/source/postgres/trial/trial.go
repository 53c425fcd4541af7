// Package trial encodes a small sample of a table as a push would, and keeps only its measurements.
package trial

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/gzip"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/pusher/internal/source/postgres/export"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// A sample ends at about this many rows or bytes.
const (
	mostRows   = 4000
	fewestRows = 20
	mostBytes  = 8 << 20
)

// RowSize holds averages for one row. It is zero if the sample was empty.
type RowSize struct {
	// Gzip is its bytes in a part, Text in the staging table, and Typed in the final table.
	Gzip, Text, Typed float64
	// Key is the part of Typed that the key and the cursor take.
	Key float64
	// Unfit counts the values that their BigQuery type cannot hold.
	Unfit float64
}

// Encode samples the rows in spans, of which there are about the given number.
// It fails where a push of the sampled rows would.
func Encode(ctx context.Context, table *scan.Table, spans []batch.Span, rows int64) (RowSize, error) {
	limit := min(max(mostBytes/max(1, table.Relation.Bytes/max(1, rows)), fewestRows), mostRows)
	if table.Slices == nil {
		return encodeSpread(ctx, table, table.Within(spans), rows, limit)
	}
	var size RowSize
	for _, slice := range slices.Backward(table.Slices) {
		err := table.Snapshot.Briefly(ctx, func() (err error) {
			size, err = encodeSpread(ctx, table, table.Within(spans)+" AND "+slice, rows/int64(len(table.Slices)), limit)
			return err
		})
		if err != nil || size != (RowSize{}) {
			return size, err
		}
	}
	return size, nil
}

func encodeSpread(ctx context.Context, table *scan.Table, condition string, rows, limit int64) (RowSize, error) {
	within := *table.Projection
	within.Filter += " AND " + condition
	if table.Listed != nil && table.Listed.Kind.Versioned() && rows > 2*limit {
		// The first pages alone would hold only the oldest rows.
		spread := within
		spread.From += fmt.Sprintf(" TABLESAMPLE SYSTEM (%g)", 100*float64(limit)/float64(rows))
		if size, err := encodeFirst(ctx, scan.New(&spread, table.Snapshot), 2*limit); err != nil || size != (RowSize{}) {
			return size, err
		}
	}
	return encodeFirst(ctx, scan.New(&within, table.Snapshot), limit)
}

func encodeFirst(ctx context.Context, table *scan.Table, limit int64) (RowSize, error) {
	m := measurer{shape: table.Shape, encoder: table.Encoder()}
	var err error
	if m.compressor, err = gzip.NewWriterLevel(&m.compressed, export.GzipLevel); err != nil {
		return RowSize{}, err
	}
	query := fmt.Sprintf("%s LIMIT %d", table.Query(), limit)
	if _, err := table.Snapshot.Copy(ctx, query, encode.NewCopyWriter(1+len(table.Fields), m.add)); err != nil {
		return RowSize{}, err
	}
	if err := m.compressor.Close(); err != nil || m.rows == 0 {
		return RowSize{}, err
	}
	sum := m.sum
	return RowSize{float64(m.compressed.Len()) / m.rows, sum.Text / m.rows, sum.Typed / m.rows, sum.Key / m.rows, sum.Unfit / m.rows}, nil
}

// measurer adds up the sizes of rows.
type measurer struct {
	shape      schema.Table
	encoder    *encode.Encoder
	compressor *gzip.Writer
	compressed bytes.Buffer
	rows       float64
	sum        RowSize
}

func (m *measurer) add(fields [][]byte) error {
	if m.sum.Text > 2*mostBytes {
		// A view's width is not known beforehand.
		return nil
	}
	head := encode.Head{Tag: record.Tag(1, 0), Op: record.Add, Version: int64(uint32(encode.Int(fields[0])))}
	line, result, err := m.encoder.Append(nil, head, fields[1:])
	if err != nil {
		return err
	}
	texts, err := csv.NewReader(bytes.NewReader(line)).Read()
	if _, writeErr := m.compressor.Write(line); err != nil || writeErr != nil {
		return errors.Join(err, writeErr)
	}
	m.rows, m.sum.Unfit = m.rows+1, m.sum.Unfit+float64(result.Unfit)
	for _, text := range texts {
		m.sum.Text += logicalBytes(schema.String, text)
	}
	values := texts[len(texts)-1-len(m.shape.Columns):]
	for i, c := range m.shape.Columns {
		size := logicalBytes(c.Type, values[i])
		m.sum.Typed += size
		if c.Name == m.shape.Cursor || slices.Contains(m.shape.Key, c.Name) {
			m.sum.Key += size
		}
	}
	return nil
}

// logicalBytes is the size by which BigQuery bills a value.
func logicalBytes(t schema.Type, text string) float64 {
	if text == record.Null {
		return 0
	}
	switch t {
	case schema.Bool:
		return 1
	case schema.Int64, schema.Float64, schema.Date, schema.Time, schema.DateTime, schema.Timestamp:
		return 8
	case schema.Numeric:
		return 16
	case schema.BigNumeric:
		return 32
	case schema.Bytes:
		return float64(2 + base64.StdEncoding.DecodedLen(len(text)))
	default:
		return float64(2 + len(text))
	}
}
