package translate

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/dgryski/go-farm"

	"waybill.invalid/shared/sandbox/bigquery/internal/geography"
	"waybill.invalid/shared/sandbox/bigquery/internal/jsontext"
	"waybill.invalid/shared/sandbox/bigquery/internal/value"
)

// signature is one form of a function that gives NULL for any NULL argument.
type signature struct {
	result value.Type
	eval   value.Eval
	params []value.Type
}

func takes(result value.Type, eval value.Eval, params ...value.Type) []signature {
	return []signature{{result, eval, params}}
}

// takesText gives the forms whose arguments are all STRING or all BYTES.
func takesText(result value.Type, eval value.Eval, arity int) []signature {
	return []signature{
		{result, eval, slices.Repeat([]value.Type{value.String}, arity)},
		{result, eval, slices.Repeat([]value.Type{value.Bytes}, arity)},
	}
}

var scalars = map[string][]signature{
	"&":           takes(value.Int64, bitAnd, value.Int64, value.Int64),
	"IS_NAN":      takes(value.Bool, toInt(func(v *value.Value) int64 { return value.Truth(math.IsNaN(v.Float())) }), value.Float64),
	"IS_INF":      takes(value.Bool, toInt(func(v *value.Value) int64 { return value.Truth(math.IsInf(v.Float(), 0)) }), value.Float64),
	"STARTS_WITH": takesText(value.Bool, textTest(bytes.HasPrefix), 2),
	"ENDS_WITH":   takesText(value.Bool, textTest(bytes.HasSuffix), 2),
	"BYTE_LENGTH": takesText(value.Int64, toInt(byteLength), 1),
	"LENGTH": slices.Concat(
		takes(value.Int64, toInt(func(v *value.Value) int64 { return int64(utf8.RuneCount(v.Bytes)) }), value.String),
		takes(value.Int64, toInt(byteLength), value.Bytes)),
	"SUBSTR": slices.Concat(
		takes(value.String, substring, value.String, value.Int64),
		takes(value.String, substring, value.String, value.Int64, value.Int64)),
	"ARRAY_TO_STRING": slices.Concat(
		takes(value.String, joinArray, value.String.Array(), value.String),
		takes(value.String, joinArray, value.String.Array(), value.String, value.String)),
	"REGEXP_EXTRACT": takes(value.String, regexpExtract, value.String, value.String),
	"LOWER":          takes(value.String, toText(func(_, text []byte) []byte { return bytes.ToLower(text) }), value.String),
	"UPPER":          takes(value.String, toText(func(_, text []byte) []byte { return bytes.ToUpper(text) }), value.String),
	"FROM_BASE64":    takes(value.Bytes, fromBase64, value.String),
	"TO_BASE64":      takes(value.String, toText(base64.StdEncoding.AppendEncode), value.Bytes),
	"TO_HEX":         takes(value.String, toText(hex.AppendEncode), value.Bytes),
	"MD5": takesText(value.Bytes, toText(func(dst, text []byte) []byte {
		sum := md5.Sum(text)
		return append(dst, sum[:]...)
	}), 1),
	"SHA256": takesText(value.Bytes, toText(func(dst, text []byte) []byte {
		sum := sha256.Sum256(text)
		return append(dst, sum[:]...)
	}), 1),
	"FARM_FINGERPRINT": takesText(value.Int64, toInt(func(v *value.Value) int64 { return int64(farm.Fingerprint64(v.Bytes)) }), 1),
	"TIMESTAMP_MICROS": takes(value.Timestamp, timestampMicros, value.Int64),
	"UNIX_MICROS":      takes(value.Int64, toInt(func(v *value.Value) int64 { return v.Int }), value.Timestamp),
	"UNIX_DATE":        takes(value.Int64, toInt(func(v *value.Value) int64 { return v.Int }), value.Date),
	"DATE": slices.Concat(
		takes(value.Date, value.Cast(value.Timestamp, value.Date), value.Timestamp),
		takes(value.Date, value.Cast(value.DateTime, value.Date), value.DateTime)),
	"PARSE_JSON": slices.Concat(
		takes(value.JSON, func(args []value.Value, out *value.Value) error {
			return parseJSON(args[0].Bytes, jsontext.Exact, out)
		}, value.String),
		takes(value.JSON, func(args []value.Value, out *value.Value) error {
			return parseJSON(args[0].Bytes, jsontext.WideNumbers(args[1].Bytes), out)
		}, value.String, value.String)),
	"ST_GEOGFROM": takes(value.Geography, geographyFrom, value.String),
	"ST_ASTEXT":   takes(value.String, concatenate, value.Geography),
}

