package encode

import (
	"bytes"
	"encoding/base64"
	"slices"

	"waybill.invalid/shared/record"
)

// escape hides text that would be read as NULL or split the checksum's fields.
func (e *Encoder) escape(text []byte) []byte {
	if !bytes.HasPrefix(text, []byte(record.Null)) && bytes.IndexByte(text, record.Separator[0]) < 0 {
		return text
	}
	e.scratch.escaped = base64.StdEncoding.AppendEncode(append(e.scratch.escaped[:0], record.Null...), text)
	return e.scratch.escaped
}

func (e *Encoder) appendBare(out, form []byte) []byte {
	if form == nil {
		e.joined = append(e.joined, record.Separator+record.Null...)
		return append(out, ","+record.Null...)
	}
	e.joined = append(append(e.joined, record.Separator...), form...)
	if len(form) == 0 {
		return append(out, `,""`...)
	}
	return append(append(out, ','), form...)
}

func (e *Encoder) appendQuoted(out, form []byte, limit int) ([]byte, error) {
	quotes := bytes.Count(form, []byte(`"`))
	size := len(`,""`) + len(form) + quotes
	if len(out)+size > limit {
		return nil, ErrTooLarge
	}
	e.joined = append(append(e.joined, record.Separator...), form...)
	out = append(slices.Grow(out, size), `,"`...)
	if quotes == 0 {
		return append(append(out, form...), '"'), nil
	}
	for _, c := range form {
		if c == '"' {
			out = append(out, '"')
		}
		out = append(out, c)
	}
	return append(out, '"'), nil
}
