// Package encode turns PostgreSQL's values into the CSV records of package record.
//
// No value is lost. Each is first brought to the text that PostgreSQL prints
// under Settings, then fitted to its BigQuery type. If the type cannot hold
// it, the field gets the nearest value and the record's last field the text.
package encode

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/shared/schema"
)

// Settings pins, for one transaction, every setting that affects a value's
// text. It takes no snapshot, so it may come before LOCK TABLE. lc_monetary
// says what stored amounts mean, so it stays as the database has it.
const Settings = `SET LOCAL client_encoding = 'UTF8'; SET LOCAL TimeZone = 'UTC'; ` +
	`SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601'; ` +
	`SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; ` +
	`SET LOCAL lc_monetary TO DEFAULT; SET LOCAL xmlbinary = 'base64'; ` +
	`SET LOCAL quote_all_identifiers = off`

const (
	int2VectorOID = 22
	oidVectorOID  = 30
	firstUserOID  = 16384
)

// selectForm says what COPY is asked for.
type selectForm int

const (
	selectBinary selectForm = iota
	selectCast              // a cast to text, where that is the output function and no more
	selectOutput            // the output function, whatever casts the type has
)

// A printer appends PostgreSQL's text for a binary field. It returns nil if the field is malformed.
type printer func(dst, field []byte) []byte

// A fitter returns the field form of PostgreSQL's text, nil for NULL.
type fitter func(s *scratch, text []byte) ([]byte, verdict)

// verdict says whether a field form holds the whole value.
type verdict int

const (
	fits verdict = iota
	altered
	malformed // not a text that PostgreSQL prints for the type
)

// scratch holds the buffers that one value passes through, outermost last.
type scratch struct {
	text, element, value, array, escaped []byte
	keys                                 []uint64
}

// Codec carries one PostgreSQL type to one BigQuery type.
type Codec struct {
	Type schema.Type

	selectAs  selectForm
	width     int     // of the binary form, if fixed
	print     printer // nil if the field is the text
	fit       fitter  // nil if the text is the field form
	fitBinary fitter  // a shortcut past print and fit, for types that always fit
	freeText  bool    // may hold any character: checked, escaped and quoted
	nullForm  []byte  // what stands for NULL, if the type has none
}

// For chooses the codec of a type. The override is a `types:` value, or empty.
func For(t PGType, override string) (Codec, error) {
	codec := defaultCodec(t)
	holdsText := t.isText() && !t.Enum
	var needs string
	switch override {
	case "":
		return codec, nil
	case "STRING":
		if codec.Type == schema.String && !t.isArray() {
			return codec, nil
		}
		return outputCodec(), nil
	case "JSON":
		if holdsText || t.OID == pgtype.JSONBOID || t.isArray() {
			codec.Type = schema.JSON
			codec.fit = chain(codec.fit, fitJSON)
			return codec, nil
		}
		needs = "json, jsonb, text or an array"
	case "ARRAY":
		if t.isArray() {
			return repeatedCodec(t), nil
		}
		needs = "an array"
	case "NUMERIC", "BIGNUMERIC":
		if codec, ok := decimalOverride(t, schema.Type(override)); ok {
			return codec, nil
		}
		needs = "numeric, money or an integer"
	case "GEOGRAPHY":
		if holdsText || t.Name == "geometry" || t.Name == "geography" {
			codec.Type = schema.Geography
			codec.fit = fitGeography
			return codec, nil
		}
		needs = "a PostGIS type, or text that holds WKT or hex WKB"
	default:
		return Codec{}, problem.New(fmt.Sprintf("unknown type %q", override), "use STRING, JSON, ARRAY, NUMERIC, BIGNUMERIC or GEOGRAPHY")
	}
	return Codec{}, problem.New(fmt.Sprintf("%s cannot land as %s, which needs %s", t.Name, override, needs),
		"remove it from `types:`, or convert it under `computed:`")
}

