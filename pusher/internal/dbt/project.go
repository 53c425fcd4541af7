package dbt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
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
func (p Project) Files(relations []Relation) ([]File, error) {
	source := sourceYAML{Name: quoted(p.Source), Database: quoted(p.database()), Schema: quoted(p.schema())}
	var (
		models []nodeYAML
		files  []File
	)
	for i, name := range names(relations) {
		r := relations[i]
		table := describe(name, r)
		table.Identifier = literal(r.Name)
		table.Config = p.freshness(r)
		source.Tables = append(source.Tables, table)

		model := "base_" + p.Source + "__" + name
		models = append(models, describe(model, r))
		files = append(files, File{model + ".sql", p.model(name, r)})
	}
	sourcesFile, sourcesErr := propertiesYAML{Sources: []sourceYAML{source}}.file(SourcesFile)
	modelsFile, modelsErr := propertiesYAML{Models: models}.file("models.yml")
	return append([]File{sourcesFile, modelsFile}, files...), errors.Join(sourcesErr, modelsErr)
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
func (p Project) freshness(r Relation) *configYAML {
	if r.Allowed == 0 {
		return &configYAML{}
	}
	// A target has passed schema.CheckTarget, so it holds no quote, backslash or brace.
	query := fmt.Sprintf("SELECT IFNULL(MAX(s.verified_through), TIMESTAMP_MICROS(0)) FROM `%s.%s.%sstatus` AS s WHERE s.target = '%s'",
		p.database(), p.schema(), schema.Reserved, r.Target)
	minutes := int64((r.Allowed + time.Minute - 1) / time.Minute)
	return &configYAML{
		LoadedAtQuery: quoted(query),
		Freshness:     &freshnessYAML{WarnAfter: ageYAML{minutes, "minute"}, ErrorAfter: ageYAML{2 * minutes, "minute"}},
	}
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
