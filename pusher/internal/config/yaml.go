package config

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxDepth  = 16
	maxKeys   = 25_000  // the parser's time grows with the square of a mapping's keys
	maxValues = 500_000 // once aliases are expanded
	// maxTextBytes bounds the text, once aliases are expanded.
	maxTextBytes = 32 * maxFileBytes

	tooDeep = "nested over %d levels deep: no setting needs that"
)

// parse returns nil if the data is not one YAML document within the limits.
func (r *reader) parse(data []byte) *node {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		r.refuse(1, "the file is not UTF-8 text: save it as UTF-8")
		return nil
	}
	tokens := lexer.Tokenize(strings.ReplaceAll(string(data), "\r\n", "\n"))
	if !r.withinLimits(tokens) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		r.refuseSyntax(err, strings.Split(string(data), "\n"))
		return nil
	}
	var root *node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			r.refuse(doc.Body.GetToken().Position.Line, "a second YAML document: remove the --- before it")
			return nil
		}
		b := builder{reader: r, anchors: map[string]*node{}}
		root = b.build(doc.Body, 0)
		if b.failed {
			return nil
		}
	}
	if root == nil {
		return &node{line: 1}
	}
	return root
}

// withinLimits spares the parser the input that it is slow on.
func (r *reader) withinLimits(tokens token.Tokens) bool {
	var brackets, dashes, keys int
	for _, t := range tokens {
		if t.Prev != nil && t.Prev.Position.Line != t.Position.Line {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		case token.MappingValueType:
			keys++
		}
		if brackets+dashes > maxDepth {
			r.refuse(t.Position.Line, tooDeep, maxDepth)
			return false
		}
		if keys > maxKeys {
			r.refuse(t.Position.Line, "over %d tables and settings: shorten the file with patterns and `defaults:`", maxKeys)
			return false
		}
	}
	return true
}

// refuseSyntax leaves out the parser's excerpt, which may show a password.
func (r *reader) refuseSyntax(err error, lines []string) {
	line := 1
	message := "cannot be parsed"
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		line = syntax.GetToken().Position.Line
		if !secret.MatchString(syntax.GetMessage()) {
			message = syntax.GetMessage()
		}
	}
	// Inside [ ] or { }, a variable's own braces end the value.
	if line >= 1 && line <= len(lines) && bracketedVariable.MatchString(lines[line-1]) {
		r.refuseVariable(line, "")
		return
	}
	r.refuse(line, "not valid YAML (%s): use plain spaces (no tabs or no-break spaces), and put single quotes "+
		"around a name or value that starts with * or \", or holds a colon", message)
}
