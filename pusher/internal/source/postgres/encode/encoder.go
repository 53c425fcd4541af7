package encode

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	farm "github.com/dgryski/go-farm"

	"waybill.invalid/shared/record"
)

// keptBufferBytes bounds the buffers that outlive their row.
const keptBufferBytes = 8 << 20

// Column is one column of a record.
type Column struct {
	Name  string // as in BigQuery
	Codec Codec
	Key   bool
}

// Unfit says what becomes of a value that its BigQuery type cannot hold.
type Unfit int

const (
	// KeepExact writes the nearest value, and the exact text in the last field.
	KeepExact Unfit = iota
	// Refuse fails the record.
	Refuse
)

// Head holds the fields that come before a record's columns.
type Head struct {
	Tag     int64
	Op      record.Op
	Number  int64 // written after Op if above 0
	Version int64
	// Origin and Unsent are those of a record.Update.
	Origin int64
	Unsent record.Mask
}

// Result describes one record.
type Result struct {
	Fingerprint uint64 // its share of the part's checksum
	Unfit       int    // how many values went to the exact field
}

// Encoder writes the records of one table. It is not safe for concurrent use.
type Encoder struct {
	fromBinary, fromText []Column
	unfit                Unfit

	scratch scratch
	joined  []byte // the record as the checksum takes it
	// separators are those of the fields that are only in joined so far.
	separators []int
	exact      []byte // the last field, without its closing brace
	unfits     int

	// head is formatted in tag, and in joined up to headEnd.
	head           Head
	tag            []byte
	opEnd, headEnd int
}

// NewEncoder returns an encoder of rows that have these columns.
func NewEncoder(columns []Column, unfit Unfit) *Encoder {
	e := &Encoder{fromBinary: slices.Clone(columns), fromText: slices.Clone(columns), unfit: unfit}
	for i := range e.fromText {
		codec := &e.fromText[i].Codec
		codec.print = nil
		codec.fitBinary = nil
	}
	return e
}

// Append adds one record and its newline to dst. Each field is what a binary
// COPY sends for the column's Select, nil for NULL. On an error dst is
// returned as it was.
func (e *Encoder) Append(dst []byte, h Head, fields [][]byte) (out []byte, r Result, err error) {
	return e.appendRecord(dst, h, e.fromBinary, fields, nil)
}

// Earlier is the text of a value that was written before its column changed type. Its field is NULL.
type Earlier struct {
	Column int
	Text   []byte
}

// AppendText is Append for fields that hold the columns' own text under
// Settings, as logical replication sends them. Earlier values go to the exact field.
func (e *Encoder) AppendText(dst []byte, h Head, fields [][]byte, earlier ...Earlier) (out []byte, r Result, err error) {
	return e.appendRecord(dst, h, e.fromText, fields, earlier)
}

func (e *Encoder) appendRecord(dst []byte, h Head, columns []Column, fields [][]byte, earlier []Earlier) ([]byte, Result, error) {
	if len(fields) != len(columns) {
		return dst, Result{}, fmt.Errorf("row has %d fields, want %d", len(fields), len(columns))
	}
	if leastSize(columns, fields) > record.MaxBytes {
		return dst, Result{}, rowError(columns, fields, largest(fields), ErrTooLarge)
	}
	defer e.release()
	e.exact = e.exact[:0]
	e.unfits = 0
	for _, value := range earlier {
		e.addExact(&columns[value.Column], value.Text)
	}
	out := e.appendHead(dst, h)
	limit := len(dst) + record.MaxBytes - len("\n")
	// The fields of joined from copied on are not in out yet.
	copied := 0
	for i := range columns {
		column := &columns[i]
		if e.joinPlain(&column.Codec, fields[i]) {
			continue
		}
		out = e.copyPlain(out, copied)
		if h.Unsent.Has(i) {
			out = e.appendBare(out, nil)
			copied = len(e.joined)
			continue
		}
		form, err := e.form(column, h.Op, fields[i])
		if err != nil {
			return dst, Result{}, rowError(columns, fields, i, err)
		}
		if column.Codec.freeText && form != nil {
			out, err = e.appendQuoted(out, e.escape(form), limit)
		} else {
			out = e.appendBare(out, form)
		}
		if err != nil {
			return dst, Result{}, rowError(columns, fields, largest(fields), err)
		}
		copied = len(e.joined)
	}
	out, err := e.appendExact(e.copyPlain(out, copied), limit)
	if err != nil || len(out) > limit {
		return dst, Result{}, rowError(columns, fields, largest(fields), ErrTooLarge)
	}
	return append(out, '\n'), Result{Fingerprint: farm.Fingerprint64(e.joined), Unfit: e.unfits}, nil
}

