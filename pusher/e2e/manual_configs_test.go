package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/sandbox/rig"
)

// foreignYAML holds the top-level keys of other programs' files: dbt's and Prometheus's.
var foreignYAML = []string{"sources", "models", "vars", "groups"}

func TestManualsConfigsRun(t *testing.T) {
	t.Parallel()
	runManualConfigs(t, presentManual(t))
}

func runManualConfigs(t *testing.T, pages []manualPage) {
	t.Helper()
	blocks, _ := manualExamples(t, pages)
	for _, block := range blocks {
		t.Run(block.page, func(t *testing.T) {
			t.Parallel()
			var top map[string]yaml.RawMessage
			if err := yaml.Unmarshal([]byte(block.text), &top); err != nil {
				t.Fatalf("%v\n%s", err, block.text)
			}
			if slices.ContainsFunc(foreignYAML, func(key string) bool { return top[key] != nil }) {
				return
			}
			text := regexp.MustCompile(`(?m)^(source|bucket):.*$`).ReplaceAllString(block.text, "")
			if _, complete := top["tables"]; !complete {
				text += "tables: [orders]\n"
			}
			runShownConfig(t, text)
		})
	}
}

func runShownConfig(t *testing.T, text string) {
	t.Helper()
	var options []rig.Option
	if strings.Contains(text, "cdc") {
		options = append(options, rig.OwnPostgres("wal_level=logical"))
	}
	r := rig.New(t, options...)
	r.Config(text)
	c, err := config.Load(r.ConfigFile(), func(string) string { return "" })
	if err != nil {
		t.Fatalf("neither a config that loads nor a file of a known program: %v\n%s", err, text)
	}
	for name, columns := range shownTables(c) {
		createShownTable(r, name, columns)
	}
	if options != nil {
		wantExit(t, r.Run("check"), 1, "replication is not set up")
		wantExit(t, r.Run("cdc", "setup", "--apply", "--source", r.OwnerURL()), 0)
	}
	wantExit(t, r.Run("check"), 0)
	r.Push()
}

var (
	shownName     = regexp.MustCompile(`[a-z_][a-z0-9_]*( *->)?`)
	shownRelation = regexp.MustCompile(`(?i)\b(?:FROM|JOIN)\s+([a-z_][\w.]*)`)
	shownTyped    = map[string]string{
		"JSON": `'{"a": 1}'::jsonb`, "ARRAY": "ARRAY[1]", "NUMERIC": "1.5", "BIGNUMERIC": "1.5", "GEOGRAPHY": "'POINT(1 2)'::text", "STRING": "1.5",
	}
)

// shownTables returns the tables that a config takes for granted, with a value for each column that it names.
func shownTables(c config.Config) map[string]map[string]string {
	tables := map[string]map[string]string{}
	for _, entry := range c.Tables {
		columns := map[string]string{}
		for _, name := range slices.Concat([]string{entry.Cursor, entry.PartitionBy.Column}, entry.Key, entry.Columns, entry.Exclude, entry.ClusterBy) {
			columns[name] = shownValue(name)
		}
		sql := entry.Where + " " + entry.Query
		for _, computed := range entry.Computed {
			sql += " " + computed.SQL
		}
		// Every word of the SQL becomes a column, which is simpler than telling which are.
		for _, match := range shownName.FindAllStringSubmatch(sql, -1) {
			name := strings.TrimSuffix(match[0], match[1])
			if match[1] != "" {
				columns[name] = shownTyped["JSON"]
			} else if columns[name] == "" {
				columns[name] = shownValue(name)
			}
		}
		for name, override := range entry.Types {
			columns[name] = shownTyped[override]
		}
		for _, computed := range entry.Computed {
			if !slices.Contains(entry.Exclude, computed.Name) {
				delete(columns, computed.Name)
			}
		}
		delete(columns, "")
		var names []string
		for _, match := range shownRelation.FindAllStringSubmatch(sql, -1) {
			names = append(names, qualified(match[1]))
		}
		if entry.Query == "" {
			names = append(names, strings.ReplaceAll(fmt.Sprintf("%s.%s", entry.Schema, entry.Relation), "*", "any"))
		}
		for _, name := range names {
			if tables[name] == nil {
				tables[name] = map[string]string{}
			}
			maps.Copy(tables[name], columns)
		}
	}
	return tables
}

// shownValue guesses a column's type from its name.
func shownValue(column string) string {
	switch {
	case regexp.MustCompile(`(^|_)(at|on|date|day|time)$`).MatchString(column):
		return "'2026-01-15'::timestamptz"
	case regexp.MustCompile(`(^|_)(id|no|amount|total|price|quantity|cents)$`).MatchString(column):
		return "1"
	default:
		return "'1'::text"
	}
}
