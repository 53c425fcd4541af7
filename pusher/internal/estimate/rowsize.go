package estimate

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/csv"
	"slices"

	"github.com/klauspost/compress/gzip"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/bill"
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
	bill.RowSize
	// Gzip is its bytes in a part.
	Gzip float64
	// Unfit counts the values that their BigQuery type cannot hold.
	Unfit float64
}

// MeasureRows samples the rows in spans, of which there are about the given number.
// It fails where a push of the sampled rows would.
func MeasureRows(ctx context.Context, table source.Table, spans []batch.Span, rows int64) (RowSize, error) {
	description := table.Describe()
	rowBytes := max(1, description.Bytes/max(1, rows))
	limit := min(max(mostBytes/rowBytes, fewestRows), mostRows)

	var compressed bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&compressed, part.GzipLevel)
	if err != nil {
		return RowSize{}, err
	}
	m := measurer{shape: description.Shape, compressor: compressor}
	if err := table.SampleRecords(ctx, spans, rows, limit, m.add); err != nil {
		return RowSize{}, err
	}
	if err := compressor.Close(); err != nil || m.rows == 0 {
		return RowSize{}, err
	}
	return RowSize{
		Gzip:  float64(compressed.Len()) / m.rows,
		Text:  m.sum.Text / m.rows,
		Typed: m.sum.Typed / m.rows,
		Key:   m.sum.Key / m.rows,
		Unfit: m.sum.Unfit / m.rows,
	}, nil
}

// measurer adds up the sizes of records.
type measurer struct {
	shape      schema.Table
	compressor *gzip.Writer
	rows       float64
	sum        RowSize
}

func (m *measurer) add(line []byte, unfit int) error {
	if m.sum.Text > 2*mostBytes {
		// A view's width is not known beforehand.
		return nil
	}
	texts, err := csv.NewReader(bytes.NewReader(line)).Read()
	if err != nil {
		return err
	}
	m.rows++
	m.sum.Unfit += float64(unfit)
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
	_, err = m.compressor.Write(line)
	return err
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
