package projection

import (
	"regexp"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// These read SQL by its text. They may find too much, as in a comment, which costs some work but gives no wrong value.

const identifier = `("(?:[^"]|"")+"|[\pL_][\pL\pN_$]*)`

var (
	call = regexp.MustCompile(identifier + `\s*\(`)
	// relationOrCall finds the names that the search_path resolves. Those with a schema have a point before or after.
	relationOrCall = regexp.MustCompile(`(?i)\b(?:from|join|table|only)\s+` + identifier + `(\s*\.)?|(\.\s*)?` + identifier + `\s*\(`)
	// lastName finds every name but those before a point.
	lastName = regexp.MustCompile(identifier + `(\s*\.)?`)
	field    = regexp.MustCompile(`\.\s*` + identifier)
	operator = regexp.MustCompile("[-+*/<>=~!@#%^&|`?]+")
	literal  = regexp.MustCompile(`'[^']*'`)
)

func callsIn(sql string) pg.Calls {
	return pg.Calls{Names: bareNames(sql, call), Fields: bareNames(sql, field), Operators: operator.FindAllString(sql, -1)}
}

// bareNames returns the identifiers that a pattern finds in SQL, as PostgreSQL stores them, unless it finds a point beside them.
func bareNames(sql string, pattern *regexp.Regexp) []string {
	var names []string
	for _, match := range pattern.FindAllStringSubmatch(sql, -1) {
		name := strings.Join(match[1:], "")
		switch {
		case strings.HasPrefix(name, ".") || strings.HasSuffix(name, "."):
		case strings.HasPrefix(name, `"`):
			names = append(names, strings.ReplaceAll(name[1:len(name)-1], `""`, `"`))
		default:
			names = append(names, strings.ToLower(name))
		}
	}
	return names
}

// mentions reports whether SQL may name a column or a table.
func mentions(sql, name string) bool {
	word := regexp.QuoteMeta(strings.ReplaceAll(name, `"`, `""`))
	found, err := regexp.MatchString(`(?i)(^|\W)`+word+`($|\W)`, sql)
	return found || err != nil
}
