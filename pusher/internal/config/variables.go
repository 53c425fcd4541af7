package config

import (
	"regexp"
	"slices"
	"strings"
)

// Nothing in a config is expanded. This file tells a variable, which is refused,
// from a password, a name or an SQL literal that only looks like one.

const variableForm = `\$\{([A-Za-z_][\w.]*)(?:[:?+=-][^}]*)?\}`

var (
	// variable matches ${NAME} and ${NAME:-default}.
	variable     = regexp.MustCompile(variableForm)
	onlyVariable = regexp.MustCompile(`^` + variableForm + `$`)
	// bracketedVariable matches a line with a variable inside [ ] or { }, before any quote.
	bracketedVariable = regexp.MustCompile(`^[^#'"]*[\[{][^#'"]*` + variableForm)
	// otherVariable matches $NAME, $(NAME) and {{ name }} where a value starts.
	otherVariable = regexp.MustCompile(`(?:^|[\s=:/@,'])\$(?:[A-Z_]|\()|\{\{.*\}\}`)

	// sourcePassword matches a connection string's password: in a URL's authority, in its query, or after password=.
	sourcePassword = regexp.MustCompile(`://[^:/@]*:([^/@]*)@|[?&]\w*password=([^&]*)|password\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)*))`)
)

// place is a kind of text in the file.
type place int

const (
	inValue place = iota
	inSource
	inName
	inSQL
)

var places = map[string]place{
	"source":       inSource,
	"where":        inSQL,
	"query":        inSQL,
	"computed":     inSQL,
	"tables":       inName,
	"cursor":       inName,
	"key":          inName,
	"columns":      inName,
	"exclude":      inName,
	"partition_by": inName,
	"cluster_by":   inName,
}

const writeItOut = "write the value itself, or make the file from a template with envsubst"

// insteadOfVariable says what to use in a setting that the environment can give.
var insteadOfVariable = map[string]string{
	"source": "leave that part out, and set PGHOST, PGPORT, PGDATABASE, PGUSER or PGSERVICE; a password goes in ~/.pgpass or PGPASSWORD",
	"bucket": "remove `bucket`, and set WAYBILL_BUCKET",
}

// refuseVariables goes through a value that stands under the given key.
func (r *reader) refuseVariables(key string, n *node) {
	if n.kind == scalar && holdsVariable(places[key], n.text, r.getenv) {
		r.refuseVariable(n.line, key)
	}
	for _, item := range n.items {
		r.refuseVariables(key, item)
	}
	for _, p := range n.pairs {
		if holdsVariable(inName, p.key, r.getenv) {
			r.refuseVariable(p.line, key)
		}
		if key == "computed" {
			r.refuseVariables(key, p.value)
		} else {
			r.refuseVariables(strings.ToLower(strings.TrimSpace(p.key)), p.value)
		}
	}
}

// refuseVariable does not quote the variable, which may be a password after all.
func (r *reader) refuseVariable(line int, key string) {
	instead, found := insteadOfVariable[key]
	if !found {
		instead = writeItOut
	}
	r.refuse(line, "variables such as ${NAME} are not expanded: %s", instead)
	r.variableLines = append(r.variableLines, line)
}

func holdsVariable(in place, text string, getenv func(string) string) bool {
	switch in {
	case inSource:
		return sourceHoldsVariable(text, getenv)
	case inSQL:
		return sqlHoldsVariable(text, getenv)
	case inName:
		// A column that is really called ${X} can be written in lower case.
		return slices.ContainsFunc(variable.FindAllStringSubmatch(text, -1), func(parts []string) bool {
			return isUpperCase(parts[1]) || getenv(parts[1]) != ""
		})
	default:
		return variable.MatchString(text) || otherVariable.MatchString(text)
	}
}

// sourceHoldsVariable takes a password for a variable only if all of it is one.
func sourceHoldsVariable(text string, getenv func(string) string) bool {
	for _, parts := range sourcePassword.FindAllStringSubmatch(text, -1) {
		password := strings.Join(parts[1:], "")
		name, bare := strings.CutPrefix(password, "$")
		if onlyVariable.MatchString(password) || (bare && getenv(name) != "") {
			return true
		}
	}
	rest := sourcePassword.ReplaceAllStringFunc(text, func(match string) string {
		if !strings.HasPrefix(match, "://") {
			return ""
		}
		// The user's name is part of the match.
		return match[:len("://")+strings.Index(match[len("://"):], ":")] + "@"
	})
	return holdsVariable(inValue, rest, getenv)
}

// sqlHoldsVariable lets a literal be, unless it is nothing but a variable that is set.
func sqlHoldsVariable(sql string, getenv func(string) string) bool {
	code, literals := splitSQL(sql)
	return variable.MatchString(code) || slices.ContainsFunc(literals, func(literal string) bool {
		parts := onlyVariable.FindStringSubmatch(literal)
		return parts != nil && isUpperCase(parts[1]) && getenv(parts[1]) != ""
	})
}

// LiteralVariables returns each ${NAME} in the literals of a table's SQL, where it is only text.
func (t Table) LiteralVariables() []string {
	texts := []string{t.Where, t.Query}
	for _, column := range t.Computed {
		texts = append(texts, column.SQL)
	}
	var found []string
	for _, sql := range texts {
		_, literals := splitSQL(sql)
		for _, parts := range variable.FindAllStringSubmatch(strings.Join(literals, "\n"), -1) {
			if isUpperCase(parts[1]) {
				found = append(found, "${"+parts[1]+"}")
			}
		}
	}
	return found
}

func isUpperCase(name string) bool { return name == strings.ToUpper(name) }
