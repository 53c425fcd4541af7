package projection

import (
	"slices"
	"strings"
	"testing"
)

func TestSteadyFilter(t *testing.T) {
	for where, steady := range map[string]bool{
		"":                                      true,
		"shop = 1 AND (kind IN (1, 2) OR paid)": true,
		"lower(email) LIKE '%.no'":              true,
		"at > now() - interval '30 days'":       false,
		"day >= CURRENT_DATE":                   false,
		"at > 'today'":                          false,
		"shop IN (SELECT id FROM shops)":        false,
		`"Allowed" (id)`:                        false,
	} {
		var s Projection
		s.Where = where
		if s.SteadyFilter() != steady {
			t.Errorf("%q: steady is %t, want %t", where, !steady, steady)
		}
	}
}

func TestWhatAnExpressionMayRead(t *testing.T) {
	for sql, want := range map[string]string{
		"profile->>'country'":                       "",
		"extract(year FROM shops)":                  "",
		"(SELECT sum(n) FROM unnest(shops.sizes))":  "",
		"'select name from shops'":                  "",
		"tableoid::regclass::text":                  "catalog",
		"lo_get(picture)":                           "catalog",
		"BEGIN EXECUTE q INTO n; END":               "catalog",
		"(SELECT name FROM app.shops)":              "shops",
		`(SELECT 1 FROM unnest(a), "shops"WHERE b)`: "shops",
		"shop IN (TABLE Shops)":                     "shops",
		"-- don't\nSELECT FROM shops WHERE a = 'b'": "shops",
	} {
		got := ""
		catalog, relations := mayRead([]string{sql})
		switch {
		case catalog:
			got = "catalog"
		case slices.Contains(relations, "shops"):
			got = "shops"
		}
		if got != want {
			t.Errorf("%q may read %q, want %q", sql, got, want)
		}
	}
}

func TestBareNames(t *testing.T) {
	const sql = `SELECT Total(a), app.net(a), "Odd""One" (b) FROM sales JOIN app.shops ON true JOIN "Days" USING (day)`
	want := `total Odd"One sales Days using`
	got := strings.Join(bareNames(sql, relationOrCall), " ")
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
