package config

import (
	"errors"
	"regexp"
	"strings"
)

// DefaultSchema is that of a name which gives none.
const DefaultSchema = "public"

const partForm = `("(?:[^"]|"")+"|[^."\s](?:[^."]*[^."\s])?)`

var nameForm = regexp.MustCompile(`^\s*(?:` + partForm + `\s*\.\s*)?` + partForm + `\s*$`)

// namePart is a schema's or a relation's name, as an entry gives it.
type namePart struct {
	text   string
	quoted bool
}

func parseName(name string) (schema, relation namePart, err error) {
	parts := nameForm.FindStringSubmatch(name)
	if parts == nil || secret.MatchString(name) {
		return schema, relation, errors.New(`want table or schema.table, with double quotes around a part that holds a dot`)
	}
	if parts[1] == "" {
		return namePart{text: DefaultSchema, quoted: true}, parsePart(parts[2]), nil
	}
	return parsePart(parts[1]), parsePart(parts[2]), nil
}

func parsePart(text string) namePart {
	if text[0] != '"' {
		return namePart{text: text}
	}
	return namePart{text: strings.ReplaceAll(text[1:len(text)-1], `""`, `"`), quoted: true}
}

func (p namePart) isPattern() bool { return !p.quoted && strings.Contains(p.text, "*") }

func (p namePart) matches(name string) bool {
	if p.quoted {
		return p.text == name
	}
	pieces := strings.Split(strings.ToLower(p.text), "*")
	rest, found := strings.CutPrefix(strings.ToLower(name), pieces[0])
	if len(pieces) == 1 {
		return found && rest == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if found {
			_, rest, found = strings.Cut(rest, piece)
		}
	}
	return found && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// Matches reports whether t.Name covers a relation. A quoted part must be
// equal. In an unquoted one letter case is ignored, and * stands for any text.
func (t Table) Matches(schema, relation string) bool {
	schemaPart, relationPart, err := parseName(t.Name)
	return err == nil && schemaPart.matches(schema) && relationPart.matches(relation)
}
