// Package credential guesses which columns hold passwords, tokens and keys.
//
// The guess rests on names and types, never on values. A name is judged by its
// last word that matters: reset_password_token is a token, and token_count a count.
package credential

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// Column is a column's name and the OID of its type, which is not a domain.
type Column struct {
	Name string
	Type uint32
}

// The patterns match names in lower case, with _ between words.
var (
	// form matches the endings that say how a value is stored, or which of several it is.
	form = regexp.MustCompile(`(_(hash|hashed|digest|encrypted|enc|crypt|ciphertext|cipher|iv|bcrypt|md|sha|hex|base|b|pem|` +
		`plain|plaintext|clear|raw|text|value|data|json|string|old|new|confirmation|\d+))+$`)

	// secret matches the words that may also be run together with others, as in clientsecret.
	secret = regexp.MustCompile(`(passwords?|passwd|passphrase|passcode|secret|token|apikey|privatekey|secretkey|accesskey)(hash|salt|digest)?$`)
	word   = regexp.MustCompile(`(^|_)(pwd|pw|pwhash|passhash|secrets|credentials?|salt|jwt|(security|secret)_answer)$`)
	pass   = regexp.MustCompile(`^((user|admin|db|smtp|ftp|mail|auth|login|proxy|hashed|encrypted)_)?pass$`)
	key    = regexp.MustCompile(`(^|_)(api|secret|private|priv|access|auth|signing|encryption|encrypted|master|session|activation|reset|hmac|aes|otp|totp|ssh)_keys?$`)
	// phrase matches the pairs of words of which neither tells alone.
	phrase = regexp.MustCompile(`(^|_)((otp|totp|hotp|mfa)_seed|(seed|recovery|mnemonic)_phrase|pin_block|password_history|(database|db)_ur[il])$`)
	// connection has an ending that form would take off.
	connection = regexp.MustCompile(`(^|_)conn(ection)?_?string(_encrypted|_enc)?$`)
	tokens     = regexp.MustCompile(`(^|_)(auth|access|refresh|api)_tokens$`)
	// code matches the credentials that may be stored as numbers.
	code = regexp.MustCompile(`(^|_)(otp|totp|passcode|cv[vc](_\d|_code|_number)?|(card_security|recovery|backup|reset|verification|otp|mfa|two_factor)_codes?)$`)
	// hashedPIN leaves out a plain pin, which is as often a place on a map.
	hashedPIN = regexp.MustCompile(`(^|_)(pin_(hash|digest)|(hashed|encrypted)_pin)$`)

	// harmless matches flags, and tokens that admit nobody.
	harmless = regexp.MustCompile(`^(is|has|must|needs?|requires?|use|allow|can|show)_|(^|_)(page|sync|continuation|idempotency|concurrency|per|base|quote)_token$`)
	// vague matches the names that take their meaning from the table's, as in api_keys.key.
	vague = regexp.MustCompile(`^((hashed|encrypted)_)?(key|value|hash|digest|code)(_hash|_digest)?$`)
)

// known holds frameworks' tables whose names give nothing away. A table must have all the columns of one list.
var known = map[string][][]string{
	"sessions":            {{"id", "payload"}, {"session_id", "data"}}, // Laravel, Rails
	"session":             {{"sid", "sess"}},                           // Express
	"django_session":      {{"session_key", "session_data"}},
	"otp_totp_totpdevice": {{"key"}},   // Django
	"component_config":    {{"value"}}, // Keycloak's signing keys
	"realm_smtp_config":   {{"value"}}, // Keycloak's mail password
}

var (
	numbers = []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID}
	// facts are the types that can only say something about a credential.
	facts = []uint32{pgtype.BoolOID, pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID}
)

// Find returns the names of the columns that look like credentials, in order.
func Find(table string, columns []Column) []string {
	table = normal(table)
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = normal(c.Name)
	}
	listed := knownColumns(table, names)
	var found []string
	for i, name := range names {
		var matches bool
		switch {
		case slices.Contains(facts, columns[i].Type):
		case slices.Contains(numbers, columns[i].Type):
			matches = code.MatchString(name) && !harmless.MatchString(name)
		case vague.MatchString(name) && namesCredential(strings.TrimSuffix(table, "s")):
			matches = true
		default:
			matches = namesCredential(name) || slices.Contains(listed, name)
		}
		if matches {
			found = append(found, columns[i].Name)
		}
	}
	return found
}

func knownColumns(table string, names []string) []string {
	for _, wanted := range known[table] {
		if !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }) {
			return wanted
		}
	}
	return nil
}

func namesCredential(name string) bool {
	stem := form.ReplaceAllString(name, "")
	if harmless.MatchString(stem) {
		return false
	}
	patterns := []*regexp.Regexp{secret, word, pass, key, phrase, tokens, code}
	if hashedPIN.MatchString(name) || connection.MatchString(name) {
		return true
	}
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(stem) })
}

var (
	wordStart  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
	wordForm   = regexp.MustCompile(`\pL+|\d+`)
)

// normal turns apiKey, APIKey and "API KEY" into api_key.
func normal(name string) string {
	name = wordStart.ReplaceAllString(name, "$1 $2")
	name = acronymEnd.ReplaceAllString(name, "$1 $2")
	return strings.Join(wordForm.FindAllString(strings.ToLower(name), -1), "_")
}
