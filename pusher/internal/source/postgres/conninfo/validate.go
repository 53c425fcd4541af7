package conninfo

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/problem"
)

var (
	// settingName matches the names of the server's settings. A URL of another scheme reads as one key=value, and fails here.
	settingName = regexp.MustCompile(`^[A-Za-z_][\w.$]*$`)
	// strayPassword matches a value that has swallowed a password, as user does in "user= password=x".
	strayPassword = regexp.MustCompile(`(?i)(password|pwd|secret)\s*=|://.*@`)
)

// foreign holds, in lower case, the parameters of JDBC and other drivers, with what to do about each.
var foreign = map[string]string{
	"applicationname":        "write application_name",
	"channelbinding":         "write channel_binding",
	"connecttimeout":         "write connect_timeout",
	"logintimeout":           "write connect_timeout",
	"currentschema":          "remove it, and name each table with its schema",
	"schema":                 "remove it, and name each table with its schema",
	"database":               "write dbname",
	"server":                 "write host",
	"username":               "write user",
	"uid":                    "write user",
	"pwd":                    "put the password in ~/.pgpass",
	"ssl":                    "write sslmode, as in sslmode=verify-full",
	"usessl":                 "write sslmode, as in sslmode=verify-full",
	"sslfactory":             "write sslmode, and sslrootcert if the CA is your own",
	"sslhostnameverifier":    "write sslmode=verify-full",
	"sslpasswordcallback":    "write sslpassword",
	"socketfactory":          "remove it, and connect to the host and port of a proxy that runs beside Waybill",
	"sockettimeout":          "write tcp_user_timeout, in milliseconds",
	"tcpkeepalive":           "write keepalives=1",
	"targetservertype":       "write target_session_attrs, as in target_session_attrs=primary",
	"connection_limit":       "remove it, and set `connections` in the config",
	"assumeminserverversion": "remove it",
	"defaultrowfetchsize":    "remove it",
	"loadbalancehosts":       "remove it",
	"pgbouncer":              "remove it",
	"preferquerymode":        "remove it",
	"preparethreshold":       "remove it",
	"readonly":               "remove it",
	"rewritebatchedinserts":  "remove it",
	"stringtype":             "remove it",
}

// validate reports every setting that is wrong in itself.
func (s settings) validate() error {
	names := slices.Sorted(maps.Keys(s))
	if slices.ContainsFunc(names, func(name string) bool { return !settingName.MatchString(name) }) {
		return errMalformed
	}
	var problems []error
	for _, name := range names {
		problems = append(problems, s.validateOne(name))
	}
	return errors.Join(problems...)
}

// validateOne lets through a name that no driver is known to use, which the server takes as a setting.
func (s settings) validateOne(name string) error {
	value := s.get(name)
	lower := strings.ToLower(name)
	k, known := keywords[lower]
	switch {
	case foreign[lower] != "":
		return problem.New(s.label(name)+" is a parameter of JDBC or another driver, and not of libpq", foreign[lower])
	case known && name != lower:
		return problem.New(s.label(name)+": keywords are in lower case", "write "+lower)
	case k.check != nil && value != "":
		if err := k.check(value); err != nil {
			return fmt.Errorf("%s: %w", s.label(name), err)
		}
	}
	if !k.freeText && strayPassword.MatchString(value) {
		return problem.New(s.label(name)+" seems to hold another setting",
			"give it a value of its own, and put a space between settings, or ? and & in a URL")
	}
	return nil
}
