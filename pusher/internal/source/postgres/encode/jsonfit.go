package encode

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	farm "github.com/dgryski/go-farm"
)

// maxJSONDepth is the nesting that BigQuery's JSON type holds.
const maxJSONDepth = 500

// fitJSON gives NULL for text that PARSE_JSON would refuse, and marks as
// altered what it would change. Notation, spaces and key order do not count.
func fitJSON(s *scratch, text []byte) ([]byte, verdict) {
	if !json.Valid(text) {
		return nil, altered
	}
	walk := jsonWalk{scratch: s, rest: text}
	s.keys = s.keys[:0]
	walk.members(0)
	switch {
	case walk.refused:
		return nil, altered
	case walk.changed:
		return text, altered
	default:
		return text, fits
	}
}

// jsonWalk passes once over valid JSON.
type jsonWalk struct {
	*scratch
	rest             []byte
	changed, refused bool
}

// members walks to the end of the current object, array or document.
func (w *jsonWalk) members(depth int) {
	w.refused = w.refused || depth > maxJSONDepth
	firstKey := len(w.keys)
	for len(w.rest) > 0 && !w.refused {
		c := w.rest[0]
		if c == '-' || isDigit(c) {
			w.number()
			continue
		}
		w.rest = w.rest[1:]
		switch c {
		case '"':
			w.string()
		case ':':
			// A collision only keeps one more exact text.
			w.keys = append(w.keys, farm.Fingerprint64(w.element))
		case '{', '[':
			w.members(depth + 1)
		case '}', ']':
			keys := w.keys[firstKey:]
			slices.Sort(keys)
			w.changed = w.changed || len(slices.Compact(keys)) < len(keys)
			w.keys = w.keys[:firstKey]
			return
		}
	}
}

// string leaves the string's value in w.element.
func (w *jsonWalk) string() {
	const (
		letters  = `"\/bfnrt`
		meanings = "\"\\/\b\f\n\r\t"
	)
	w.element = w.element[:0]
	for {
		plain := bytes.IndexAny(w.rest, `"\`)
		w.element = append(w.element, w.rest[:plain]...)
		w.rest = w.rest[plain:]
		if w.rest[0] == '"' {
			w.rest = w.rest[1:]
			return
		}
		i := bytes.IndexByte([]byte(letters), w.rest[1])
		if i >= 0 {
			w.element = append(w.element, meanings[i])
			w.rest = w.rest[2:]
			continue
		}
		r := w.codeUnit()
		if utf16.IsSurrogate(r) {
			r = utf16.DecodeRune(r, w.codeUnit())
			w.refused = w.refused || r == utf8.RuneError
		}
		w.element = utf8.AppendRune(w.element, r)
	}
}

// codeUnit consumes a \uXXXX escape, if one comes next.
func (w *jsonWalk) codeUnit() rune {
	digits, found := bytes.CutPrefix(w.rest, []byte(`\u`))
	if !found {
		return utf8.RuneError
	}
	w.rest = digits[4:]
	unit, err := strconv.ParseUint(string(digits[:4]), 16, 16)
	w.refused = w.refused || err != nil
	return rune(unit)
}

// number checks that an int64, a uint64 or a float64 holds the next number.
func (w *jsonWalk) number() {
	rest := bytes.TrimLeft(w.rest, "0123456789+-.eE")
	number := w.rest[:len(w.rest)-len(rest)]
	w.rest = rest
	value, err := strconv.ParseFloat(string(number), 64)
	switch {
	case err != nil:
		w.refused = true
	case !bytes.ContainsAny(number, ".eE"):
		widest := "18446744073709551615"
		if number[0] == '-' {
			widest = "-9223372036854775808"
		}
		w.changed = w.changed || len(number) > len(widest) || (len(number) == len(widest) && string(number) > widest)
	default:
		var shortest [32]byte
		w.changed = w.changed || !sameDigits(number, strconv.AppendFloat(shortest[:0], value, 'e', -1, 64))
	}
}

// sameDigits compares the significant digits of two nearly equal numbers.
func sameDigits(a, b []byte) bool {
	a = significand(a)
	b = significand(b)
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a = bytes.TrimPrefix(a[1:], []byte("."))
		b = bytes.TrimPrefix(b[1:], []byte("."))
	}
	return len(a) == 0 && len(b) == 0
}

func significand(number []byte) []byte {
	exponent := bytes.IndexAny(number, "eE")
	if exponent >= 0 {
		number = number[:exponent]
	}
	return bytes.Trim(number, "-0.")
}
