package encode

import (
	"bytes"
	"cmp"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/shared/schema"
)

// maxDimensions is PostgreSQL's own limit.
const maxDimensions = 6

var emptyArray = []byte("[]")

// arrayFormat converts the text of one array type.
type arrayFormat struct {
	delimiter byte
	element   Codec
	// isMoney says that an element's own text depends on the locale, so its amount is written instead.
	isMoney bool
}

func newArrayFormat(t PGType) *arrayFormat {
	element := *t.Element
	if element.Typmod < minTypmod {
		element.Typmod = t.Typmod // a column's typmod is that of its elements
	}
	format := &arrayFormat{delimiter: cmp.Or(element.Delimiter, t.Delimiter, ','), element: outputCodec()}
	if !element.isArray() { // it is one where a domain wraps an array
		format.element = defaultCodec(element)
		format.isMoney = element.OID == MoneyOID
	}
	return format
}

// jsonArrayCodec lands an array as a STRING that holds a JSON array.
func jsonArrayCodec(t PGType) Codec {
	format := newArrayFormat(t)
	codec := outputCodec()
	if t.OID < firstUserOID {
		codec.selectAs = selectCast
	}
	write := appendJSONString
	switch t.Element.OID {
	case pgtype.BoolOID:
		write = appendJSONBool
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID, MoneyOID:
		write = appendJSONNumber
	}
	codec.fit = func(s *scratch, text []byte) ([]byte, verdict) { return format.fitNested(s, text, write) }
	return codec
}

// repeatedCodec lands an array as ARRAY<T>, which is flat and has no NULL.
func repeatedCodec(t PGType) Codec {
	format := newArrayFormat(t)
	codec := jsonArrayCodec(t)
	codec.Type = schema.ArrayOf(format.element.Type)
	codec.fit = format.fitFlat
	codec.nullForm = emptyArray
	return codec
}

func (f *arrayFormat) fitNested(s *scratch, text []byte, write func(dst, text []byte) []byte) ([]byte, verdict) {
	scanner, outcome := scanArray(text, f.delimiter)
	out := s.array[:0]
	for {
		token, element := scanner.next(s)
		switch token {
		case arrayOpen:
			out = append(out, '[')
		case arrayClose:
			out = append(out, ']')
		case arrayDelimiter:
			out = append(out, ',')
		case arrayNull:
			out = append(out, "null"...)
		case arrayElement:
			if f.isMoney {
				element, _ = f.element.form(s, element)
			}
			out = write(out, element)
		case arrayEnd:
			s.array = out
			return out, outcome
		case arrayBroken:
			return nil, malformed
		}
	}
}

func (f *arrayFormat) fitFlat(s *scratch, text []byte) ([]byte, verdict) {
	scanner, outcome := scanArray(text, f.delimiter)
	out := s.array[:0]
	out = append(out, '[')
	for {
		token, element := scanner.next(s)
		switch token {
		case arrayOpen, arrayClose, arrayDelimiter:
			if scanner.depth > 1 {
				outcome = max(outcome, altered)
			}
		case arrayNull:
			outcome = max(outcome, altered)
		case arrayElement:
			form, fitted := f.element.form(s, element)
			outcome = max(outcome, fitted)
			if form != nil {
				out = append(appendJSONString(out, form), ',')
			}
		case arrayEnd:
			s.array = append(bytes.TrimSuffix(out, []byte(",")), ']')
			return s.array, outcome
		case arrayBroken:
			return nil, malformed
		}
	}
}

type arrayToken int

const (
	arrayDelimiter arrayToken = iota // also stands before the first token
	arrayOpen
	arrayClose
	arrayNull
	arrayElement
	arrayEnd
	arrayBroken
)

// arrayScanner splits an array's text into tokens, in a valid order only.
type arrayScanner struct {
	rest      []byte
	delimiter byte
	depth     int
	last      arrayToken
}

// scanArray skips the bounds, which are printed only if one does not start at 1.
func scanArray(text []byte, delimiter byte) (arrayScanner, verdict) {
	if bytes.HasPrefix(text, []byte("[")) {
		_, rest, _ := bytes.Cut(text, []byte("="))
		return arrayScanner{rest: rest, delimiter: delimiter}, altered
	}
	return arrayScanner{rest: text, delimiter: delimiter}, fits
}

func (a *arrayScanner) next(s *scratch) (arrayToken, []byte) {
	if a.depth == 0 && a.last == arrayClose && len(a.rest) == 0 {
		return arrayEnd, nil
	}
	if len(a.rest) == 0 || (a.depth == 0 && (a.last == arrayClose || a.rest[0] != '{')) {
		return arrayBroken, nil
	}
	wantsValue := a.last == arrayOpen || a.last == arrayDelimiter
	var element []byte
	c := a.rest[0]
	switch {
	case c == '{' && wantsValue && a.depth < maxDimensions:
		a.last = arrayOpen
		a.rest = a.rest[1:]
		a.depth++
	case c == '}' && a.last != arrayDelimiter:
		a.last = arrayClose
		a.rest = a.rest[1:]
		a.depth--
	case c == a.delimiter && !wantsValue:
		a.last = arrayDelimiter
		a.rest = a.rest[1:]
	case !wantsValue || c == '{' || c == '}' || c == a.delimiter:
		return arrayBroken, nil
	case c == '"':
		a.last, element = a.quoted(s)
	default:
		a.last, element = a.bare()
	}
	return a.last, element
}

func (a *arrayScanner) bare() (arrayToken, []byte) {
	end := 0
	for end < len(a.rest) && a.rest[end] != a.delimiter && a.rest[end] != '}' {
		end++
	}
	element := a.rest[:end]
	a.rest = a.rest[end:]
	if string(element) == "NULL" {
		return arrayNull, nil
	}
	return arrayElement, element
}

func (a *arrayScanner) quoted(s *scratch) (arrayToken, []byte) {
	s.element = s.element[:0]
	for i := 1; i < len(a.rest); i++ {
		switch {
		case a.rest[i] == '"':
			a.rest = a.rest[i+1:]
			if len(s.element) == 0 {
				return arrayElement, empty
			}
			return arrayElement, s.element
		case a.rest[i] == '\\' && i+1 < len(a.rest):
			i++
		}
		s.element = append(s.element, a.rest[i])
	}
	return arrayBroken, nil
}
