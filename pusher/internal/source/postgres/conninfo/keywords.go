package conninfo

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/pusher/internal/problem"
)

// keyword is one of libpq's connection parameters.
type keyword struct {
	variable string
	// check says what is wrong with a value that is not empty. It may be nil.
	check func(value string) error
	// notForDriver says that pgx does not know the keyword, and would send it to the server.
	notForDriver bool
	// freeText says that the value may hold anything, and that no error quotes it.
	freeText bool
}

// keywords holds all those of libpq up to PostgreSQL 18.
var keywords = map[string]keyword{
	// pgx honours these.
	"host":                 {variable: "PGHOST", check: hostList},
	"port":                 {variable: "PGPORT", check: portList},
	"dbname":               {variable: "PGDATABASE"},
	"user":                 {variable: "PGUSER"},
	"password":             {variable: "PGPASSWORD", freeText: true},
	"passfile":             {variable: "PGPASSFILE"},
	"service":              {variable: "PGSERVICE"},
	"servicefile":          {variable: "PGSERVICEFILE"},
	"options":              {variable: "PGOPTIONS", freeText: true},
	"application_name":     {variable: "PGAPPNAME", freeText: true},
	"connect_timeout":      {variable: "PGCONNECT_TIMEOUT", check: wholeNumber},
	"target_session_attrs": {variable: "PGTARGETSESSIONATTRS", check: sessionKind},
	"min_protocol_version": {variable: "PGMINPROTOCOLVERSION", check: oneOf("3.0", "3.2", "latest")},
	"max_protocol_version": {variable: "PGMAXPROTOCOLVERSION", check: oneOf("3.0", "3.2", "latest")},
	"require_auth":         {variable: "PGREQUIREAUTH"},
	"channel_binding":      {variable: "PGCHANNELBINDING", check: oneOf("disable", "prefer", "require")},
	"sslmode":              {variable: "PGSSLMODE", check: oneOf("disable", "allow", "prefer", "require", "verify-ca", "verify-full")},
	"sslnegotiation":       {variable: "PGSSLNEGOTIATION", check: oneOf("postgres", "direct")},
	"sslrootcert":          {variable: "PGSSLROOTCERT"},
	"sslcert":              {variable: "PGSSLCERT"},
	"sslkey":               {variable: "PGSSLKEY"},
	"sslpassword":          {variable: "PGSSLPASSWORD", freeText: true},
	"sslcertmode":          {variable: "PGSSLCERTMODE", check: oneOf("disable", "allow", "require")},
	"sslsni":               {variable: "PGSSLSNI", check: oneOf("0", "1")},

	// This package honours these.
	"hostaddr":                  {variable: "PGHOSTADDR", notForDriver: true, check: addressList},
	"fallback_application_name": {notForDriver: true, freeText: true},
	"keepalives":                {notForDriver: true, check: wholeNumber},
	"keepalives_idle":           {notForDriver: true, check: wholeNumber},
	"keepalives_interval":       {notForDriver: true, check: wholeNumber},
	"keepalives_count":          {notForDriver: true, check: wholeNumber},
	"tcp_user_timeout":          {notForDriver: true, check: wholeNumber},
	"requirepeer":               {variable: "PGREQUIREPEER", notForDriver: true},
	"requiressl":                {variable: "PGREQUIRESSL", notForDriver: true, check: oneOf("0", "1")},
	"ssl_min_protocol_version":  {variable: "PGSSLMINPROTOCOLVERSION", notForDriver: true, check: tlsVersion},
	"ssl_max_protocol_version":  {variable: "PGSSLMAXPROTOCOLVERSION", notForDriver: true, check: tlsVersion},
	"sslcrl":                    {variable: "PGSSLCRL", notForDriver: true},
	"sslcrldir":                 {variable: "PGSSLCRLDIR", notForDriver: true},

	// These have no effect. Text is read as UTF-8, no server since 14 compresses, and Kerberos is never used.
	"client_encoding": {variable: "PGCLIENTENCODING", notForDriver: true},
	"sslcompression":  {variable: "PGSSLCOMPRESSION", notForDriver: true},
	"krbsrvname":      {variable: "PGKRBSRVNAME", notForDriver: true},
	"gsslib":          {variable: "PGGSSLIB", notForDriver: true},
	"gssdelegation":   {variable: "PGGSSDELEGATION", notForDriver: true},
	"authtype":        {notForDriver: true},
	"tty":             {notForDriver: true},
	// Any of the hosts will do for "random". They are tried in order, since a run's connections must reach one server.
	"load_balance_hosts": {variable: "PGLOADBALANCEHOSTS", notForDriver: true, check: oneOf("disable", "random")},

	// These are refused, unless they ask for nothing.
	"gssencmode":          {variable: "PGGSSENCMODE", notForDriver: true, check: refused(errGSS, "disable", "prefer")},
	"replication":         {notForDriver: true, check: refused(errReplication, "0", "false", "off", "no")},
	"sslkeylogfile":       {notForDriver: true, check: refused(errKeyLog)},
	"scram_client_key":    {notForDriver: true, check: refused(errSCRAMKeys)},
	"scram_server_key":    {notForDriver: true, check: refused(errSCRAMKeys)},
	"oauth_issuer":        {notForDriver: true, check: refused(errOAuth)},
	"oauth_client_id":     {notForDriver: true, check: refused(errOAuth)},
	"oauth_client_secret": {notForDriver: true, check: refused(errOAuth)},
	"oauth_scope":         {notForDriver: true, check: refused(errOAuth)},
}

var sessionKind = oneOf("any", "read-write", "read-only", "primary", "standby", "prefer-standby")

var (
	errGSS         = problem.New("GSSAPI encryption is not supported", "set it to disable or prefer, and encrypt with sslmode=verify-full")
	errReplication = problem.New("Waybill opens its own replication connection for `mode: cdc`", "remove it")
	errKeyLog      = problem.New("Waybill does not write out the keys of TLS sessions", "remove it")
	errSCRAMKeys   = problem.New("SCRAM keys cannot stand in for a password", "remove it, and put the password in ~/.pgpass")
	errOAuth       = problem.New("OAuth is not supported", "remove it, and log in with a password or a client certificate")
)

func refused(why error, harmless ...string) func(string) error {
	return func(value string) error {
		if slices.Contains(harmless, value) {
			return nil
		}
		return why
	}
}

func oneOf(values ...string) func(string) error {
	last := len(values) - 1
	return refused(fmt.Errorf("want %s or %s", strings.Join(values[:last], ", "), values[last]), values...)
}

func wholeNumber(value string) error {
	if _, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32); err != nil {
		return errors.New("want a whole number, with no unit")
	}
	return nil
}

var tlsVersions = map[string]uint16{
	"tlsv1":   tls.VersionTLS10,
	"tlsv1.1": tls.VersionTLS11,
	"tlsv1.2": tls.VersionTLS12,
	"tlsv1.3": tls.VersionTLS13,
}

func tlsVersion(value string) error {
	if tlsVersions[strings.ToLower(value)] == 0 {
		return errors.New("want TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")
	}
	return nil
}
