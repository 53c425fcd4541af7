package encode

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
)

const (
	hexPrefix    = `\x`
	jsonbVersion = 1
)

var (
	// A record has these forms.
	infinityForm      = []byte("inf")
	minusInfinityForm = []byte("-inf")
	nanForm           = []byte("nan")
	negativeZero      = []byte("-0")
	empty             = []byte{}

	// PostgreSQL prints these.
	nanText       = []byte("NaN")
	infinityText  = []byte("Infinity")
	minusInfinity = []byte("-Infinity")
)

// Int reads a big-endian integer of 2, 4 or 8 bytes. Any other field gives 0.
func Int(field []byte) int64 {
	switch len(field) {
	case 2:
		return int64(int16(binary.BigEndian.Uint16(field)))
	case 4:
		return int64(int32(binary.BigEndian.Uint32(field)))
	case 8:
		return int64(binary.BigEndian.Uint64(field))
	default:
		return 0
	}
}

func printBool(dst, field []byte) []byte {
	if field[0] == 0 {
		return append(dst, 'f')
	}
	return append(dst, 't')
}

func printInt(dst, field []byte) []byte { return strconv.AppendInt(dst, Int(field), 10) }

func printOID(dst, field []byte) []byte {
	return strconv.AppendUint(dst, uint64(binary.BigEndian.Uint32(field)), 10)
}

func printFloat(dst, field []byte) []byte {
	value := math.Float64frombits(binary.BigEndian.Uint64(field))
	notation := byte('f')
	size := math.Abs(value)
	switch {
	case math.IsNaN(value):
		return append(dst, nanText...)
	case math.IsInf(value, 1):
		return append(dst, infinityText...)
	case math.IsInf(value, -1):
		return append(dst, minusInfinity...)
	case size >= 1e15 || (size < 1e-4 && size != 0):
		notation = 'e'
	}
	return strconv.AppendFloat(dst, value, notation, -1, 64)
}

func fitFloat(_ *scratch, text []byte) ([]byte, verdict) {
	switch string(text) {
	case "NaN":
		return nanForm, fits
	case "Infinity":
		return infinityForm, fits
	case "-Infinity":
		return minusInfinityForm, fits
	case "-0": // BigQuery does not promise to keep the sign
		return negativeZero, altered
	default:
		return text, fits
	}
}

func printUUID(dst, field []byte) []byte {
	var text [36]byte
	hex.Encode(text[0:], field[:4])
	hex.Encode(text[9:], field[4:6])
	hex.Encode(text[14:], field[6:8])
	hex.Encode(text[19:], field[8:10])
	hex.Encode(text[24:], field[10:])
	text[8] = '-'
	text[13] = '-'
	text[18] = '-'
	text[23] = '-'
	return append(dst, text[:]...)
}

func printJSONB(dst, field []byte) []byte {
	if len(field) < 2 || field[0] != jsonbVersion {
		return nil
	}
	return append(dst, field[1:]...)
}

func printBytes(dst, field []byte) []byte { return hex.AppendEncode(append(dst, hexPrefix...), field) }

func fitBytes(s *scratch, raw []byte) ([]byte, verdict) {
	if len(raw) == 0 {
		return empty, fits
	}
	s.value = base64.StdEncoding.AppendEncode(s.value[:0], raw)
	return s.value, fits
}

func fitHexBytes(s *scratch, text []byte) ([]byte, verdict) {
	digits, ok := bytes.CutPrefix(text, []byte(hexPrefix))
	raw, err := hex.AppendDecode(s.escaped[:0], digits)
	if !ok || err != nil {
		return nil, malformed
	}
	s.escaped = raw
	return fitBytes(s, raw)
}
