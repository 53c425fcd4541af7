package export

import (
	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/pusher/internal/source/postgres/encode"
)

// Writer writes PostgreSQL's rows as records. It is not safe for concurrent use.
type Writer struct {
	parts   *part.Writer
	encoder *encode.Encoder
}

// NewWriter returns a writer that adds to parts.
func NewWriter(parts *part.Writer, encoder *encode.Encoder) *Writer {
	return &Writer{parts: parts, encoder: encoder}
}

// Write adds one record, of fields in COPY's binary form. It sets the head's tag.
func (w *Writer) Write(head encode.Head, fields [][]byte) error {
	return w.parts.Write(head.Op, func(csv []byte, tag int64) ([]byte, part.Encoded, error) {
		head.Tag = tag
		csv, result, err := w.encoder.Append(csv, head, fields)
		return csv, part.Encoded(result), err
	})
}

// WriteText is Write for fields that hold PostgreSQL's text.
func (w *Writer) WriteText(head encode.Head, fields [][]byte, earlier []encode.Earlier) error {
	return w.parts.Write(head.Op, func(csv []byte, tag int64) ([]byte, part.Encoded, error) {
		head.Tag = tag
		csv, result, err := w.encoder.AppendText(csv, head, fields, earlier...)
		return csv, part.Encoded(result), err
	})
}
