package initconfig

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	secretKeys = []string{"password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"}

	isURL = regexp.MustCompile(`^postgres(ql)?://`)
	// userPassword reaches the last @ before the path, since a password may hold one.
	userPassword = regexp.MustCompile(`^(\w+://[^:/]*):[^/]*@`)
	parameter    = regexp.MustCompile(`[?&]([^?&=]*)=[^&]*`)
	setting      = regexp.MustCompile(`(?s)\s*([^\s=]+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|\S)*)`)
)

func isSecret(key string) bool {
	decoded, err := url.QueryUnescape(key)
	if err == nil {
		key = decoded
	}
	return slices.Contains(secretKeys, strings.ToLower(strings.TrimSpace(key)))
}

// withoutSecrets returns a connection string, in either of libpq's forms, less its passwords.
func withoutSecrets(source string) string {
	if !isURL.MatchString(source) {
		return strings.TrimSpace(setting.ReplaceAllStringFunc(source, drop(setting)))
	}
	address, query, _ := strings.Cut(userPassword.ReplaceAllString(source, "$1@"), "?")
	query = strings.TrimLeft(parameter.ReplaceAllStringFunc("?"+query, drop(parameter)), "?&")
	return strings.TrimSuffix(strings.Replace(address, "://@", "://", 1)+"?"+query, "?")
}

// drop returns a replacer that takes out the secret ones of the pairs that it is given.
func drop(pair *regexp.Regexp) func(string) string {
	return func(text string) string {
		if isSecret(pair.FindStringSubmatch(text)[1]) {
			return ""
		}
		return text
	}
}
