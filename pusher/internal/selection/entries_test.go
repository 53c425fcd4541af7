package selection

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
)

func configured(t *testing.T, yaml string) []config.Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), "waybill.yaml")
	if err := os.WriteFile(path, []byte("bucket: acme\n"+yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path, os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	return c.Tables
}

func TestEntries(t *testing.T) {
	listed := []catalog.Listed{
		{Schema: "public", Name: "Twin", Kind: catalog.Table}, {Schema: "public", Name: "twiN", Kind: catalog.Table},
		{Schema: "s", Name: "OrderLines", Kind: catalog.Partitioned, Columns: []string{"id", "Card"}},
		{Schema: "s", Name: "lines_1", Kind: catalog.Table, Inner: true, Columns: []string{"id"}},
		{Schema: "s", Name: "v", Kind: catalog.View, Columns: []string{"id"}},
	}
	for yaml, want := range map[string][]string{
		"tables: [s.*]":                                        {"s__OrderLines incremental", "s__v snapshot"},
		"tables: [s.lines_1, Twin]":                            {"s__lines_1 incremental", "Twin incremental"},
		"tables: {s.*: , s.orderlines: {target: o}}":           {"o incremental", "s__v snapshot"},
		"tables: {s.o*: {mode: cdc, snake_case: true}, s.*: }": {"s__order_lines cdc", "s__v snapshot"},
		"tables: {s.*: {exclude: card}, s.v: {skip: true}}":    {"s__OrderLines incremental"},
		"defaults: {history: true}\ntables: [s.*]":             {"s__OrderLines incremental", "s__v snapshot history"},
		"tables: {daily: {query: SELECT 1}}":                   {"daily snapshot"},
		"tables: [twin]":                                       {"could be public.Twin or public.twiN"},
		"tables: [gone, x.*]":                                  {"no such table or view", "the pattern matches no table or view"},
		"tables: {s.v: {mode: incremental}}":                   {"only a table can have mode incremental"},
		"tables: {s.v: {target: a/b}}":                         {`"a/b" cannot name a BigQuery table`},
		"defaults: {exclude: crad}\ntables: [s.v]":             {"exclude"},
		"tables: {s.v: {mode: snapshot, history: true}, Twin: {target: s__v__history}}": {
			"s.v and public.Twin would both land as s__v__history", "s.v and public.Twin would both land as s__v__history",
		},
	} {
		var got []string
		for _, e := range Entries(configured(t, yaml), listed) {
			text := e.Target + " " + string(e.Mode)
			if e.Err != nil {
				text, _, _ = strings.Cut(e.Err.Error(), ":")
			} else if e.History {
				text += " history"
			}
			got = append(got, text)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", yaml, diff)
		}
	}
}

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"OrderID": "order_id", "orderId": "order_id", "Order ID": "order_id", "HTTPServer2Go": "http_server2_go", "net (EUR)": "net_eur",
		"_private_": "_private_", "already_snake": "already_snake", "ÜberGröße": "über_größe", "???": "???",
	} {
		if got := SnakeCase(name); got != want {
			t.Errorf("snakeCase(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestNamed(t *testing.T) {
	var listed []catalog.Listed
	for _, r := range []Relation{{"public", "a"}, {"public", "A"}, {"public", "a*"}, {"sales", "one"}, {"sales", "two"}} {
		listed = append(listed, catalog.Listed{Schema: r.Schema, Name: r.Name, Kind: catalog.Table, Columns: []string{"id"}})
	}
	entries := Entries(configured(t, "tables: {'*.*': , daily: {query: SELECT 1}}"), listed)
	for typed, want := range map[string]string{
		"A":                    "public.A",
		"a*":                   "public.a*",
		"*a":                   "public.a public.A",
		"SALES.*":              "sales.one sales.two",
		"*.t* sales__two":      "sales.two",
		"sales.two d*":         "daily sales.two",
		"public.daily":         "daily",
		`"sales".o* sales.two`: "sales.one sales.two",
		`"SALES".*`:            "",
		"one":                  "",
	} {
		named, err := Named(entries, strings.Fields(typed))
		var got []string
		for _, e := range named {
			got = append(got, e.Name)
		}
		if strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q and error %v, want %q", typed, got, err, want)
		}
	}
}

func TestMissingFollowsTheOrderOfAPush(t *testing.T) {
	beat := batch.Heartbeat{Batch: 1, Schema: "s", Relation: "gone"}
	for yaml, want := range map[string]bool{
		"tables: [s.*]":                         true,
		"tables: {s.*: , s.g*: {skip: true}}":   true,
		"tables: {s.g*: {skip: true}, s.*: }":   false,
		"tables: {s.*: , s.gone: {skip: true}}": false,
		"tables: [other.*]":                     false,
	} {
		if _, got := Missing(configured(t, yaml), nil, beat); got != want {
			t.Errorf("%s: got %t, want %t", yaml, got, want)
		}
	}
}
