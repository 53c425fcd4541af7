package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxShownChars = 60

// secret matches text that may be, or hold, a connection string's password.
var secret = regexp.MustCompile(`(?is)://|:.*@|password\s*[=:]|pwd\s*=`)

// show quotes text from the file for a message.
func show(text string) string {
	if secret.MatchString(text) {
		return "(not shown, as it may hold a password)"
	}
	return fmt.Sprintf("%.*q", maxShownChars, text)
}

// advise says what to do about a key that is none of known.
func advise(p pair, known []string) string {
	key := strings.ToLower(p.key)
	atTop := slices.Contains(known, "tables")
	switch {
	case atTop && slices.Contains(settingNames(tableSettings), key):
		return "move it under a table, or under `defaults:`"
	case !atTop && slices.Contains(settingNames(fileSettings), key):
		return "move it to the top level, with no indent"
	case slices.Contains([]string{"host", "port", "user", "password", "database", "dbname"}, key):
		return "connection details go in `source:`, PG* variables or ~/.pgpass"
	}
	closest, near := nearest(key, known)
	switch {
	case near:
		return fmt.Sprintf("did you mean %q?", closest)
	case strings.Contains(key, ":"):
		return "put a space after the colon"
	case strings.Contains(key, "."):
		return "if it is a table, indent it one level under `tables:`"
	case p.value.kind == null && !atTop:
		return "inside { }, put quotes around a value that holds a comma, and [ ] around a list"
	default:
		return fmt.Sprintf("the nearest is %q, and docs/config.md lists them all", closest)
	}
}

// nearest returns the candidate most like word, and whether a typo explains the difference.
func nearest(word string, candidates []string) (closest string, near bool) {
	word = word[:min(len(word), maxShownChars)]
	distance := func(candidate string) int { return levenshtein.ComputeDistance(word, candidate) }
	closest = slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
	return closest, distance(closest) <= max(2, len(closest)/3)
}
