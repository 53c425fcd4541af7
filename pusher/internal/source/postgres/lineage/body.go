package lineage

import (
	"regexp"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// textBody is a function's body that the server keeps as a string.
type textBody struct {
	code tokens
	// loose is text whose structure is not known: SQL that the function builds, or another language.
	loose string
}

func readBody(body pg.FunctionBody) textBody {
	if body.Language != "sql" && body.Language != "plpgsql" {
		return textBody{loose: body.Text}
	}
	code := tokenize(body.Text)
	if !slices.Contains(code.texts(wordToken), "execute") {
		return textBody{code: code}
	}
	literals := code.texts(literalToken)
	for _, literal := range literals {
		code = slices.Concat(code, tokenize(";"+literal))
	}
	return textBody{code: code, loose: strings.Join(literals, " ")}
}

// names returns all that may be the name of a relation or a function.
func (b textBody) names() []string { return slices.Concat(b.code.names(), looseNames(b.loose)) }

// inputs returns what a column of the result may come from, counting from 1 of width, or all of it for everyColumn.
// Variables are not followed: whatever is stored in one is taken to be returned.
func (b textBody) inputs(catalog namedObjects, ordinal, width int) inputs {
	s := &textScope{catalog: catalog}
	found := looseInputs(b.loose, catalog)
	for _, statement := range b.code.split(";", "loop") {
		start := queryStart(statement)
		before := statement[:start]
		selected := s.query(statement[start:])
		returned := (start == 0 || before.at(start-1).is("query")) && !statement.has("into")
		if returned {
			found = found.plus(selected.at(ordinal, width))
		} else {
			found = found.plus(selected.row())
		}
		found = found.plus(s.expression(before))
	}
	return found.guess()
}

// queryStart returns where the query in a statement starts, or 0.
func queryStart(statement tokens) int {
	for i, t := range statement {
		switch {
		case t.is("select"):
			return i
		case t.is("with") && !statement.at(i+1).is("time", "ordinality"):
			return i
		case t.is("table") && statement.at(i-1).is("query", "in", "for"):
			return i
		}
	}
	return 0
}

var (
	plainName  = regexp.MustCompile(`[\pL_][\pL\pN_$]*`)
	quotedName = regexp.MustCompile(`"((?:[^"]|"")+)"`)
	// looseStar matches SELECT *, t.* and TABLE t, but neither count(*) nor a product.
	looseStar = regexp.MustCompile(`(?i)(\bselect|\bdistinct|[.,])\s*\*|\btable\s`)
)

func looseNames(text string) []string {
	var names []string
	for _, name := range plainName.FindAllString(text, -1) {
		names = append(names, name, strings.ToLower(name))
	}
	for _, match := range quotedName.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(match[1], `""`, `"`))
	}
	return names
}

// looseInputs takes text to read whatever it names.
func looseInputs(text string, catalog namedObjects) inputs {
	names := looseNames(text)
	var found inputs
	for _, name := range names {
		found = found.plus(catalog.calls(name))
	}
	if looseStar.MatchString(text) {
		return found.plus(catalog.wholeRows(names))
	}
	for _, r := range catalog.relations {
		if slices.Contains(names, r.Name) {
			named := columnsOf(r).where(func(c resultColumn) bool { return slices.Contains(names, c.names[0]) })
			found = found.plus(named.row())
		}
	}
	return found
}
