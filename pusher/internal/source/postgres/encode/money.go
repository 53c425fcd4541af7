package encode

import (
	"bytes"
	"slices"
)

// MoneyOID is the OID of the type money.
const MoneyOID = 790

// moneyFitter reads money in any locale's form. The digits are the stored
// whole number, so the locale that printed them need not be the one that places the point.
func moneyFitter(decimals int) fitter {
	return func(s *scratch, text []byte) ([]byte, verdict) {
		s.value = s.value[:0]
		if bytes.ContainsAny(text, "-(−") {
			s.value = append(s.value, '-')
		}
		sign := len(s.value)
		digits := 0
		for _, c := range text {
			if c >= '0' && c <= '9' {
				digits++
				if c != '0' || len(s.value) > sign {
					s.value = append(s.value, c)
				}
			}
		}
		if digits == 0 {
			return nil, malformed
		}
		for len(s.value)-sign <= decimals {
			s.value = slices.Insert(s.value, sign, '0')
		}
		if decimals > 0 {
			s.value = slices.Insert(s.value, len(s.value)-decimals, '.')
		}
		return s.value, fits
	}
}
