package config

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const longDate = "2 January 2006"

var (
	// timeForm splits text into a date, a clock, AM or PM, and a zone.
	timeForm = regexp.MustCompile(`^(.+?)(?:(?:T|,? AT |,? )(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?|\d{6}|\d{1,2}) ?([AP]M)? ?` +
		`(?:UTC|GMT|Z)? ?([+-]\d\d(?::?\d\d)?)?(?: UTC)?| UTC|Z)?$`)
	ordinal   = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b`)
	dateMarks = strings.NewReplacer("/", " ", "-", " ", ".", " ", ",", " ", "SEPTEMBER", "SEP", "SEPT", "SEP")

	dateLayouts = []string{
		"2006 1 2", "20060102", "2 1 2006", "1 2 2006",
		"2 Jan 2006", longDate, "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2006 January 2",
	}
	clockLayouts = []string{"15:04:05", "15:04", "150405", "15", "3:04:05PM", "3:04PM", "3PM"}
	zoneLayouts  = []string{"", "-07:00", "-0700", "-07"}
)

// ParseTime reads a date as people type it, with an optional time and offset,
// and returns it in UTC. Without an offset it is taken as UTC. A date that
// reads in two ways, such as 03/04/2024, is refused.
func ParseTime(text string) (time.Time, error) {
	refusal := fmt.Errorf("cannot read %s as a date: write it as 2024-03-04, 2024-03-04 15:30 or 2024-03-04T15:30:00+01:00", show(text))
	parts := timeForm.FindStringSubmatch(strings.ToUpper(singleSpaced(text)))
	if parts == nil {
		return time.Time{}, refusal
	}
	dates := readings(singleSpaced(dateMarks.Replace(ordinal.ReplaceAllString(parts[1], "$1"))))
	if len(dates) == 0 {
		return time.Time{}, refusal
	}
	first := dates[0]
	last := dates[len(dates)-1]
	if !first.Equal(last) {
		return time.Time{}, fmt.Errorf("%s could be %s or %s: write %s or %s", show(text),
			first.Format(longDate), last.Format(longDate), first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	if parts[2] == "" {
		return dates[0], nil
	}
	whole := dates[0].Format(time.DateOnly) + " " + parts[2] + parts[3] + parts[4]
	for _, clock := range clockLayouts {
		for _, zone := range zoneLayouts {
			moment, err := time.Parse(time.DateOnly+" "+clock+zone, whole)
			if err == nil {
				return moment.UTC(), nil
			}
		}
	}
	return time.Time{}, refusal
}

func readings(date string) (dates []time.Time) {
	for _, layout := range dateLayouts {
		reading, err := time.Parse(layout, date)
		if err == nil {
			dates = append(dates, reading)
		}
	}
	return dates
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }
