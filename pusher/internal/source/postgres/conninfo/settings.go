package conninfo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgservicefile"

	"waybill.invalid/pusher/internal/problem"
)

// setting is a keyword's value, and where it was given.
type setting struct {
	value string
	// variable and file are both empty for the connection string.
	variable, file string
}

// settings holds the values by keyword. An empty value asks for the default.
type settings map[string]setting

// gather applies libpq's order: the string overrides the service file, which overrides the variables.
func gather(text string) (settings, error) {
	pairs, err := split(text)
	if err != nil {
		return nil, err
	}
	given := settings{}
	for _, p := range pairs {
		given.set(p.name, setting{value: p.value})
	}
	all := fromEnvironment()
	maps.Copy(all, given)
	if all.get("service") == "" {
		return all, nil
	}
	// The errors below quote the service's name.
	if err := all.validateOne("service"); err != nil {
		return nil, err
	}
	if err := all.validateOne("servicefile"); err != nil {
		return nil, err
	}
	path, service, err := findService(all.get("service"), all.serviceFiles())
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(service.Settings)) {
		all.set(name, setting{value: service.Settings[name], file: path})
	}
	maps.Copy(all, given)
	all.set("servicefile", setting{value: path})
	return all, nil
}

func fromEnvironment() settings {
	s := settings{}
	// In this order PGSSLMODE overrides PGREQUIRESSL, as it does in libpq.
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		variable := keywords[name].variable
		value := os.Getenv(variable)
		if value != "" {
			s.set(name, setting{value: value, variable: variable})
		}
	}
	return s
}

// serviceFiles returns the user's file, and then the system's.
func (s settings) serviceFiles() []string {
	paths := []string{cmp.Or(s.get("servicefile"), inHome(".pg_service.conf"))}
	system := os.Getenv("PGSYSCONFDIR")
	if system != "" {
		paths = append(paths, filepath.Join(system, "pg_service.conf"))
	}
	return paths
}

func findService(name string, paths []string) (string, *pgservicefile.Service, error) {
	for _, path := range paths {
		file, err := pgservicefile.ReadServicefile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", nil, problem.Wrap(fmt.Errorf("service file %s: %w", path, withoutPath(err)), "correct the file, or who may read it")
		}
		service, err := file.GetService(name)
		if err == nil {
			return path, service, nil
		}
	}
	return "", nil, problem.New(fmt.Sprintf("service %q is not defined in %s", name, strings.Join(paths, " or ")),
		"correct its name, or set PGSERVICEFILE to the file that has it")
}

// set stores a value under its keyword's present name.
func (s settings) set(name string, to setting) {
	switch {
	case name == "database":
		name = "dbname"
	case name == "ssl" && to.value == "true", name == "requiressl" && to.value == "1":
		name = "sslmode"
		to.value = "require"
	}
	s[name] = to
}

func (s settings) get(name string) string { return s[name].value }

// number returns a validated number, or 0 if there is none.
func (s settings) number(name string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(s.get(name)))
	return n
}

// label names a setting for an error, so that the reader can find it.
func (s settings) label(name string) string {
	origin := cmp.Or(s[name].variable, s[name].file)
	if origin == "" {
		return name
	}
	return fmt.Sprintf("%s (from %s)", name, origin)
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// forDriver formats, as a key=value string, the settings that pgx acts on.
func (s settings) forDriver(servers []server) string {
	values := map[string]string{}
	for name, given := range s {
		if !keywords[name].notForDriver {
			values[name] = given.value
		}
	}
	var hosts []string
	for _, server := range servers {
		hosts = append(hosts, server.name)
	}
	values["host"] = strings.Join(hosts, ",")
	values["connect_timeout"] = strconv.Itoa(max(0, s.number("connect_timeout")))
	// The server has the same default, but the password file is searched by the name.
	values["dbname"] = cmp.Or(s.get("dbname"), s.get("user"))
	application := cmp.Or(s.get("application_name"), s.get("fallback_application_name"))
	if application != "" {
		values["application_name"] = application
	}
	var text strings.Builder
	for name, value := range values {
		fmt.Fprintf(&text, "%s='%s' ", name, quoteEscaper.Replace(value))
	}
	return text.String()
}
