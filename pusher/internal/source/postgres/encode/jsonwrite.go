package encode

import "strconv"

// appendJSONString takes valid UTF-8. Unlike encoding/json it does not allocate.
func appendJSONString(dst, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		}
	}
	return append(dst, '"')
}

func appendJSONBool(dst, text []byte) []byte { return strconv.AppendBool(dst, string(text) == "t") }

// appendJSONNumber quotes NaN and the infinities, which JSON has no number for.
func appendJSONNumber(dst, text []byte) []byte {
	if len(text) == 0 || !isDigit(text[len(text)-1]) {
		return appendJSONString(dst, text)
	}
	return append(dst, text...)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
