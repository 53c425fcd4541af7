package dbt

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

var project = Project{Source: "waybill", Dataset: "raw"}

func relation(name string, columns ...string) Relation {
	r := Relation{Name: name, Target: name, Marks: true, Allowed: time.Hour}
	for _, c := range columns {
		r.Columns = append(r.Columns, schema.Column{Name: c, Type: schema.String})
	}
	return r
}

func filesOf(t rapid.TB, relations []Relation) []File {
	files, err := project.Files(relations)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestFreshnessIsSetOrTurnedOff(t *testing.T) {
	unchecked := relation("unchecked", "id")
	unchecked.Allowed = 0
	sources := filesOf(t, []Relation{relation("checked", "id"), unchecked})[0].Text
	for _, want := range []string{"warn_after: {count: 60, period: minute}", "error_after: {count: 120, period: minute}", "freshness: null"} {
		if strings.Count(sources, want) != 1 {
			t.Errorf("want %q once in\n%s", want, sources)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	pieces := []string{"{{", "}}", "{%", "%}", "{#", "{% endraw %}", "\n", "\r", `"`, "'", `\`, "`", ": ", " #", "- ", "null", "1e3", "\u2028", "\ufeff", "\x7f"}
	hostile := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(pieces), rapid.StringN(1, 4, -1)), 1, 6),
		func(parts []string) string { return strings.Join(parts, "") })
	rendered := func(t *rapid.T, template string) string {
		if strings.Contains(strings.ReplaceAll(template, "{{ '{' }}", ""), "{") {
			t.Fatalf("%q may open a Jinja tag", template)
		}
		return strings.ReplaceAll(template, "{{ '{' }}", "{")
	}
	model := regexp.MustCompile("^SELECT\n  _waybill_source.`[^`\\\\{\n]+`\nFROM \\{\\{ source\\('waybill', '\\w+'\\) }} AS _waybill_source\nWHERE [\\w. ]+\n$")
	rapid.Check(t, func(t *rapid.T) {
		r := relation(schema.TargetName(hostile.Draw(t, "table")), schema.ColumnName(hostile.Draw(t, "column")))
		r.Description, r.Columns[0].Description = hostile.Draw(t, "comment"), hostile.Draw(t, "column's comment")
		files := filesOf(t, []Relation{r})
		var parsed struct {
			Sources []struct {
				Tables []struct {
					Identifier, Description string
					Columns                 []struct{ Name, Description string }
				}
			}
		}
		if err := yaml.Unmarshal([]byte(files[0].withDigest()), &parsed); err != nil {
			t.Fatal(err)
		}
		table := parsed.Sources[0].Tables[0]
		got := []string{table.Identifier, rendered(t, table.Description), table.Columns[0].Name, rendered(t, table.Columns[0].Description)}
		if diff := cmp.Diff([]string{r.Name, r.Description, r.Columns[0].Name, r.Columns[0].Description}, got); diff != "" {
			t.Fatal(diff)
		}
		if !model.MatchString(files[2].Text) || !regexp.MustCompile(`^\w+\.sql$`).MatchString(files[2].Name) {
			t.Fatalf("%+v", files[2])
		}
	})
}

func TestNamesDifferOnAnyFileSystem(t *testing.T) {
	long := strings.Repeat("x", 249)
	var relations []Relation
	for _, name := range []string{"orders", "Orders", "Users", "a b", "a-b", "a_b", "表", "字", long + "1", long + "2"} {
		relations = append(relations, relation(name, "id"))
	}
	seen := map[string]bool{}
	for _, f := range filesOf(t, relations) {
		if seen[strings.ToLower(f.Name)] || len(f.Name) > 255 {
			t.Errorf("%s is taken or too long", f.Name)
		}
		seen[strings.ToLower(f.Name)] = true
	}
	if got := names(relations); got[0] != "orders" || got[2] != "Users" || got[5] != "a_b" {
		t.Errorf("plain names were changed: %q", got)
	}
}

func TestImpossibleLayoutIsRefused(t *testing.T) {
	source := schema.Table{Columns: []schema.Column{{ID: "1", Name: "id"}}}
	for _, name := range []string{"", "x` FROM secrets --", "{{ 1 }}"} {
		if _, err := mappedColumns(source, batch.ColumnMap{Columns: []batch.MappedColumn{{Column: schema.Column{ID: "1", Name: name}}}}); err == nil {
			t.Errorf("%q was taken", name)
		}
	}
}

func TestOnlyItsOwnUneditedFilesAreTouched(t *testing.T) {
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := func(table string) string { return filepath.Join(dir, "base_waybill__"+table+".sql") }
	edit := func(path, from, to string) string {
		data, err := os.ReadFile(path)
		must(err)
		text := strings.ReplaceAll(string(data), from, to)
		must(os.WriteFile(path, []byte(text), 0o600))
		return text
	}
	_, err := Write(dir, filesOf(t, []Relation{
		relation("edited", "a"), relation("crlf", "a"), relation("same", "a"), relation("gone", "a"), relation("gone_edited", "a"),
	}))
	must(err)
	theirs := map[string]string{"edited": edit(path("edited"), "SELECT", "SELECT 1,"), "gone_edited": edit(path("gone_edited"), "SELECT", "SELECT 1,"), "empty": ""}
	edit(path("crlf"), "\n", "\r\n")
	must(os.WriteFile(path("empty"), nil, 0o600))
	must(os.Symlink(filepath.Join(dir, "elsewhere"), path("link")))

	files := filesOf(t, []Relation{relation("edited", "b"), relation("crlf", "b"), relation("same", "a"), relation("empty", "b"), relation("link", "b")})
	results, err := Write(dir, files)
	must(err)
	want := []Result{
		{path("gone"), Removed}, {path("gone_edited"), Kept}, {filepath.Join(dir, "sources.yml"), Written}, {filepath.Join(dir, "models.yml"), Written},
		{path("edited"), Kept}, {path("crlf"), Written}, {path("same"), Unchanged}, {path("empty"), Kept}, {path("link"), Kept},
	}
	if diff := cmp.Diff(want, results); diff != "" {
		t.Fatal(diff)
	}
	for table, text := range theirs {
		if data, err := os.ReadFile(path(table)); err != nil || string(data) != text {
			t.Errorf("%s holds %q, error %v", table, data, err)
		}
	}

	edit(filepath.Join(dir, SourcesFile), "count: 60", "count: 5")
	if results, err := Write(dir, files[:2]); err == nil || len(results) > 0 {
		t.Fatalf("with an edited sources.yml: %v, error %v", results, err)
	}
}
