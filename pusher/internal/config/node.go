package config

import (
	"slices"

	"github.com/goccy/go-yaml/ast"
)

type nodeKind int

const (
	null nodeKind = iota
	scalar
	sequence
	mapping
)

// node is a YAML value with aliases resolved. A scalar keeps the text typed,
// so that a column may be named 007 or no.
type node struct {
	kind  nodeKind
	line  int
	text  string
	items []*node
	pairs []pair

	values, textBytes int // in and under it
}

type pair struct {
	key   string
	line  int
	value *node
}

// builder turns the parser's tree into nodes, and stops at the first failure.
type builder struct {
	*reader
	anchors map[string]*node
	failed  bool
}

func (b *builder) fail(line int, format string, args ...any) {
	if !b.failed {
		b.refuse(line, format, args...)
	}
	b.failed = true
}

func (b *builder) build(source ast.Node, depth int) *node {
	if source == nil || b.failed {
		return &node{}
	}
	n := &node{line: source.GetToken().Position.Line, values: 1}
	if depth > maxDepth {
		b.fail(n.line, tooDeep, maxDepth)
	}
	switch source := source.(type) {
	case *ast.AnchorNode:
		n = b.build(source.Value, depth)
		b.anchors[source.Name.GetToken().Value] = n
	case *ast.AliasNode:
		if anchor, ok := b.anchors[source.Value.GetToken().Value]; ok {
			return anchor
		}
		b.fail(n.line, "an alias with no anchor above it: if this is a pattern, put quotes around it")
	case *ast.MappingKeyNode:
		return b.build(source.Value, depth)
	case *ast.TagNode:
		if source.Start.Value != "!!str" {
			b.fail(n.line, "YAML tags are not supported: put quotes around a value that starts with !")
		}
		return b.build(source.Value, depth+1)
	case *ast.SequenceNode:
		n.kind = sequence
		for _, item := range source.Values {
			n.items = append(n.items, b.child(n, item, depth))
		}
	case *ast.MappingNode:
		b.mapping(n, source.Values, depth)
	case *ast.LiteralNode:
		n.kind = scalar
		n.text = source.Value.Value
	case *ast.NullNode:
		n.text = source.GetToken().Value
	default:
		n.kind = scalar
		n.text = source.GetToken().Value
	}
	n.textBytes = max(n.textBytes, len(n.text))
	return n
}

func (b *builder) child(parent *node, source ast.Node, depth int) *node {
	n := b.build(source, depth+1)
	parent.values += n.values
	parent.textBytes += n.textBytes
	if parent.values > maxValues || parent.textBytes > maxTextBytes {
		b.fail(parent.line, "aliases expand to over %d values or %d MiB: use `defaults:` instead", maxValues, maxTextBytes>>20)
	}
	return n
}

func (b *builder) mapping(n *node, entries []*ast.MappingValueNode, depth int) {
	n.kind = mapping
	var merged []*node
	for _, entry := range entries {
		key := b.child(n, entry.Key, depth)
		value := b.child(n, entry.Value, depth)
		switch {
		case entry.Key.IsMergeKey() && value.kind == sequence:
			merged = append(merged, value.items...)
		case entry.Key.IsMergeKey():
			merged = append(merged, value)
		case key.kind == sequence || key.kind == mapping:
			b.fail(key.line, "a key must be a name")
		default:
			n.pairs = append(n.pairs, pair{key.text, key.line, value})
		}
	}
	if len(entries) > 0 {
		n.line = entries[0].Key.GetToken().Position.Line
	}
	if slices.ContainsFunc(merged, func(m *node) bool { return m.kind != mapping }) {
		b.fail(n.line, "<< needs an alias of a mapping")
	}
	if len(merged) > 0 && !b.failed {
		n.merge(merged)
	}
}

// merge adds the pairs whose keys n lacks, as YAML's << does.
func (n *node) merge(others []*node) {
	taken := map[string]bool{}
	own := n.pairs
	n.pairs = nil
	for _, source := range append([]*node{{pairs: own}}, others...) {
		n.pairs = append(n.pairs, slices.DeleteFunc(slices.Clone(source.pairs), func(p pair) bool { return taken[p.key] })...)
		for _, p := range source.pairs {
			taken[p.key] = true
		}
	}
}
