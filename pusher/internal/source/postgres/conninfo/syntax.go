package conninfo

import (
	"net/url"
	"regexp"
	"strings"

	"waybill.invalid/pusher/internal/problem"
)

var (
	errMalformed = problem.New("not a postgres:// URL or a key=value string",
		"write it as postgres://user@host:5432/database?sslmode=verify-full")
	errEscapes = problem.New("the URL has a character that must be escaped",
		"in a password or a value, write % as %25, @ as %40, / as %2F, & as %26, = as %3D and a space as %20")
	errJDBC = problem.New("this is a JDBC URL", "remove jdbc: from its start, and give its parameters libpq's names")

	// urlForm is libpq's, which net/url cannot read: it may list several hosts, and # is an ordinary character.
	urlForm  = regexp.MustCompile(`(?s)^postgres(?:ql)?://(?:([^:@/]*)(?::([^@/]*))?@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?$`)
	hostForm = regexp.MustCompile(`^(?:\[([^\]]+)\]|([^:\[]*))(?::(.*))?$`)
	// spiltPassword matches a URL's path that starts inside the password, because that holds a slash.
	spiltPassword = regexp.MustCompile(`@.*/`)

	pairForm = regexp.MustCompile(`(?s)^([^\s=]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.?|[^\s'\\])(?:\\.?|[^\s\\])*)|$)\s*`)
	escape   = regexp.MustCompile(`(?s)\\(.?)`)
)

// pair is a keyword and its value, without quotes or escapes.
type pair struct{ name, value string }

// split reads a connection string in either of libpq's forms. A later pair overrides an earlier one.
func split(text string) ([]pair, error) {
	parts := urlForm.FindStringSubmatch(text)
	switch {
	case strings.HasPrefix(text, "jdbc:"):
		return nil, errJDBC
	case parts != nil:
		return splitURL(parts[1], parts[2], parts[3], parts[4], parts[5])
	default:
		return splitPairs(strings.TrimLeft(text, " \t\r\n"))
	}
}

func splitPairs(text string) ([]pair, error) {
	var pairs []pair
	for text != "" {
		parts := pairForm.FindStringSubmatch(text)
		if parts == nil {
			return nil, errMalformed
		}
		quoted := parts[2]
		bare := parts[3]
		pairs = append(pairs, pair{parts[1], escape.ReplaceAllString(quoted+bare, "$1")})
		text = text[len(parts[0]):]
	}
	return pairs, nil
}

func splitURL(user, password, authority, database, query string) ([]pair, error) {
	if strings.Contains(authority, "@") || spiltPassword.MatchString(database) {
		return nil, errEscapes
	}
	hosts, ports, err := splitHosts(authority)
	if err != nil {
		return nil, err
	}
	var pairs []pair
	for _, p := range []pair{{"user", user}, {"password", password}, {"host", hosts}, {"port", ports}, {"dbname", database}} {
		if p.value != "" {
			pairs = append(pairs, p)
		}
	}
	for parameter := range strings.SplitSeq(query, "&") {
		if parameter == "" {
			continue
		}
		if strings.Count(parameter, "=") != 1 {
			return nil, errEscapes
		}
		name, value, _ := strings.Cut(parameter, "=")
		pairs = append(pairs, pair{name, value})
	}
	return unescape(pairs)
}

// splitHosts turns a:1,b:2 into a,b and 1,2.
func splitHosts(authority string) (hosts, ports string, err error) {
	var hostList, portList []string
	for server := range strings.SplitSeq(authority, ",") {
		parts := hostForm.FindStringSubmatch(server)
		if parts == nil {
			return "", "", errMalformed
		}
		bracketed := parts[1]
		bare := parts[2]
		hostList = append(hostList, bracketed+bare)
		portList = append(portList, parts[3])
	}
	return strings.Join(hostList, ","), strings.Join(portList, ","), nil
}

func unescape(pairs []pair) ([]pair, error) {
	for i := range pairs {
		for _, text := range []*string{&pairs[i].name, &pairs[i].value} {
			escaped := strings.Trim(*text, " ")
			plain, err := url.PathUnescape(escaped)
			if err != nil || strings.Contains(escaped, " ") {
				return nil, errEscapes
			}
			*text = plain
		}
	}
	return pairs, nil
}
