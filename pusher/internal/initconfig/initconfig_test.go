package initconfig

import (
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/jackc/pgx/v5/pgconn"
)

func TestSecretsAreRemovedInEverySpelling(t *testing.T) {
	t.Setenv("PGPASSWORD", "")
	t.Setenv("PGPASSFILE", t.TempDir()+"/none")
	for source, want := range map[string]string{
		"":                     "",
		"postgres://u@db/shop": "postgres://u@db/shop",
		"postgres://db:5433/shop?sslmode=require":   "postgres://db:5433/shop?sslmode=require",
		"postgres://u:secret@db/shop":               "postgres://u@db/shop",
		"postgresql://u:s%40c:r%2Ft@[::1]:5433/x":   "postgresql://u@[::1]:5433/x",
		"postgres://u:se?cr#et@db/shop":             "postgres://u@db/shop",
		"postgres://u:sec@ret@db/shop":              "postgres://u@db/shop",
		"postgres://:secret@db":                     "postgres://db",
		"postgres://u:secret@a:1,b:2/shop":          "postgres://u@a:1,b:2/shop",
		"postgres://db/shop?password=secret":        "postgres://db/shop",
		"postgres://db:5433/?password=sec@ret":      "postgres://db:5433/",
		"postgres://db/shop?pass%77ord=sec?ret&a=1": "postgres://db/shop?a=1",
		"postgres:///x?user=u&password=s&port=1":    "postgres:///x?user=u&port=1",
		"postgres://u:a@db/?password=b&password=c":  "postgres://u@db/",
		"postgres://db/x?sslpassword=s&passfile=f":  "postgres://db/x?passfile=f",
		"host=db password=secret user=u":            "host=db user=u",
		"password = 'a b\\' c' host=db":             "host=db",
		"host=db password=a\\ b\tuser=u":            "host=db\tuser=u",
		"host=db\npassword=\n secret":               "host=db",
		"host='db'password='secret'":                "host='db'",
		"host=db password=secret\\":                 "host=db",
		"host=db PASSWORD=secret sslpassword=key":   "host=db",
		"host=db application_name='no password=x'":  "host=db application_name='no password=x'",
	} {
		got := withoutSecrets(source)
		if got != want {
			t.Errorf("%q became %q, want %q", source, got, want)
		}
		if c, err := pgconn.ParseConfig(got); err != nil || c.Password != "" {
			t.Errorf("%q is unusable or still has a password: %v", got, err)
		}
	}
}

func TestScalarsReadBackAsWritten(t *testing.T) {
	for _, text := range []string{"plain", "no", "NULL", "007", "a: b", "#c", "it's", `"q"`, `a\b`, "a\nb\"", "\x01\a\x7f", "\u2028\u0085\ufeff", "😀", "*", "<<", "a,b]}"} {
		var got map[string][]string
		if err := yaml.Unmarshal([]byte("{"+scalar(text)+": ["+scalar(text)+"]}"), &got); err != nil || len(got[text]) != 1 || got[text][0] != text {
			t.Errorf("%s reads back as %q (%v)", scalar(text), got, err)
		}
	}
}