// leastSize estimates a record from below, to refuse a huge one uncopied.
func leastSize(columns []Column, fields [][]byte) (size int) {
	const shrinks = 8 // a binary integer may be longer than its digits
	for i, field := range fields {
		switch {
		case len(field) <= shrinks:
		case columns[i].Codec.fitBinary != nil:
			size += base64.StdEncoding.EncodedLen(len(field))
		case columns[i].Codec.freeText:
			size += len(field)
		default:
			size += len(field) / 2 // hex becomes base64
		}
	}
	return size
}

// appendHead writes the tag, and starts joined with the fields after it. A row mostly has the last one's head.
func (e *Encoder) appendHead(out []byte, h Head) []byte {
	if h.Tag != e.head.Tag || e.tag == nil {
		e.tag = append(strconv.AppendInt(e.tag[:0], h.Tag, 10), ',')
	}
	if h != e.head || e.joined == nil {
		e.joined = append(e.joined[:0], byte(h.Op))
		if h.Number > 0 {
			e.joined = strconv.AppendInt(e.joined, h.Number, 10)
		}
		if h.Origin > 0 {
			e.joined = strconv.AppendInt(append(e.joined, record.OriginMark...), h.Origin, 10)
		}
		if h.Unsent != "" {
			e.joined = append(append(e.joined, record.MaskMark...), h.Unsent...)
		}
		e.opEnd = len(e.joined)
		e.joined = strconv.AppendInt(append(e.joined, record.Separator...), h.Version, 10)
		e.head = h
		e.headEnd = len(e.joined)
	}
	e.joined = e.joined[:e.headEnd]
	e.separators = append(e.separators[:0], e.opEnd)
	return append(out, e.tag...)
}

// joinPlain prints a value straight into joined, if it needs no quotes and fits as it stands.
func (e *Encoder) joinPlain(codec *Codec, field []byte) bool {
	if field == nil || codec.print == nil || codec.freeText || codec.fitBinary != nil {
		return false
	}
	start := len(e.joined) + len(record.Separator)
	joined := codec.AppendText(append(e.joined, record.Separator...), field)
	if joined == nil {
		return false
	}
	if codec.fit != nil {
		form, outcome := codec.fit(&e.scratch, joined[start:])
		if outcome != fits || &form[0] != &joined[start] {
			return false
		}
		joined = joined[:start+len(form)]
	}
	e.separators = append(e.separators, len(e.joined))
	e.joined = joined
	return true
}

// copyPlain appends the end of joined, with commas for its separators.
func (e *Encoder) copyPlain(out []byte, from int) []byte {
	shift := len(out) - from
	out = append(out, e.joined[from:]...)
	for _, at := range e.separators {
		out[at+shift] = ','
	}
	e.separators = e.separators[:0]
	return out
}

// form returns a field's form, nil for NULL, and notes its text if it is unfit.
func (e *Encoder) form(column *Column, op record.Op, field []byte) ([]byte, error) {
	codec := &column.Codec
	switch {
	case field == nil && (codec.nullForm == nil || op == record.Keep || op == record.Delete):
		return nil, nil
	case field == nil:
		return codec.nullForm, e.keepExact(column, nil)
	case codec.fitBinary != nil:
		form, _ := codec.fitBinary(&e.scratch, field)
		return form, nil
	}
	text, err := codec.text(&e.scratch, field)
	if err != nil {
		return nil, err
	}
	if codec.freeText && !utf8.Valid(text) {
		return nil, ErrEncoding
	}
	form, outcome := codec.form(&e.scratch, text)
	switch {
	case outcome == malformed:
		return nil, ErrMalformed
	case outcome == fits, column.Key && bytes.Equal(form, negativeZero): // both zeros are one key
		return form, nil
	default:
		return form, e.keepExact(column, text)
	}
}

func (e *Encoder) keepExact(column *Column, text []byte) error {
	if column.Key || e.unfit == Refuse {
		return unfitError(column)
	}
	e.addExact(column, text)
	return nil
}

func (e *Encoder) addExact(column *Column, text []byte) {
	opening := byte(',')
	if e.unfits == 0 {
		opening = '{'
	}
	e.unfits++
	e.exact = append(appendJSONString(append(e.exact, opening), []byte(column.Name)), ':')
	if text == nil {
		e.exact = append(e.exact, "null"...)
	} else {
		e.exact = appendJSONString(e.exact, text)
	}
}

func (e *Encoder) appendExact(out []byte, limit int) ([]byte, error) {
	if e.unfits == 0 {
		return e.appendBare(out, nil), nil
	}
	e.exact = append(e.exact, '}')
	return e.appendQuoted(out, e.exact, limit)
}

// release lets go of the memory that one very large row took.
func (e *Encoder) release() {
	if cap(e.joined) > keptBufferBytes {
		e.scratch = scratch{}
		e.joined = nil
		e.exact = nil
	}
}
