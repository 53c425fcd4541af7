package encode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	copySignature = "PGCOPY\n\xff\r\n\x00"
	// A reader must give up if it does not know one of these flags.
	criticalFlags = 0xffff0000
	// The field count of the trailer, and the length of NULL.
	absent = -1
)

// copyWriter parses a binary COPY stream.
type copyWriter struct {
	row               func(fields [][]byte) error
	fields            [][]byte
	pending           []byte // the start of an unfinished header or row
	needed            int    // how long pending must be before another try
	started, finished bool
	err               error
}

// NewCopyWriter returns a writer that calls row for each row of a binary COPY
// stream, in any chunking. A field is nil for NULL and is valid only during the
// call. A row that arrives in one Write is not copied. Close fails unless the
// whole stream was seen.
func NewCopyWriter(fields int, row func(fields [][]byte) error) io.WriteCloser {
	return &copyWriter{row: row, fields: make([][]byte, fields)}
}

func (w *copyWriter) Write(chunk []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	data := chunk
	if len(w.pending) > 0 {
		w.pending = append(w.pending, chunk...)
		data = w.pending
		if len(data) < w.needed {
			return len(chunk), nil
		}
	}
	offered := len(data)
	for len(data) > 0 {
		w.needed, w.err = w.parse(data)
		if w.err != nil {
			return 0, w.err
		}
		if w.needed > len(data) {
			break
		}
		data = data[w.needed:]
	}
	if len(w.pending) == 0 || len(data) < offered {
		w.pending = append(w.pending[:0], data...)
	}
	return len(chunk), nil
}

func (w *copyWriter) Close() error {
	if w.err == nil && !w.finished {
		return errors.New("COPY stream ended before its trailer")
	}
	return w.err
}

// parse handles the header, row or trailer that data starts with, and returns
// its size. A size above len(data) asks for that much before the next call.
func (w *copyWriter) parse(data []byte) (size int, err error) {
	switch {
	case w.finished:
		return 0, errors.New("COPY stream goes on after its trailer")
	case !w.started:
		return w.parseHeader(data)
	}
	size = 2
	if len(data) < size {
		return size, nil
	}
	count := int(Int(data[:2]))
	switch count {
	case absent:
		w.finished = true
		return size, nil
	case len(w.fields):
	default:
		return 0, fmt.Errorf("COPY row has %d fields, want %d", count, len(w.fields))
	}
	for i := range w.fields {
		start := size + 4
		if start > len(data) {
			return start, nil
		}
		length := int(int32(binary.BigEndian.Uint32(data[size:])))
		size = start + max(length, 0)
		switch {
		case length < absent:
			return 0, fmt.Errorf("COPY field has length %d", length)
		case size > len(data):
			return size, nil
		case length == absent:
			w.fields[i] = nil
		default:
			w.fields[i] = data[start:size:size]
		}
	}
	return size, w.row(w.fields)
}

func (w *copyWriter) parseHeader(data []byte) (size int, err error) {
	// The signature is followed by four bytes of flags, and then the extension's length in four.
	const (
		flags     = len(copySignature)
		extension = flags + 4
		fixed     = extension + 4
	)
	if len(data) < fixed {
		return fixed, nil
	}
	extra := int(Int(data[extension:fixed]))
	if string(data[:flags]) != copySignature || binary.BigEndian.Uint32(data[flags:])&criticalFlags != 0 || extra < 0 {
		return 0, errors.New("COPY stream is not in the binary format")
	}
	w.started = len(data) >= fixed+extra
	return fixed + extra, nil
}
