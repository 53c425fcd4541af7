package config

import (
	"regexp"
	"strings"
)

// sqlText matches, in turn: comments, an escape string, a string, a quoted name, and the opening of a dollar quote.
var sqlText = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|\b[eE]'((?:\\.|''|[^'\\])*)'|'((?:''|[^'])*)'|"([^"]*)"|(\B\$\w*\$)`)

// splitSQL separates what PostgreSQL reads as code from what stands in quotes. Comments are in neither.
func splitSQL(sql string) (code string, quoted []string) {
	var outside []string
	for {
		parts := sqlText.FindStringSubmatch(sql)
		if parts == nil {
			return strings.Join(append(outside, sql), " "), quoted
		}
		span := sqlText.FindStringIndex(sql)
		outside = append(outside, sql[:span[0]])
		sql = sql[span[1]:]
		text := parts[1] + parts[2] + parts[3]
		dollarQuote := parts[4]
		if dollarQuote != "" {
			text, sql, _ = strings.Cut(sql, dollarQuote)
		}
		quoted = append(quoted, text)
	}
}
