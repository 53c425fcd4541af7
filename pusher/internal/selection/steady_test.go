package selection

import (
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/source"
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
		var s Selection
		s.Where = where
		if s.SteadyFilter() != steady {
			t.Errorf("%q: steady is %t, want %t", where, !steady, steady)
		}
	}
}

func TestExpressionsThatLookOutsideTheirRow(t *testing.T) {
	var s Selection
	s.Relation.Columns = []source.Column{{Name: "kind", Type: source.Type{NamesObjects: true}}}
	for sql, outside := range map[string]bool{
		"profile->>'country'":                              false,
		"extract(year FROM born)":                          false,
		"(SELECT sum(n) FROM unnest(numbers) AS n)":        false,
		"'select name from shops'":                         false,
		"kind::oid":                                        false,
		"kind::text":                                       true,
		"tableoid::regclass::text":                         true,
		"lo_get(picture)":                                  true,
		"(SELECT name FROM shops WHERE id = shop)":         true,
		"(SELECT max(rate)\nFROM  fx.rates)":               true,
		`(SELECT 1 FROM unnest(a) JOIN "Shops" ON id = 1)`: true,
		"shop IN (TABLE chosen)":                           true,
	} {
		if s.looksOutside(sql, nil) != outside {
			t.Errorf("%q: looks outside is %t, want %t", sql, !outside, outside)
		}
	}
}

func TestBareNames(t *testing.T) {
	const sql = `SELECT Total(a), app.net(a), "Odd""One" (b) FROM sales JOIN app.shops ON true JOIN "Days" USING (day)`
	want := `total Odd"One sales Days using`
	if got := strings.Join(bareNames(sql, relationOrCall), " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