// Select returns the SQL expression to COPY in binary for the value expr.
func (c Codec) Select(expr string) string {
	switch c.selectAs {
	case selectCast:
		return "(" + expr + ")::pg_catalog.text"
	case selectOutput:
		// IS NULL would also hold for a composite of NULLs.
		return "CASE pg_catalog.num_nulls(" + expr + ") WHEN 0 THEN pg_catalog.concat(" + expr + ") END"
	default:
		return expr
	}
}

func defaultCodec(t PGType) Codec {
	switch t.OID {
	case pgtype.BoolOID:
		return Codec{Type: schema.Bool, width: 1, print: printBool}
	case pgtype.Int2OID:
		return Codec{Type: schema.Int64, width: 2, print: printInt}
	case pgtype.Int4OID:
		return Codec{Type: schema.Int64, width: 4, print: printInt}
	case pgtype.Int8OID:
		return Codec{Type: schema.Int64, width: 8, print: printInt}
	case pgtype.OIDOID:
		return Codec{Type: schema.Int64, width: 4, print: printOID}
	case pgtype.Float4OID:
		// Go and PostgreSQL pick different shortest digits for some reals,
		// and those would be different FLOAT64 values.
		return Codec{Type: schema.Float64, selectAs: selectCast, fit: fitFloat}
	case pgtype.Float8OID:
		return Codec{Type: schema.Float64, width: 8, print: printFloat, fit: fitFloat}
	case pgtype.NumericOID:
		return numericCodec(t.Typmod)
	case MoneyOID:
		return Codec{Type: schema.Numeric, selectAs: selectCast, fit: moneyFitter(t.Decimals)}
	case pgtype.DateOID:
		return Codec{Type: schema.Date, width: 4, print: printDate, fit: dates.fit}
	case pgtype.TimeOID:
		return Codec{Type: schema.Time, width: 8, print: printTime, fit: fitTime}
	case pgtype.TimestampOID:
		return Codec{Type: schema.DateTime, width: 8, print: printTimestamp, fit: moments.fit}
	case pgtype.TimestamptzOID:
		return Codec{Type: schema.Timestamp, width: 8, print: printTimestamptz, fit: moments.fit}
	case pgtype.ByteaOID:
		return Codec{Type: schema.Bytes, print: printBytes, fit: fitHexBytes, fitBinary: fitBytes}
	case pgtype.UUIDOID:
		return Codec{Type: schema.String, width: 16, print: printUUID}
	case pgtype.JSONBOID:
		return Codec{Type: schema.String, print: printJSONB, freeText: true}
	}
	switch {
	case t.isText():
		return Codec{Type: schema.String, freeText: true}
	case t.isArray():
		return jsonArrayCodec(t)
	default:
		return outputCodec()
	}
}

func outputCodec() Codec { return Codec{Type: schema.String, selectAs: selectOutput, freeText: true} }

// chain fits by first, if there is one, and then by second.
func chain(first, second fitter) fitter {
	if first == nil {
		return second
	}
	return func(s *scratch, text []byte) ([]byte, verdict) {
		text, before := first(s, text)
		if text == nil {
			return nil, before
		}
		form, after := second(s, text)
		return form, max(before, after)
	}
}

// AppendText appends PostgreSQL's text for a field that COPY sent in binary. It returns nil if the field is malformed.
func (c *Codec) AppendText(dst, field []byte) []byte {
	switch {
	case c.print == nil:
		return append(dst, field...)
	case c.width != 0 && len(field) != c.width:
		return nil
	default:
		return c.print(dst, field)
	}
}

// text returns that text, in s.text or in field.
func (c *Codec) text(s *scratch, field []byte) ([]byte, error) {
	if c.print == nil {
		return field, nil
	}
	s.text = c.AppendText(s.text[:0], field)
	if s.text == nil {
		return nil, ErrMalformed
	}
	return s.text, nil
}

// form returns the field form of PostgreSQL's text.
func (c *Codec) form(s *scratch, text []byte) ([]byte, verdict) {
	if c.fit == nil {
		return text, fits
	}
	return c.fit(s, text)
}
