package lineage

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The catalog has no tree for SQL that is kept as text. Such SQL is taken to read whatever it names.

var (
	plainName  = regexp.MustCompile(`[\pL_][\pL\pN_$]*`)
	quotedName = regexp.MustCompile(`"((?:[^"]|"")+)"`)
	// star matches SELECT *, t.* and TABLE t, but neither count(*) nor a product.
	star = regexp.MustCompile(`(?i)(\bselect|\bdistinct|[.,])\s*\*|\btable\s`)
)

// SelectsAll reports whether SQL may select columns without naming them.
func SelectsAll(sql string) bool { return star.MatchString(sql) }

// sqlText is what a piece of SQL may name.
type sqlText struct {
	names      map[string]bool
	selectsAll bool
}

func readText(sql string) sqlText {
	text := sqlText{names: map[string]bool{}, selectsAll: SelectsAll(sql)}
	for _, name := range plainName.FindAllString(sql, -1) {
		text.names[name] = true
		text.names[strings.ToLower(name)] = true
	}
	for _, match := range quotedName.FindAllStringSubmatch(sql, -1) {
		text.names[strings.ReplaceAll(match[1], `""`, `"`)] = true
	}
	return text
}

func (t sqlText) sortedNames() []string { return slices.Sorted(maps.Keys(t.names)) }

// mayRead reports whether the SQL may read a column of a relation that it names.
func (t sqlText) mayRead(column string) bool { return t.selectsAll || t.names[column] }