func (t *translator) scalar(name string, args []expr) bound {
	forms, known := scalars[name]
	if name == "CONCAT" {
		forms, known = takesText(value.String, concatenate, max(len(args), 1)), true
		forms[1].result = value.Bytes
	}
	if !known {
		refuse("Function not found in the sandbox, or given the wrong number of arguments: %s", name)
	}
	for _, form := range forms {
		if slices.EqualFunc(args, form.params, expr.coerces) {
			for i, param := range form.params {
				args[i] = t.convert(args[i], param)
			}
			return bound{name, form.result, value.Strict(form.eval), args}
		}
	}
	refuse("No matching signature for function %s for argument types: %s", name, typeNames(args))
	return bound{}
}

func toInt(f func(*value.Value) int64) value.Eval {
	return func(args []value.Value, out *value.Value) error {
		out.Int = f(&args[0])
		return nil
	}
}

func toText(appendResult func(dst, text []byte) []byte) value.Eval {
	return func(args []value.Value, out *value.Value) error {
		out.Bytes = appendResult(out.Bytes, args[0].Bytes)
		return nil
	}
}

func textTest(f func(a, b []byte) bool) value.Eval {
	return func(args []value.Value, out *value.Value) error {
		out.Int = value.Truth(f(args[0].Bytes, args[1].Bytes))
		return nil
	}
}

func byteLength(v *value.Value) int64 { return int64(len(v.Bytes)) }

func bitAnd(args []value.Value, out *value.Value) error {
	out.Int = args[0].Int & args[1].Int
	return nil
}

func concatenate(args []value.Value, out *value.Value) error {
	for i := range args {
		out.Bytes = append(out.Bytes, args[i].Bytes...)
	}
	return nil
}

func substring(args []value.Value, out *value.Value) error {
	skip := func(text []byte, characters int64) []byte {
		for ; characters > 0 && len(text) > 0; characters-- {
			_, size := utf8.DecodeRune(text)
			text = text[size:]
		}
		return text
	}
	text, position := args[0].Bytes, args[1].Int
	if position < 0 {
		position += int64(utf8.RuneCount(text)) + 1
	}
	if text = skip(text, position-1); len(args) == 3 {
		if args[2].Int < 0 {
			return errors.New("third argument in SUBSTR() cannot be negative")
		}
		text = text[:len(text)-len(skip(text, args[2].Int))]
	}
	out.Bytes = text
	return nil
}

func joinArray(args []value.Value, out *value.Value) error {
	var separator []byte
	for i := range args[0].List {
		element := &args[0].List[i]
		if element.Null && len(args) == 3 {
			element = &args[2]
		}
		if !element.Null {
			out.Bytes, separator = append(append(out.Bytes, separator...), element.Bytes...), args[1].Bytes
		}
	}
	return nil
}

func fromBase64(args []value.Value, out *value.Value) (err error) {
	encoding, text := base64.StdEncoding, args[0].Bytes
	if len(text)%4 != 0 {
		encoding = base64.RawStdEncoding
	}
	if out.Bytes, err = encoding.AppendDecode(out.Bytes, text); err != nil || bytes.ContainsAny(text, "\r\n") {
		return errors.New("failed to decode invalid base64 string")
	}
	return nil
}

func timestampMicros(args []value.Value, out *value.Value) error {
	if out.Int = args[0].Int; out.Int < value.MinMicros || out.Int > value.MaxMicros {
		return fmt.Errorf("input value %d to TIMESTAMP_MICROS is out of range", out.Int)
	}
	return nil
}

func geographyFrom(args []value.Value, out *value.Value) error {
	text, err := geography.Parse(string(args[0].Bytes))
	out.Bytes = append(out.Bytes, text...)
	return err
}
