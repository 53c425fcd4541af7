package dbt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"waybill.invalid/shared/schema"
)

// Project says what the files call the source, and where they look for it unless a dbt variable says otherwise.
type Project struct {
	Source, Dataset string
	// GoogleProject is empty for that of dbt's target.
	GoogleProject string
}

var (
	sourceName  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,39}$`)
	datasetName = regexp.MustCompile(`^\w{1,1000}$`)
	projectName = regexp.MustCompile(`^([a-z][a-z0-9.:-]{0,127})?$`)
	notInName   = regexp.MustCompile(`\W`)
)

// Validate refuses names that dbt or BigQuery would not take.
func (p Project) Validate() error {
	var problems []error
	if !sourceName.MatchString(p.Source) {
		problems = append(problems, fmt.Errorf("--source-name %.80q: want a letter, then up to 39 letters, digits and _", p.Source))
	}
	if !datasetName.MatchString(p.Dataset) {
		problems = append(problems, fmt.Errorf("--dataset %.80q: want letters, digits and _; the project goes in --project", p.Dataset))
	}
	if !projectName.MatchString(p.GoogleProject) {
		problems = append(problems, fmt.Errorf("--project %.80q: want a Google Cloud project ID, such as acme-data", p.GoogleProject))
	}
	return errors.Join(problems...)
}

// File is one file's name and content, without the digest above it.
type File struct{ Name, Text string }

// SourcesFile is the file that all others depend on.
const SourcesFile = "sources.yml"

// Files returns sources.yml, models.yml and one base model for each relation.
func (p Project) Files(relations []Relation) []File {
	var sources, models strings.Builder
	fmt.Fprintf(&sources, "version: 2\n\nsources:\n  - name: %s\n    database: %s\n    schema: %s\n    tables:\n",
		strconv.Quote(p.Source), strconv.Quote(p.database()), strconv.Quote(p.schema()))
	models.WriteString("version: 2\n\nmodels:\n")
	var files []File
	for i, name := range names(relations) {
		r := relations[i]
		model := "base_" + p.Source + "__" + name
		fmt.Fprintf(&sources, "      - name: %s\n        identifier: %s\n%s%s",
			strconv.Quote(name), text(r.Name), p.freshness(r), documentation(r, "        "))
		fmt.Fprintf(&models, "  - name: %s\n%s", model, documentation(r, "    "))
		files = append(files, File{model + ".sql", p.model(name, r)})
	}
	return append([]File{{SourcesFile, sources.String()}, {"models.yml", models.String()}}, files...)
}

func (p Project) database() string {
	if p.GoogleProject == "" {
		return fmt.Sprintf("{{ var('%s_project', target.database) }}", p.Source)
	}
	return fmt.Sprintf("{{ var('%s_project', '%s') }}", p.Source, p.GoogleProject)
}

func (p Project) schema() string {
	return fmt.Sprintf("{{ var('%s_dataset', '%s') }}", p.Source, p.Dataset)
}

// freshness asks the status view, since an idle table is fresh though none of its rows is.
func (p Project) freshness(r Relation) string {
	if r.Allowed == 0 {
		return "        config:\n          freshness: null\n"
	}
	// A target has passed schema.CheckTarget, so it holds no quote, backslash or brace.
	query := fmt.Sprintf("SELECT IFNULL(MAX(s.verified_through), TIMESTAMP_MICROS(0)) FROM `%s.%s.%sstatus` AS s WHERE s.target = '%s'",
		p.database(), p.schema(), schema.Reserved, r.Target)
	minutes := int64((r.Allowed + time.Minute - 1) / time.Minute)
	return fmt.Sprintf(`        config:
          loaded_at_query: %s
          freshness:
            warn_after: {count: %d, period: minute}
            error_after: {count: %d, period: minute}
`, strconv.Quote(query), minutes, 2*minutes)
}

func documentation(r Relation, indent string) string {
	var yaml strings.Builder
	describe := func(indent, description string) {
		if description != "" {
			yaml.WriteString(indent + "description: " + text(description) + "\n")
		}
	}
	describe(indent, r.Description)
	yaml.WriteString(indent + "columns:\n")
	for _, c := range r.Columns {
		fmt.Fprintf(&yaml, "%s  - name: %s\n%[1]s    data_type: %[3]s\n%[1]s    quote: true\n", indent, text(c.Name), text(string(c.Type)))
		describe(indent+"    ", c.Description)
	}
	return yaml.String()
}

// model needs no escaping, since BigQuery takes no name that could end its backticks or open a Jinja tag.
func (p Project) model(name string, r Relation) string {
	columns := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		// Without the alias, a column that has its table's name would stand for the whole row.
		columns[i] = "  _waybill_source.`" + c.Name + "`"
	}
	sql := fmt.Sprintf("SELECT\n%s\nFROM {{ source('%s', '%s') }} AS _waybill_source\n", strings.Join(columns, ",\n"), p.Source, name)
	if r.Marks {
		sql += "WHERE _waybill_source." + schema.DeletedAtColumn + " IS NULL\n"
	}
	return sql
}

// text quotes a YAML value that dbt renders. Every Jinja tag opens with a brace, and Go's escapes are all YAML's too.
func text(value string) string {
	return strconv.Quote(strings.ReplaceAll(value, "{", "{{ '{' }}"))
}

// names returns a name for each relation that dbt and any file system take, and that differs from the others in more than letter case.
func names(relations []Relation) []string {
	const longest = 120
	uses := map[string]int{}
	for _, r := range relations {
		uses[strings.ToLower(r.Name)]++
	}
	all := make([]string, len(relations))
	for i, r := range relations {
		name := notInName.ReplaceAllString(r.Name, "_")
		folded := strings.ToLower(r.Name)
		if name != r.Name || len(name) > longest || (uses[folded] > 1 && name != folded) {
			digest := sha256.Sum256([]byte(r.Name))
			name = fmt.Sprintf("%.*s_%x", longest, name, digest[:4])
		}
		all[i] = name
	}
	return all
}
