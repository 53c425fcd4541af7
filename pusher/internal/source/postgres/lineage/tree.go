package lineage

import (
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/problem"
)

// node is part of a pg_node_tree, the form in which PostgreSQL stores a parsed query.
// It is a structure, written {KIND :field value ...}, a list, written (...), or a word.
type node struct {
	// kind is a structure's, and word a word's text.
	kind, word string
	// children are a structure's values, or a list's items. Only a structure has names for them.
	children []*node
	names    []string
}

// missing stands for a field or an item that is not there, so that lookups can be chained.
var missing = &node{}

func (n *node) field(name string) *node {
	for i, own := range n.names {
		if own == name {
			return n.children[i]
		}
	}
	return missing
}

// item returns a list's item, counting from 1 as PostgreSQL does.
func (n *node) item(ordinal int) *node {
	if ordinal < 1 || ordinal > len(n.children) {
		return missing
	}
	return n.children[ordinal-1]
}

// number returns a field's integer, or 0.
func (n *node) number(name string) int {
	value, _ := strconv.Atoi(n.field(name).word) // a field that is absent counts as 0
	return value
}

var errMalformed = problem.New("the server's stored form of a view, a function or a generated column cannot be read", "upgrade waybill")

type parser struct{ rest string }

func parseTree(text string) (*node, error) {
	p := parser{rest: text}
	tree, err := p.value(p.next())
	if err == nil && p.next() != "" {
		return nil, errMalformed
	}
	return tree, err
}

// next returns the next bracket or word, or "" at the end. A word keeps its backslashes, so it never equals a bracket.
func (p *parser) next() string {
	const (
		spaces   = " \t\n"
		brackets = "(){}"
	)
	text := strings.TrimLeft(p.rest, spaces)
	end := 0
	for end < len(text) && strings.IndexByte(spaces+brackets, text[end]) < 0 {
		if text[end] == '\\' {
			end++
		}
		end++
	}
	end = min(max(end, 1), len(text))
	p.rest = text[end:]
	return text[:end]
}

func (p *parser) value(token string) (*node, error) {
	switch token {
	case "{":
		return p.structure()
	case "(":
		return p.list()
	case "", "}", ")":
		return nil, errMalformed
	default:
		return &node{word: token}, nil
	}
}

func (p *parser) list() (*node, error) {
	list := &node{}
	for token := p.next(); token != ")"; token = p.next() {
		item, err := p.value(token)
		if err != nil {
			return nil, err
		}
		list.children = append(list.children, item)
	}
	return list, nil
}

func (p *parser) structure() (*node, error) {
	structure := &node{kind: p.next()}
	for token := p.next(); token != "}"; token = p.next() {
		if token == "" {
			return nil, errMalformed
		}
		name, isField := strings.CutPrefix(token, ":")
		if !isField {
			// A constant's bytes follow its length.
			continue
		}
		value, err := p.value(p.next())
		if err != nil {
			return nil, err
		}
		structure.names = append(structure.names, name)
		structure.children = append(structure.children, value)
	}
	return structure, nil
}
