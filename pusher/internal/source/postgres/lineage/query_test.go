package lineage

import (
	"slices"
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// shop has each relation at the index of its OID.
var shop = namedObjects{relations: []pg.Named{
	{
		OID:     0,
		Schema:  "public",
		Name:    "t",
		Visible: true,
		Columns: []string{"id", "", "name", "card"},
	},
	{
		OID:     1,
		Schema:  "public",
		Name:    "v",
		Visible: true,
		Columns: []string{"id", "pan"},
	},
	{
		OID:     2,
		Schema:  "public",
		Name:    "orders",
		Visible: true,
		Columns: []string{"total", "id"},
	},
	{
		OID:     3,
		Schema:  "public",
		Name:    "lock",
		Visible: true,
		Columns: []string{"key"},
	},
	{OID: 4, Schema: "old", Name: "t", Columns: []string{"pin"}},
}}

func formatInputs(in inputs) string {
	if in.anything {
		return "anything"
	}
	var names []string
	for _, place := range in.columns {
		relation := shop.relations[place.Relation]
		names = append(names, relation.Name+"."+relation.Columns[place.Number-1])
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func selectedBy(query string) result { return (&textScope{catalog: shop}).query(tokenize(query)) }

const wholeT = "t.card t.id t.name"

var queries = []struct{ sql, columns string }{
	{`select v.* from v join t using (id) where t.card is not null`, "v.id, v.pan"},
	{`select * from v -- has no card`, "v.id, v.pan"},
	{`select 'x' as a union all select pan from v`, "v.pan"},
	{`select id, name, name as n2 from t union all select * from t`, "t.id, t.name, t.card t.name"},
	{`(select id, name from t order by card) except (table v)`, "t.id v.id, t.name v.pan"},
	{`select to_jsonb(t) j, 1 t, name card, id as from from t`, wholeT + ", , t.name, t.id"},
	{`SELECT "pan"::varchar(20) AS number, not PAN FROM Public.V`, "v.pan, v.pan"},
	{`select * from old.t`, "t.pin"},
	{`select *, upper(name) from orders join t using (id)`, "orders.id t.id, orders.total, t.name, t.card, t.name"},
	{`select * from orders natural left join v`, "orders.id v.id, orders.total, v.pan"},
	{`select j.pan from (orders o cross join v) j`, "v.pan"},
	{`with c as materialized (select * from t), t(a) as (select name from c) select lower(a) from t`, "t.name"},
	{`with recursive c(x, y) as (select name, card from t union select y, x from c) select x from c`, "t.card t.name"},
	{`with recursive c as (select pan from v union table c) cycle pan set seen using way select way from c`, "v.pan"},
	{`select pan, case when id > 0 then 1 end from (select id, pan::text from v) s`, "v.pan, v.id"},
	{`select to_jsonb(v) from v, (select max(v.id) from v) s`, "v.id v.pan"},
	{`select b from v as s(a, b)`, "v.pan"},
	{`select (select max(pan) from orders), exists (table t) from v`, "v.pan, "},
	{`select x, y from v, unnest(array[pan]) x, lateral (values (v.id)) l(y)`, "v.pan, v.id"},
	{`select id is distinct from 1, mode() within group (order by pan) from v`, "v.id, v.pan"},
	{`select count(t.*), count(*), id * 2 from orders left join t using (id) group by card`, ", , orders.id t.id"},
	{`select t.to_jsonb, row(t.*) from t`, wholeT + ", " + wholeT},
	{`select $a$ ' $a$, E'\' pan', /* /* pan */ pan */ id, pan from v`, ", , v.id, v.pan"},
	{`select query_to_xml('table t', true, true, '')`, "anything"},
}

func TestQueryTextIsTracedByColumn(t *testing.T) {
	for _, c := range queries {
		var columns []string
		for _, column := range selectedBy(c.sql).columns {
			columns = append(columns, formatInputs(column.inputs))
		}
		got := strings.Join(columns, ", ")
		if got != c.columns {
			t.Errorf("%s\ncomes from %q, want %q", c.sql, got, c.columns)
		}
	}
}

func TestOnlySelectingAColumnAsksForIt(t *testing.T) {
	for query, want := range map[string]bool{
		`select length(t.card) from t`:                   true,
		`select * from (select card from t) s`:           true,
		`select card from (table t) s`:                   true,
		`select pan as card from v`:                      false,
		`select pan || 'card' /* card */ from v`:         false,
		`select to_jsonb(t), card from t`:                false,
		`select pan from v, t where card > '' limit all`: false,
	} {
		got := slices.Contains(selectedBy(query).columns[0].named, "card")
		if got != want {
			t.Errorf("%s\nasks for card: %t, want %t", query, got, want)
		}
	}
}

var bodies = []struct{ text, reads string }{
	{`select row_to_json(t) from t`, wholeT},
	{`select to_jsonb(x) from t x`, wholeT},
	{`select x from t x`, wholeT},
	{`select distinct on (id) * from t`, wholeT},
	{`select /* all */ * from t`, wholeT},
	{`select * from orders t`, "orders.id orders.total"},
	{"-- don't lock\nselect * from v where pan <> 'from t'", "v.id v.pan"},
	{`select name from t where card = $1`, "t.name"},
	{`begin lock table t; if exists (select * from t) then return 1; end if; end`, ""},
	{`begin select into strict a, b name, id from t; end`, "t.id t.name"},
	{`begin select * into u from t; return u.name; end`, wholeT},
	{`begin for r in select name from t loop x := card from t; end loop; end`, "t.card t.name"},
	{`begin return (select pan from v); end`, "v.pan"},
	{`begin return query table v; end`, "v.id v.pan"},
	{`begin return query execute 'select x from t x'; end`, wholeT},
	{`begin execute format('select %I from %I', 'pan', 'v') into x; end`, "v.pan"},
	{`with gone as (delete from v returning *) select pan from gone`, "v.id v.pan"},
}

func bodyReads(language, text string) string {
	return formatInputs(readBody(pg.FunctionBody{Text: text, Language: language}).inputs(shop, everyColumn, 0))
}

func TestFunctionTextIsTraced(t *testing.T) {
	for _, c := range bodies {
		got := bodyReads("plpgsql", c.text)
		if got != c.reads {
			t.Errorf("%s\nreads %q, want %q", c.text, got, c.reads)
		}
	}
	got := bodyReads("plpython3u", `return plpy.execute("select pan from v")`)
	if got != "v.pan" {
		t.Errorf("a body in Python reads %q, want v.pan", got)
	}
}

// The server need not have checked a function's body.
func FuzzAnyBodyIsReadWithoutPanic(f *testing.F) {
	for _, c := range queries {
		f.Add(c.sql)
	}
	for _, c := range bodies {
		f.Add(c.text)
	}
	f.Fuzz(func(_ *testing.T, text string) {
		for i := range text {
			bodyReads("plpgsql", text[:i])
			bodyReads("plpgsql", text[i:])
		}
	})
}
