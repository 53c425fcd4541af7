package encode

import (
	"bytes"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"

	"waybill.invalid/shared/schema"
)

// decimalRange is what one of BigQuery's decimal types holds.
type decimalRange struct {
	fullDigits int // before the point, where every digit may be 9
	scale      int
	lowest     []byte // without its sign it is the highest
}

var decimalRanges = map[schema.Type]*decimalRange{
	schema.Numeric:    {29, 9, []byte("-99999999999999999999999999999.999999999")},
	schema.BigNumeric: {38, 38, []byte("-578960446186580977117854925043439539266.34992332820282019728792003956564819967")},
}

// The sign word of a binary numeric.
const (
	signPlus          = 0x0000
	signMinus         = 0x4000
	signNaN           = 0xC000
	signInfinity      = 0xD000
	signMinusInfinity = 0xF000
)

// minTypmod is added to every typmod; a lower one means that there is none.
const minTypmod = 4

func unpack(typmod int32) (precision, scale int) {
	packed := int(typmod - minTypmod)
	return packed >> 16, (packed&0x7ff ^ 0x400) - 0x400 // the scale is 11 bits, signed
}

// IsSmallWhole reports whether the type is a numeric whose every number is an INT64 too.
func (t PGType) IsSmallWhole() bool {
	precision, scale := unpack(t.Typmod)
	return t.OID == pgtype.NumericOID && t.Typmod >= minTypmod && scale == 0 && precision <= 18
}

func numericCodec(typmod int32) Codec {
	if typmod < minTypmod {
		return decimalCodec(schema.BigNumeric)
	}
	precision, scale := unpack(typmod)
	for _, target := range []schema.Type{schema.Numeric, schema.BigNumeric} {
		r := decimalRanges[target]
		if precision-scale <= r.fullDigits && scale <= r.scale {
			return decimalCodec(target)
		}
	}
	return Codec{Type: schema.String, print: printNumeric}
}

func decimalCodec(target schema.Type) Codec {
	return Codec{Type: target, print: printNumeric, fit: decimalRanges[target].fit}
}

func decimalOverride(t PGType, target schema.Type) (Codec, bool) {
	codec := defaultCodec(t)
	switch {
	case t.OID == pgtype.NumericOID:
		return decimalCodec(target), true
	case t.OID == MoneyOID || codec.Type == schema.Int64: // these fit either type
		codec.Type = target
		return codec, true
	default:
		return Codec{}, false
	}
}

// printNumeric reads a header of four words, then digits in base 10,000.
func printNumeric(text, field []byte) []byte {
	const headerBytes = 8
	if len(field) < headerBytes || len(field) != headerBytes+2*int(binary.BigEndian.Uint16(field)) {
		return nil
	}
	weight := int(Int(field[2:4]))
	scale := int(binary.BigEndian.Uint16(field[6:]))
	groups := field[headerBytes:]
	switch binary.BigEndian.Uint16(field[4:]) {
	case signPlus:
	case signMinus:
		text = append(text, '-')
	case signNaN:
		return append(text, nanText...)
	case signInfinity:
		return append(text, infinityText...)
	case signMinusInfinity:
		return append(text, minusInfinity...)
	default:
		return nil
	}
	start := len(text)
	for i := min(0, weight); i <= weight; i++ {
		text = appendGroup(text, groups, i)
	}
	whole := text[start:]
	for len(whole) > 1 && whole[0] == '0' {
		whole = whole[1:]
	}
	text = append(text[:start], whole...)
	if scale > 0 {
		text = append(text, '.')
		end := len(text) + scale
		for i := weight + 1; len(text) < end; i++ {
			text = appendGroup(text, groups, i)
		}
		text = text[:end]
	}
	return text
}

// appendGroup writes four digits. Groups of zeros at either end are not sent.
func appendGroup(dst, groups []byte, i int) []byte {
	var group uint
	if i >= 0 && 2*i < len(groups) {
		group = uint(binary.BigEndian.Uint16(groups[2*i:]))
	}
	return appendPair(appendPair(dst, group/100), group%100)
}

func appendPair(dst []byte, n uint) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func (r *decimalRange) fit(s *scratch, text []byte) ([]byte, verdict) {
	size, negative := bytes.CutPrefix(text, []byte("-"))
	extreme := r.lowest
	if !negative {
		extreme = extreme[1:]
	}
	switch string(size) {
	case "NaN":
		return nil, altered
	case "Infinity":
		return extreme, altered
	}
	whole, fraction, _ := bytes.Cut(size, []byte("."))
	if len(whole) <= r.fullDigits && len(fraction) <= r.scale {
		return text, fits
	}
	outcome := fits
	if len(fraction) > r.scale {
		excess := fraction[r.scale:]
		text = text[:len(text)-len(excess)]
		if len(bytes.TrimRight(excess, "0")) > 0 {
			outcome = altered
			text = round(s, text, excess[0])
		}
	}
	if r.exceeded(text) {
		return extreme, altered
	}
	return text, outcome
}

// exceeded takes a decimal with no more decimals than the scale.
func (r *decimalRange) exceeded(text []byte) bool {
	size := bytes.TrimPrefix(text, []byte("-"))
	highest := r.lowest[1:]
	whole, _, _ := bytes.Cut(size, []byte("."))
	most := bytes.IndexByte(highest, '.')
	if len(whole) != most {
		return len(whole) > most
	}
	return bytes.Compare(size, highest) > 0
}

// round finishes a cut decimal, half away from zero, given the next digit.
func round(s *scratch, cut []byte, next byte) []byte {
	size, negative := bytes.CutPrefix(cut, []byte("-"))
	s.value = append(append(s.value[:0], "-0"...), size...) // room for a sign and a carry
	digits := s.value
	for i := len(digits) - 1; next >= '5'; i-- {
		if digits[i] == '9' {
			digits[i] = '0'
		} else if digits[i] != '.' {
			digits[i]++
			break
		}
	}
	start := 1
	if digits[start] == '0' {
		start++
	}
	if negative && len(bytes.Trim(digits[start:], "0.")) > 0 {
		start--
		digits[start] = '-'
	}
	return digits[start:]
}

// Alike reports whether two of PostgreSQL's texts land as one value, as 1.0 and 1.00 do.
func (c Codec) Alike(a, b []byte) bool {
	if c.Type != schema.Numeric && c.Type != schema.BigNumeric && c.Type != schema.Float64 {
		return bytes.Equal(a, b)
	}
	plain := func(text []byte) []byte {
		if bytes.Equal(text, negativeZero) {
			return text[1:]
		}
		if bytes.IndexByte(text, '.') >= 0 && c.Type != schema.Float64 {
			return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		return text
	}
	return bytes.Equal(plain(a), plain(b))
}
