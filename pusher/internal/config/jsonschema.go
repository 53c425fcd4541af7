package config

import (
	"encoding/json"
	"fmt"
	"slices"
)

const (
	tableRef    = "#/$defs/table"
	defaultsRef = "#/$defs/defaults"
)

// shape is the part of JSON Schema that the settings need.
type shape struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Const       *int              `json:"const,omitempty"`
	Minimum     int64             `json:"minimum,omitempty"`
	Maximum     int64             `json:"maximum,omitempty"`
	AnyOf       []*shape          `json:"anyOf,omitempty"`
	Items       *shape            `json:"items,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Properties  map[string]*shape `json:"properties,omitempty"`
	Patterns    map[string]*shape `json:"patternProperties,omitempty"`
	Open        *bool             `json:"additionalProperties,omitempty"`
	Definitions map[string]*shape `json:"$defs,omitempty"`
}

var (
	textShape   = &shape{Type: []string{"string"}}
	entryShape  = mapOf(&shape{Ref: tableRef})
	tablesShape = &shape{AnyOf: []*shape{
		entryShape, textShape, {Type: []string{"array"}, Items: &shape{AnyOf: []*shape{textShape, entryShape}}},
	}}
)

func mapOf(value *shape) *shape {
	return &shape{Type: []string{"object"}, Patterns: map[string]*shape{"^": value}}
}

func objectOf[T any](settings []setting[T]) *shape {
	object := &shape{Type: []string{"object", "null"}, Properties: map[string]*shape{}, Open: new(false)}
	for _, s := range settings {
		object.Properties[s.name] = s.shape
	}
	return object
}

// JSONSchema describes the file to editors, in its usual form.
func JSONSchema() []byte {
	shared := slices.DeleteFunc(slices.Clone(tableSettings), func(s setting[Table]) bool { return s.notInDefault })
	root := objectOf(fileSettings)
	root.Dialect = "https://json-schema.org/draft/2020-12/schema"
	root.Title = "waybill.yaml"
	root.Type = []string{"object"}
	root.Required = []string{"tables"}
	root.Definitions = map[string]*shape{"table": objectOf(tableSettings), "defaults": objectOf(shared)}
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(fmt.Sprintf("encode the config's schema: %v", err)) // it holds only strings, numbers and lists
	}
	return append(text, '\n')
}
