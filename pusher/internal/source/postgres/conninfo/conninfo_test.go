package conninfo

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"
)

// isolate hides the variables and the files of whoever runs the test, and returns the new home.
func isolate(t *testing.T) string {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "PG") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	return home
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustParse(t *testing.T, text string) *pgconn.Config {
	t.Helper()
	config, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return &config.ConnConfig.Config
}

func wantRefusal(t *testing.T, text, want string) {
	t.Helper()
	_, err := Parse(text)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%s: error = %v, want %q and no password", text, err, want)
	}
}

// routes formats each route as host:port, and then the name that its TLS uses.
func routes(conn *pgconn.Config) string {
	var all []string
	for _, route := range Routes(conn) {
		text := fmt.Sprintf("%s:%d", route.Host, route.Port)
		if route.TLSConfig != nil {
			text += "+" + route.TLSConfig.ServerName
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func TestStringsMeanWhatTheyMeanToTheDriver(t *testing.T) {
	isolate(t)
	describe := func(conn *pgconn.Config) string {
		return fmt.Sprintf("%q %q %q %s %q %s",
			conn.User, conn.Password, conn.Database, routes(conn), conn.RuntimeParams, conn.ConnectTimeout)
	}
	for _, text := range []string{
		"postgres:///shop",
		"postgres://u:s%40c:r%2Ft@[::1]:5433/shop",
		"postgresql://u:se?cr#et+@a:1,b,[::2]:3/sh%20op?connect_timeout=5&",
		"postgres://u:@%2Frun%2Fpostgresql/a@b",
		"postgres://a/shop?host=b&port=1&dbname=other&password=a@b&options=-c%20a%3Db",
		"postgres://a/shop?ssl=true",
		"postgres://a/shop?ssl=true&sslmode=disable",
		"postgres://a/shop?sslmode=disable&ssl=true",
		"postgres://a/shop?search_path=x&my.setting=1&TimeZone=UTC",
		` dbname = shop  password='a b\' c\\'host=a,b port=1,2 `,
		"database=shop password=a\\ b'c\tuser=é\nsslmode=allow host=a",
		`dbname=shop password=trailing\`,
		"dbname=shop password='' application_name='no password=x' options=",
	} {
		want, err := pgconn.ParseConfig(text)
		if err != nil {
			t.Fatal(err)
		}
		diff := cmp.Diff(describe(want), describe(mustParse(t, text)))
		if diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

// usable holds each keyword of libpq 18 that is not always refused, but for those that name a file or a service.
const usable = `user=u password=p channel_binding=prefer connect_timeout=-1 dbname=d host=db hostaddr=127.0.0.1 port=1
client_encoding=auto fallback_application_name=f application_name=a options=-cx keepalives=1 keepalives_idle=5 keepalives_interval=5
keepalives_count=5 tcp_user_timeout=5 sslmode=require sslnegotiation=direct sslcompression=1 sslcertmode=allow sslpassword=p sslsni=1
require_auth=md5 min_protocol_version=3.0 max_protocol_version=latest ssl_min_protocol_version=TLSv1.2 ssl_max_protocol_version=tlsv1.3
gssencmode=prefer krbsrvname=postgres gsslib=gssapi gssdelegation=0 replication=false target_session_attrs=any load_balance_hosts=random
sslcrl= sslcrldir= requirepeer= requiressl=0 sslkeylogfile= oauth_issuer=`

func TestNoKeywordReachesTheServer(t *testing.T) {
	home := isolate(t)
	pairs := strings.Fields(usable)
	services := write(t, home, "services", "[s]\n"+strings.Join(pairs, "\n"))
	for _, text := range []string{
		strings.ReplaceAll(strings.Join(pairs, " ")+" ", "= ", "='' "),
		"postgres://?" + strings.Join(pairs, "&"),
		"service=s servicefile=" + services,
	} {
		want := map[string]string{"application_name": "a", "options": "-cx"}
		diff := cmp.Diff(want, mustParse(t, text).RuntimeParams)
		if diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestRefusalsNameTheCauseAndNoPassword(t *testing.T) {
	isolate(t)
	for text, want := range map[string]string{
		"gssencmode=require":                          "gssencmode: GSSAPI encryption is not supported",
		"replication=database":                        "replication: Waybill opens its own",
		"sslkeylogfile=keys":                          "sslkeylogfile: ",
		"scram_client_key=hunter2":                    "scram_client_key: ",
		"scram_server_key=hunter2":                    "scram_server_key: ",
		"oauth_client_secret=hunter2":                 "oauth_client_secret: OAuth",
		"oauth_issuer=a oauth_scope=b":                "\noauth_scope: OAuth",
		"host=db requirepeer=postgres":                "requirepeer can check only a Unix socket",
		"host=db sslmode=require sslcrl=list":         "sslcrl has no effect unless",
		"host=db sslcrldir=lists":                     "sslcrldir has no effect unless",
		"host=db sslnegotiation=direct sslmode=allow": "needs TLS",
		"sslnegotiation=drect":                        "want postgres or direct",
		"sslmode=verify_full":                         "sslmode: want disable, allow",
		"ssl_min_protocol_version=1.3":                "want TLSv1, ",
		"ssl_max_protocol_version=TLSv1.1":            "is below ssl_min_protocol_version",
		"keepalives_idle=30s":                         "keepalives_idle: want a whole number",
		"hostaddr=db":                                 "want an IP address",
		"host=a,b hostaddr=127.0.0.1":                 "one address for each host",
		"host=a,b port=1,2,3 password=hunter2":        "3 port numbers to 2 hosts",
		"require_auth=md6 password=hunter2":           "invalid require_auth",
		"host=@pg":                                    "abstract sockets",
		"service=absent":                              `service "absent" is not defined in /`,
		"jdbc:postgresql://db/shop?password=hunter2":  "remove jdbc:",
		"postgres://db/shop?currentSchema=app":        "name each table with its schema",
		"postgres://db/shop?ApplicationName=a":        "write application_name",
		"postgres://db/shop?ssl=false":                "write sslmode",
		"postgres://db/shop?sslMode=require":          "write sslmode",
		"Host=db;Username=u;Password=hunter2":         "write host",
		"mysql://u:hunter2@db/shop?a=b":               "not a postgres:// URL",
		" postgres://u:hunter2@db/shop":               "not a postgres:// URL",
		"password=a hunter2":                          "not a postgres:// URL",
		"password='hunter2":                           "not a postgres:// URL",
		"postgres://u:a@hunter2@db/shop":              "@ as %40",
		"postgres://u:12/hunter2@db/shop":             "/ as %2F",
		"postgres://u:hunter2/a@db":                   "port: want a number",
		"postgres://u:%hunter2@db/shop":               "% as %25",
		"postgres://db/shop?password=a&hunter2":       "& as %26",
		"postgres://db/shop&password=hunter2":         "dbname seems to hold another setting",
		"user= password=hunter2":                      "user seems to hold another setting",
		"host=db sslrootcert= password=hunter2":       "sslrootcert seems to hold another setting",
		"service= password=hunter2":                   "service seems to hold another setting",
		"dbname=postgres://u:hunter2@db/shop":         "dbname seems to hold another setting",
		"host=u:hunter2@db":                           "want a host's name",
	} {
		wantRefusal(t, text, want)
	}
}

func TestStringOverridesServiceWhichOverridesVariables(t *testing.T) {
	home := isolate(t)
	t.Setenv("PGHOST", "db")
	t.Setenv("PGSSLMINPROTOCOLVERSION", "TLSv1.3")
	t.Setenv("PGSYSCONFDIR", home)
	write(t, home, ".pg_service.conf", "[own]\nssl_min_protocol_version=TLSv1.1\n")
	system := write(t, home, "pg_service.conf", "[own]\nport=1\n[shared]\nssl_min_protocol_version=TLSv1\n[gss]\ngssencmode=require\n")
	for text, want := range map[string]uint16{
		"":               tls.VersionTLS13,
		"service=own":    tls.VersionTLS11,
		"service=shared": tls.VersionTLS10,
		"service=own ssl_min_protocol_version=TLSv1.2": tls.VersionTLS12,
	} {
		got := mustParse(t, text).TLSConfig.MinVersion
		if got != want {
			t.Errorf("%q: the oldest version is %s, want %s", text, tls.VersionName(got), tls.VersionName(want))
		}
	}
	wantRefusal(t, "service=gss", "gssencmode (from "+system+")")
	t.Setenv("PGGSSENCMODE", "require")
	wantRefusal(t, "", "gssencmode (from PGGSSENCMODE)")
	mustParse(t, "gssencmode=disable")
}

func TestRoutes(t *testing.T) {
	isolate(t)
	for text, want := range map[string]string{
		"host=db hostaddr=127.0.0.2 sslmode=verify-full":           "127.0.0.2:5432+db",
		"hostaddr=127.0.0.2,::1 sslmode=verify-full":               "127.0.0.2:5432+127.0.0.2 ::1:5432+::1",
		"host=db,db hostaddr=127.0.0.2,127.0.0.3 sslmode=require":  "127.0.0.2:5432+db 127.0.0.3:5432+db",
		"host=/run,a,b hostaddr=,127.0.0.2, port=1,2,3":            "/run:1 127.0.0.2:2+a 127.0.0.2:2 b:3+b b:3",
		"host=/run hostaddr=127.0.0.2 sslmode=require":             "127.0.0.2:5432+",
		"host=db requiressl=1":                                     "db:5432+db",
		"host=db sslmode=verify-full sslsni=0":                     "db:5432+",
		"host=db sslmode=disable sslrootcert=absent sslkey=absent": "db:5432",
	} {
		got := routes(mustParse(t, text))
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestPasswordFileIsSearchedByHostAndDefaultDatabase(t *testing.T) {
	write(t, isolate(t), ".pgpass", "db:5432:u:u:found\n")
	got := mustParse(t, "host=db hostaddr=127.0.0.2 user=u").Password
	if got != "found" {
		t.Errorf("the password is %q", got)
	}
}

func TestFallbackApplicationName(t *testing.T) {
	isolate(t)
	got := mustParse(t, "fallback_application_name=f").RuntimeParams["application_name"]
	if got != "f" {
		t.Errorf("the name is %q", got)
	}
}
