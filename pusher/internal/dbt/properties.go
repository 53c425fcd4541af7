package dbt

import (
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
)

// propertiesYAML is one of dbt's properties files.
type propertiesYAML struct {
	Version int          `yaml:"version"`
	Sources []sourceYAML `yaml:"sources,omitempty"`
	Models  []nodeYAML   `yaml:"models,omitempty"`
}

type sourceYAML struct {
	Name     quoted     `yaml:"name"`
	Database quoted     `yaml:"database"`
	Schema   quoted     `yaml:"schema"`
	Tables   []nodeYAML `yaml:"tables"`
}

// nodeYAML is a source's table, or a model.
type nodeYAML struct {
	Name        quoted       `yaml:"name"`
	Identifier  quoted       `yaml:"identifier,omitempty"`
	Config      *configYAML  `yaml:"config,omitzero"`
	Description quoted       `yaml:"description,omitempty"`
	Columns     []columnYAML `yaml:"columns"`
}

type configYAML struct {
	LoadedAtQuery quoted `yaml:"loaded_at_query,omitempty"`
	// Freshness is written even if it is nil, which turns the check off.
	Freshness *freshnessYAML `yaml:"freshness"`
}

type freshnessYAML struct {
	WarnAfter  ageYAML `yaml:"warn_after,flow"`
	ErrorAfter ageYAML `yaml:"error_after,flow"`
}

type ageYAML struct {
	Count  int64  `yaml:"count"`
	Period string `yaml:"period"`
}

type columnYAML struct {
	Name        quoted `yaml:"name"`
	DataType    quoted `yaml:"data_type"`
	Quote       bool   `yaml:"quote"`
	Description quoted `yaml:"description,omitempty"`
}

// quoted is text that is always in quotes, since dbt's YAML takes words such as "on" for something else.
type quoted string

// MarshalYAML relies on Go's escapes all being YAML's too.
func (q quoted) MarshalYAML() ([]byte, error) { return []byte(strconv.Quote(string(q))), nil }

// literal keeps dbt from rendering a user's text. Every Jinja tag opens with a brace.
func literal(text string) quoted { return quoted(strings.ReplaceAll(text, "{", "{{ '{' }}")) }

func describe(name string, r Relation) nodeYAML {
	node := nodeYAML{Name: quoted(name), Description: literal(r.Description)}
	for _, c := range r.Columns {
		column := columnYAML{Name: literal(c.Name), DataType: quoted(c.Type), Quote: true, Description: literal(c.Description)}
		node.Columns = append(node.Columns, column)
	}
	return node
}

func (p propertiesYAML) file(name string) (File, error) {
	p.Version = 2
	text, err := yaml.MarshalWithOptions(p, yaml.IndentSequence(true))
	return File{name, string(text)}, err
}
