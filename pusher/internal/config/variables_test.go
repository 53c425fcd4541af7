package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/config"
)

// loadLine loads a config whose second line is the given one, with TENANT and x set.
func loadLine(t *testing.T, line string) (config.Config, error) {
	t.Helper()
	first := "tables: [t]\n"
	if strings.HasPrefix(line, " ") {
		first = "tables:\n"
	}
	path := filepath.Join(t.TempDir(), "waybill.yaml")
	if err := os.WriteFile(path, []byte(first+line+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	environment := map[string]string{"WAYBILL_BUCKET": "acme", "TENANT": "7", "x": "1"}
	return config.Load(path, func(name string) string { return environment[name] })
}

func TestVariablesAreRefused(t *testing.T) {
	for line, instead := range map[string]string{
		"source: ${DATABASE_URL}":                     "PGHOST",
		"source: $DATABASE_URL":                       "PGHOST",
		"source: postgres://u:${hunter2}@db/shop":     "PGPASSWORD",
		"source: postgres://u:$TENANT@db/shop":        "PGPASSWORD",
		"source: postgres://${user}:hunter2@db/shop":  "PGUSER",
		"source: postgres://u:hunter2@$HOST/shop":     "PGHOST",
		"source: postgres://db:${PORT:-5432}/shop":    "PGPORT",
		"source: postgres:///?password=a&host=${H}":   "PGHOST",
		"source: host=db password='${PW}'":            "PGPASSWORD",
		"source: host=$(HOST) password=hunter2":       "PGHOST",
		`source: "{{ env_var('URL') }}"`:              "PGHOST",
		"Bucket: ${BUCKET}":                           "WAYBILL_BUCKET",
		"connections: ${N}":                           "envsubst",
		"  ${SCHEMA}.orders:":                         "envsubst",
		"  - ${TABLE}":                                "envsubst",
		"  t: {target: '${stage}_orders'}":            "envsubst",
		"  t: {target: ${STAGE}_orders}":              "envsubst",
		"  t: {target: ${STAGE}}":                     "envsubst",
		"  t: {exclude: [${COLUMN}]}":                 "envsubst",
		"  t: {exclude: [a, '${COLUMN}']}":            "envsubst",
		`  t: {where: "a = 'it''s' AND b = ${id}"}`:   "envsubst",
		`  t: {where: "tenant = '${TENANT}'"}`:        "envsubst",
		`  t: {computed: {key: "$$a$$ || ${n}"}}`:     "envsubst",
		`  t: {query: "SELECT -- it's\n${id}, 'a'"}`:  "envsubst",
		`defaults: {where: "tenant = ${TENANT:-1} "}`: "envsubst",
	} {
		_, err := loadLine(t, line)
		if err == nil {
			t.Errorf("%s: loaded", line)
			continue
		}
		_, message, _ := strings.Cut(err.Error(), "line 2: variables such as ${NAME} are not expanded: ")
		if !strings.Contains(message, instead) || strings.Count(err.Error(), "line 2") > 1 || strings.Contains(message, "hunter2") {
			t.Errorf("%s: error = %v, want one that names %s", line, err, instead)
		}
	}
}

func TestTextThatLooksLikeAVariableIsKept(t *testing.T) {
	for _, line := range []string{
		"# source: ${DATABASE_URL}",
		"source: postgres://u:pa$$word@db/shop",
		"source: postgres://u:$ECRET@db/a$B",
		"source: postgres://u:a${TENANT}b@db/shop",
		"source: postgres://u:%24{PW}@db/shop?sslpassword={{${A}}}",
		"source: host=db password='a ${B} $C'",
		`source: options='-c search_path=$user' password=$\{PW}`,
		"  t:\n    where: note LIKE '%${x}%'",
		"  t:\n    where: note IN ('${x}', '${UNSET}', 'a ${TENANT}', '{{1},{2}}')",
		"  t:\n    where: E'\\' ${a}' <> $q$ $$ ${b} $q$ AND \"${c}\" /* ${d} */ -- ${e}",
		"  t: {exclude: ['${label}', $ID]}",
		`  '"${odd}"': {}`,
	} {
		if _, err := loadLine(t, line); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestLiteralVariables(t *testing.T) {
	table := config.Table{Where: "a LIKE '${PREFIX}%' OR a = '${x}' -- ${NOTE}", Computed: []config.Computed{{SQL: "'${STAGE:-dev}'"}}}
	wantEqual(t, []string{"${PREFIX}", "${STAGE}"}, table.LiteralVariables())
}

func TestBadYAMLIsNotBlamedOnAPassword(t *testing.T) {
	wantRefusal(t, "source:\u00a0postgres://u:a${x}b@db/shop\ntables: [t]\n", "no-break spaces")
}
