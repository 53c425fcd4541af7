package part

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/store"
)

// flushBytes is how much CSV is gathered before it is compressed.
const flushBytes = 256 << 10

// GzipLevel is the fastest on CSV: a little faster than 1, and those above it save few bytes.
const GzipLevel = 2

var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, GzipLevel) // only a wrong level fails
	return &compressor{w, bufio.NewWriterSize(nil, 64<<10)}
}}

// compressor gathers gzip's many small writes, since each write to an upload wakes another goroutine.
type compressor struct {
	*gzip.Writer
	out *bufio.Writer
}

func (c *compressor) reset(upload io.Writer) {
	c.out.Reset(upload)
	c.Reset(c.out)
}

// Writer writes records into one part after another. It is not safe for concurrent use.
type Writer struct {
	// ctx bounds the uploads, which outlive any one call.
	ctx    context.Context
	parts  *Set
	totals Totals

	csv []byte
	// rows counts the rows in csv.
	rows int64
	// part is open if it has a name. It ends once it has limit bytes.
	part       batch.Part
	limit      int64
	upload     *store.Upload
	compressor *compressor
}

// Totals counts the records in the parts that a writer has closed.
type Totals struct {
	// Rows leaves out the records that only list keys.
	Rows     int64
	Unfit    int64
	Checksum uint64
}

// Encoded describes one record.
type Encoded struct {
	// Fingerprint is its share of the part's checksum.
	Fingerprint uint64
	// Unfit counts its values that did not fit their type.
	Unfit int
}

// NewWriter returns a writer of these parts.
func (s *Set) NewWriter(ctx context.Context) *Writer { return &Writer{ctx: ctx, parts: s} }

// Totals returns the totals so far.
func (w *Writer) Totals() Totals { return w.totals }

// Write adds one record. Encode appends it to csv, with the part's tag.
func (w *Writer) Write(op record.Op, encode func(csv []byte, tag int64) ([]byte, Encoded, error)) error {
	var err error
	if w.part.Name == "" {
		w.part, w.limit, err = w.parts.next()
		if err != nil {
			return err
		}
	}
	csv, encoded, err := encode(w.csv, w.part.Tag)
	if err != nil {
		return err
	}
	w.csv = csv
	w.part.Records++
	w.part.Checksum += encoded.Fingerprint
	w.totals.Unfit += int64(encoded.Unfit)
	if op == record.Keep {
		w.part.Keys++
	} else {
		w.rows++
	}
	if len(w.csv) < flushBytes {
		return nil
	}
	if err := w.flush(); err != nil || w.upload == nil || w.upload.Size() < w.limit {
		return err
	}
	return w.Close()
}

func (w *Writer) flush() error {
	csv := w.csv
	w.csv = w.csv[:0]
	if w.parts.Progress != nil {
		w.parts.Progress(w.rows)
	}
	w.rows = 0
	if err := throttle(w.ctx, w.parts.Read, len(csv)); err != nil || w.parts.Bucket == nil {
		return err
	}
	if w.upload == nil {
		w.upload = w.parts.Bucket.Upload(w.ctx, w.part.Name)
		w.compressor, _ = compressors.Get().(*compressor)
		w.compressor.reset(throttled{w})
	}
	_, err := w.compressor.Write(csv)
	return err
}

type throttled struct{ *Writer }

func (t throttled) Write(compressed []byte) (int, error) {
	if err := throttle(t.ctx, t.parts.Upload, len(compressed)); err != nil {
		return 0, err
	}
	return t.upload.Write(compressed)
}

// Close stores the open part, if there is one. The writer can go on with another.
func (w *Writer) Close() error {
	if w.part.Records == 0 {
		return nil
	}
	if err := w.flush(); err != nil {
		return err
	}
	part := w.part
	w.part = batch.Part{}
	w.totals.Checksum += part.Checksum
	w.totals.Rows += part.Records - part.Keys
	if w.upload == nil {
		return nil
	}
	if err := errors.Join(w.compressor.Close(), w.compressor.out.Flush()); err != nil {
		return err
	}
	object, err := w.upload.Commit(w.ctx)
	if err != nil {
		return err
	}
	w.compressor.reset(nil)
	compressors.Put(w.compressor)
	w.upload = nil
	w.compressor = nil
	part.Size = object.Size
	part.CRC32C = object.CRC32C
	w.parts.add(part)
	return nil
}

// Abandon drops the open part, if there is one.
func (w *Writer) Abandon() {
	if w.upload != nil {
		w.upload.Abandon()
	}
}
