package encode

import (
	"bytes"
	"math"
	"strconv"
	"time"
)

const (
	postgresEpoch   = 946_684_800 // 2000-01-01, in Unix seconds
	firstDayAD      = -730_119    // 0001-01-01, in days from then
	secondsPerDay   = 86_400
	microsPerSecond = 1_000_000
	microsPerDay    = secondsPerDay * microsPerSecond
	utcSuffix       = "+00"
	bcSuffix        = " BC"
)

// calendarRange holds the first and last value of a BigQuery type.
type calendarRange struct{ first, last []byte }

var (
	dates   = &calendarRange{[]byte("0001-01-01"), []byte("9999-12-31")}
	moments = &calendarRange{[]byte("0001-01-01 00:00:00"), []byte("9999-12-31 23:59:59.999999")}

	lastTime       = []byte("23:59:59.999999")
	infiniteFuture = []byte("infinity")
	infinitePast   = []byte("-infinity")
)

func (r *calendarRange) fit(_ *scratch, text []byte) ([]byte, verdict) {
	switch {
	case len(text) < len(infiniteFuture):
		return nil, malformed
	case text[0] == '-' || bytes.HasSuffix(text, []byte(bcSuffix)):
		return r.first, altered
	case text[len("9999")] != '-': // infinity, or a longer year
		return r.last, altered
	default:
		return bytes.TrimSuffix(text, []byte(utcSuffix)), fits
	}
}

func fitTime(_ *scratch, text []byte) ([]byte, verdict) {
	if string(text) == "24:00:00" {
		return lastTime, altered
	}
	return text, fits
}

func printDate(dst, field []byte) []byte {
	days := Int(field)
	switch days {
	case math.MaxInt32:
		return append(dst, infiniteFuture...)
	case math.MinInt32:
		return append(dst, infinitePast...)
	}
	return appendEra(appendDate(dst, days), days)
}

func printTime(dst, field []byte) []byte {
	micros := Int(field)
	if micros < 0 || micros > microsPerDay {
		return nil
	}
	return appendClock(dst, uint64(micros))
}

func printTimestamp(dst, field []byte) []byte { return appendMoment(dst, Int(field), false) }

func printTimestamptz(dst, field []byte) []byte { return appendMoment(dst, Int(field), true) }

func appendMoment(dst []byte, micros int64, zoned bool) []byte {
	switch micros {
	case math.MaxInt64:
		return append(dst, infiniteFuture...)
	case math.MinInt64:
		return append(dst, infinitePast...)
	}
	days := micros / microsPerDay
	clock := micros % microsPerDay
	if clock < 0 {
		days--
		clock += microsPerDay
	}
	dst = appendClock(append(appendDate(dst, days), ' '), uint64(clock))
	if zoned {
		dst = append(dst, utcSuffix...)
	}
	return appendEra(dst, days)
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(postgresEpoch+days*secondsPerDay, 0).UTC().Date()
	if year <= 0 {
		year = 1 - year
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year), 10)
	} else {
		dst = appendPair(appendPair(dst, uint(year)/100), uint(year)%100)
	}
	dst = appendPair(append(dst, '-'), uint(month))
	return appendPair(append(dst, '-'), uint(day))
}

func appendEra(dst []byte, days int64) []byte {
	if days < firstDayAD {
		return append(dst, bcSuffix...)
	}
	return dst
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds := uint(micros / microsPerSecond)
	fraction := uint(micros % microsPerSecond)
	dst = appendPair(dst, seconds/3600)
	dst = appendPair(append(dst, ':'), seconds/60%60)
	dst = appendPair(append(dst, ':'), seconds%60)
	if fraction == 0 {
		return dst
	}
	dst = appendPair(append(dst, '.'), fraction/10_000)
	dst = appendPair(appendPair(dst, fraction/100%100), fraction%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}
