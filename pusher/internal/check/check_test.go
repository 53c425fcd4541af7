package check

import (
	"slices"
	"testing"
	"time"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
)

func TestQuotas(t *testing.T) {
	for _, c := range []struct {
		tables int
		each   config.Table
		// want holds the levels on load jobs and then on the ledger.
		want []Level
	}{
		{300, config.Table{}, nil},
		{1041, config.Table{}, []Level{Advice}},
		{1042, config.Table{}, []Level{Problem}},
		{1042, config.Table{MergeEvery: time.Hour}, nil},
		{1042, config.Table{Every: time.Minute}, []Level{Problem}},
		{1200, config.Table{Every: 7 * day}, []Level{Advice}},
		{2251, config.Table{}, []Level{Problem, Problem}},
		{2251, config.Table{Paused: true}, nil},
	} {
		var got []Level
		for _, f := range checkQuotas(slices.Repeat([]selection.Entry{{Table: c.each}}, c.tables)) {
			got = append(got, f.Level)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%d tables of %+v: got %v, want %v", c.tables, c.each, got, c.want)
		}
	}
}

func TestTLSAdvice(t *testing.T) {
	for source, want := range map[string]string{
		"host=db sslmode=prefer":             "the connection may go without TLS",
		"host=db sslmode=disable":            "the connection may go without TLS",
		"host=localhost,db sslmode=disable":  "the connection may go without TLS",
		"host=db sslmode=require":            "the server's certificate is not verified",
		"host=localhost hostaddr=192.0.2.1":  "the connection may go without TLS",
		"host=db sslmode=verify-full":        "",
		"host=db sslmode=verify-ca":          "",
		"host=::1 sslmode=disable":           "",
		"host=/run/postgresql sslmode=allow": "",
	} {
		got := ""
		for _, f := range adviseTLS(source) {
			got += f.Message
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}
