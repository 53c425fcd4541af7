package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	durationTerm = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([A-Za-z]+)\s*`)
	bareMinutes  = regexp.MustCompile(`^[\d.]+\s*m$`)
	rateForm     = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?)\s*([kmg]i?)?(bit/s|bps|b/s|b)$`)

	timeUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
	sizePrefixes = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
)

func parseDuration(text string) (time.Duration, error) {
	if text == "0" {
		return 0, nil
	}
	refusal := fmt.Errorf("got %s, want a time in s, m, h, d or w, such as 15m, 1h30m or 7d", show(text))
	var total float64
	rest := text
	for {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, refusal
		}
		if term[2] == "M" {
			return 0, minutesOrMonths(text)
		}
		number, err := strconv.ParseFloat(term[1], 64)
		unit, known := timeUnits[strings.ToLower(term[2])]
		total += number * float64(unit)
		if err != nil || !known || total >= math.MaxInt64 {
			return 0, refusal
		}
		rest = rest[len(term[0]):]
		if rest == "" {
			return time.Duration(math.Round(total)), nil
		}
	}
}

// parseRetention refuses 6m: meant as months, it would delete the history.
func parseRetention(text string) (time.Duration, error) {
	if bareMinutes.MatchString(text) {
		return 0, minutesOrMonths(text)
	}
	return parseDuration(text)
}

func minutesOrMonths(text string) error {
	return fmt.Errorf("%s could be minutes or months: write minutes as min, and months as days", show(text))
}

// parseRate returns bytes a second.
func parseRate(text string) (int64, error) {
	if text == "0" || strings.EqualFold(text, "unlimited") {
		return 0, nil
	}
	refusal := fmt.Errorf("got %s, want a rate such as 20MB/s, 500KiB/s or 100Mbit/s, or 0 for no limit", show(text))
	parts := rateForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, refusal
	}
	prefix := parts[2]
	unit := parts[3]
	number, err := strconv.ParseFloat(parts[1], 64)
	rate := number * sizePrefixes[strings.ToLower(prefix)]
	switch {
	case strings.EqualFold(unit, "bit/s"), unit == "bps":
		rate /= 8
	case unit == "BPS", unit[0] == 'b' && prefix != strings.ToLower(prefix):
		return 0, fmt.Errorf("%s could be bits or bytes: write MB/s or Mbit/s", show(text))
	}
	if err != nil || (rate < 1 && number != 0) || rate >= math.MaxInt64 {
		return 0, refusal
	}
	return int64(math.Round(rate)), nil
}
