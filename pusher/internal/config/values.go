package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// valueKind is one way to read a setting's value.
type valueKind[V any] struct {
	shape *shape
	read  func(*node) (V, error)
	isOff func(V) bool // whether the value asks for nothing; may be nil
}

var (
	anyText = textOf(func(text string) (string, error) { return text, nil })
	oneName = asWritten(func(text string) (string, error) { return text, nil })
	flag    = valueKind[bool]{&shape{Type: []string{"boolean"}}, textOf(parseFlag).read, func(on bool) bool { return !on }}
	names   = valueKind[[]string]{shape: &shape{Type: []string{"string", "array"}, Items: textShape}, read: readNames}

	overrides       = oneOf("STRING", "JSON", "ARRAY", "NUMERIC", "BIGNUMERIC", "GEOGRAPHY")
	columnTypes     = valueKind[map[string]string]{shape: mapOf(overrides.shape), read: readTypes}
	computedColumns = valueKind[[]Computed]{shape: mapOf(textShape), read: readComputed}

	wholeNumber = regexp.MustCompile(`^\+?(\d+|\d{1,3}([,_ ]\d{3})+)$`)
	bucketName  = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)
	unitOf      = regexp.MustCompile(`^(\w+)\s*\(\s*(.*?)\s*\)$`)
	units       = oneOf("hour", "day", "month", "year")
)

// textOf reads a single value, without the spaces around it.
func textOf[V any](parse func(string) (V, error)) valueKind[V] {
	return asWritten(func(text string) (V, error) { return parse(strings.TrimSpace(text)) })
}

// asWritten reads a single value with its spaces, which a column's name may start or end with.
func asWritten[V any](parse func(string) (V, error)) valueKind[V] {
	return valueKind[V]{shape: textShape, read: func(n *node) (value V, err error) {
		switch n.kind {
		case scalar:
			return parse(n.text)
		case null:
			return value, errors.New("has no value: give one, or remove it")
		default:
			return value, errors.New("want a single value: if it starts with [ or {, put quotes around it")
		}
	}}
}

// quantity reads a number with a unit, or 0.
func quantity[V any](parse func(string) (V, error)) valueKind[V] {
	return valueKind[V]{shape: &shape{AnyOf: []*shape{textShape, {Const: new(0)}}}, read: textOf(parse).read}
}

// block leaves a value to be read once the rest of the file is known.
func block(s *shape) valueKind[*node] {
	return valueKind[*node]{shape: s, read: func(n *node) (*node, error) { return n, nil }}
}

func oneOf[V ~string](values ...V) valueKind[V] {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return valueKind[V]{shape: &shape{Enum: words}, read: textOf(func(text string) (V, error) {
		for _, word := range words {
			if strings.EqualFold(text, word) {
				return V(word), nil
			}
		}
		last := len(words) - 1
		return "", fmt.Errorf("got %s, want %s or %s", show(text), strings.Join(words[:last], ", "), words[last])
	}).read}
}

func count[V int | int64](most int64) valueKind[V] {
	return valueKind[V]{shape: &shape{Type: []string{"integer"}, Minimum: 1, Maximum: most}, read: textOf(func(text string) (V, error) {
		n, err := strconv.ParseInt(strings.NewReplacer(",", "", "_", "", " ", "").Replace(text), 10, 64)
		if !wholeNumber.MatchString(text) || err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("got %s, want a whole number from 1 to %d", show(text), most)
		}
		return V(n), nil
	}).read}
}

func parseFlag(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	default:
		return false, fmt.Errorf("got %s, want true or false", show(text))
	}
}

func parseBucket(text string) (string, error) {
	name := strings.TrimSuffix(strings.TrimPrefix(text, "gs://"), "/")
	if !bucketName.MatchString(name) {
		return "", fmt.Errorf("got %s, want a bucket's name alone, with no folder: lower-case letters, digits, dots, - and _", show(name))
	}
	return name, nil
}

// parseQuery drops the semicolon, which a subquery cannot have.
func parseQuery(text string) (string, error) {
	text = strings.TrimRight(text, "; \t\n")
	if text == "" {
		return "", errors.New("is empty: give a SELECT, or remove it")
	}
	return text, nil
}

func parsePartition(text string) (Partition, error) {
	if strings.EqualFold(strings.TrimSpace(text), NoPartition) {
		return Partition{Unit: NoPartition}, nil
	}
	parts := unitOf.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return Partition{Column: text}, nil
	}
	if parts[2] == "" {
		return Partition{}, errors.New("names no column: write it as in month(created_at)")
	}
	unit, err := units.read(&node{kind: scalar, text: parts[1]})
	return Partition{Column: parts[2], Unit: unit}, err
}

func readNames(n *node) ([]string, error) {
	items := n.items
	if n.kind != sequence {
		items = []*node{n}
	}
	list := []string{}
	seen := map[string]bool{}
	var problems []error
	for _, item := range items {
		switch {
		case item.kind != scalar || item.text == "":
			problems = append(problems, errors.New("want a column's name or a list of them, as in [a, b]"))
		case seen[item.text]:
			problems = append(problems, lineError{fmt.Errorf("%s is listed twice: keep one", show(item.text)), item.line})
		}
		list = append(list, item.text)
		seen[item.text] = true
	}
	return list, errors.Join(problems...)
}

// eachColumn reads a mapping from columns to values of one kind.
func eachColumn(n *node, example string, kind valueKind[string], keep func(column, value string)) error {
	if n.kind != mapping {
		return fmt.Errorf("want a mapping by column, as in %s", example)
	}
	lines := map[string]int{}
	var problems []error
	for _, p := range n.pairs {
		value, err := kind.read(p.value)
		if earlier, repeated := lines[p.key]; repeated {
			err = fmt.Errorf("is already set on line %d: keep one", earlier)
		} else if err == nil && (p.key == "" || value == "") {
			err = fmt.Errorf("want a name and a value, as in %s", example)
		}
		if err != nil {
			problems = append(problems, lineError{fmt.Errorf("%s: %w", show(p.key), err), p.line})
		}
		lines[p.key] = p.line
		keep(p.key, value)
	}
	return errors.Join(problems...)
}

func readTypes(n *node) (map[string]string, error) {
	types := map[string]string{}
	return types, eachColumn(n, "{payload: JSON}", overrides, func(column, name string) { types[column] = name })
}

func readComputed(n *node) ([]Computed, error) {
	var columns []Computed
	err := eachColumn(n, "{city: address->>'city'}", anyText, func(name, sql string) {
		columns = append(columns, Computed{name, sql})
	})
	return columns, err
}
