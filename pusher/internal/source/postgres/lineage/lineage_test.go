package lineage

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/sandbox/postgres"
)

const tables = `CREATE TABLE t (id int PRIMARY KEY, gone int, name text, card text, tail text GENERATED ALWAYS AS (right(card, 4)) STORED);
ALTER TABLE t DROP gone;
CREATE TABLE u (id int, note text);
CREATE TABLE parts (id int, card text) PARTITION BY LIST (id);
CREATE TABLE part_1 (card text, id int);
ALTER TABLE parts ATTACH PARTITION part_1 FOR VALUES IN (1);
CREATE TABLE part_2 PARTITION OF parts FOR VALUES IN (2);
CREATE VIEW inner_view AS SELECT name AS a, card AS b FROM t;
CREATE FUNCTION card_of(int) RETURNS text LANGUAGE sql RETURN (SELECT card FROM t WHERE id = $1);
CREATE FUNCTION both_of() RETURNS TABLE (a text, b text) LANGUAGE sql BEGIN ATOMIC SELECT 1; SELECT name, card FROM t; END;
CREATE FUNCTION quoted(int) RETURNS text LANGUAGE sql AS 'SELECT max(CARD) || count(*) FROM t';
CREATE FUNCTION looping(n int) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN looping(n - 1) || quoted(n); END';
CREATE FUNCTION starred() RETURNS SETOF u LANGUAGE sql AS 'SELECT * FROM u';
CREATE FUNCTION built() RETURNS SETOF t LANGUAGE plpgsql AS 'BEGIN RETURN QUERY EXECUTE current_setting(''app.query''); END';
CREATE FUNCTION parsed() RETURNS SETOF t LANGUAGE sql BEGIN ATOMIC SELECT * FROM t; END;
CREATE FUNCTION paired(n int = 0, OUT a text, OUT b text) LANGUAGE sql AS 'SELECT name, card FROM t';
CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = card_of);`

// views holds, for each query, the tables' columns that its column x comes from.
var views = map[string]string{
	`SELECT card AS x FROM t`:                                                  "t.card",
	`SELECT name AS x FROM t WHERE card > '' ORDER BY card`:                    "t.name",
	`SELECT md5(card) || name || '} {' AS x, id AS ":a (b)" FROM t`:            "t.card t.name",
	`SELECT tail AS x FROM t`:                                                  "t.card t.tail",
	`SELECT id, to_jsonb(t) AS x FROM t`:                                       "t.card t.id t.name t.tail",
	`SELECT to_jsonb(s) AS x FROM (SELECT id, name FROM t ORDER BY card) AS s`: "t.id t.name",
	`SELECT to_jsonb(j) AS x FROM (parts JOIN u USING (id)) AS j`: "part_1.card part_1.id part_2.card part_2.id " +
		"parts.card parts.id u.note",
	`SELECT a AS x, b FROM inner_view`: "t.name",
	`SELECT b AS x FROM inner_view`:    "t.card",
	`SELECT note AS x FROM u UNION ALL (SELECT name FROM t EXCEPT SELECT card FROM t)`:      "t.card t.name u.note",
	`SELECT x FROM (SELECT note, note FROM u UNION SELECT card, name FROM t) AS s(y, x)`:    "t.name u.note",
	`SELECT card AS x FROM t FULL JOIN (SELECT note AS card FROM u) AS s USING (card)`:      "t.card u.note",
	`SELECT (SELECT t.card FROM u LIMIT 1) AS x FROM t`:                                     "t.card",
	`SELECT EXISTS (SELECT * FROM t) AS x`:                                                  "",
	`SELECT x FROM t, LATERAL (SELECT upper(t.card) AS x) AS l`:                             "t.card",
	`SELECT x FROM t, LATERAL (VALUES (t.card), (t.name)) AS l(x)`:                          "t.card t.name",
	`SELECT x FROM t, unnest(ARRAY[t.card]) AS x`:                                           "t.card",
	`SELECT card AS x, count(*) FROM t GROUP BY name, card`:                                 "t.card",
	`SELECT string_agg(card, ',') AS x FROM t GROUP BY name`:                                "t.card",
	`SELECT lag(card) OVER (ORDER BY id) AS x FROM t`:                                       "t.card",
	`WITH c AS (SELECT name, card FROM t) SELECT (SELECT card FROM c) AS x`:                 "t.card",
	`WITH RECURSIVE c(x, y) AS (SELECT name, card FROM t UNION SELECT y, x FROM c) TABLE c`: "t.card t.name",
	`SELECT card AS x FROM parts`:                                                           "part_1.card part_2.card parts.card",
	`SELECT card AS x FROM part_1`:                                                          "part_1.card parts.card",
	`SELECT card_of(1) AS x`:                                                                "t.card",
	`SELECT ### 1 AS x`:                                                                     "t.card",
	`SELECT a AS x FROM both_of()`:                                                          "t.name",
	`SELECT b AS x FROM both_of()`:                                                          "t.card",
	`SELECT looping(1) AS x`:                                                                "t.card",
	`SELECT note AS x FROM starred()`:                                                       "u.note",
	`SELECT name AS x FROM built()`:                                                         "t.name",
	`SELECT card AS x FROM built()`:                                                         "t.card",
	`SELECT card AS x FROM parsed()`:                                                        "t.card",
	`SELECT a AS x FROM paired()`:                                                           "t.name",
	`SELECT count(t.*) AS x FROM u LEFT JOIN t USING (id)`:                                  "",
	`SELECT count(card) AS x FROM t`:                                                        "t.card",
	`SELECT histogram_bounds::text AS x FROM pg_stats`:                                      "anywhere",
	`SELECT most_common_vals::text AS x FROM pg_stats_ext`:                                  "anywhere",
	`SELECT null_frac AS x FROM pg_stats`:                                                   "pg_statistic.stanullfrac",
	`SELECT table_to_xml('t', true, true, '')::text AS x`:                                   "anywhere",
	`SELECT xmin::text AS x FROM t`:                                                         "",
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tableColumns(origins Origins) string {
	if origins.Anywhere {
		return "anywhere"
	}
	var names []string
	for _, c := range origins.Columns {
		if c.Relation.Rule == "" {
			names = append(names, c.Relation.Name+"."+c.Name())
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func TestColumnsAreTracedToTheirTables(t *testing.T) {
	ctx := t.Context()
	server := postgres.StartForTest(t)
	must(t, server.CreateDatabase(ctx, "shop"))
	must(t, server.Exec(ctx, "shop", tables))
	db, err := pg.Open(ctx, server.URL("shop", "shop"), 1)
	must(t, err)
	defer db.Close()
	owner, err := pgx.Connect(ctx, server.URL(postgres.Superuser, "shop"))
	must(t, err)
	defer func() { must(t, owner.Close(ctx)) }()
	exec := func(sql string) {
		_, err := owner.Exec(ctx, sql)
		must(t, err)
	}

	for query, want := range views {
		exec("CREATE MATERIALIZED VIEW v AS " + query + " WITH NO DATA")
		var place pg.Place
		const find = `SELECT attrelid, attnum FROM pg_attribute WHERE attrelid = 'v'::regclass AND attname = 'x'`
		must(t, owner.QueryRow(ctx, find).Scan(&place.Relation, &place.Number))
		// Reading a materialized view locks none of its tables, so tracing it must not either.
		exec("BEGIN; LOCK TABLE t, u, parts, inner_view")
		must(t, db.WithSnapshot(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
			columns, err := New(s.Reader).Trace(ctx, place)
			got := tableColumns(columns)
			if err == nil && got != want {
				t.Errorf("%s\ncomes from %q, want %q", query, got, want)
			}
			return err
		}))
		exec("ROLLBACK; DROP MATERIALIZED VIEW v")
	}

	for oid, want := range dumpers {
		var name string
		must(t, owner.QueryRow(ctx, "SELECT proname::text FROM pg_proc WHERE oid = $1::int8", oid).Scan(&name))
		if name != want {
			t.Errorf("function %d is %s, want %s", oid, name, want)
		}
	}

	for query, want := range map[string]string{
		`SELECT b AS card FROM inner_view;`:                                "t.card",
		`SELECT card FROM t UNION ALL SELECT note FROM u`:                  "t.card u.note",
		`SELECT b FROM paired()`:                                           "t.card",
		`SELECT most_common_vals::text FROM pg_stats`:                      "anywhere",
		`SELECT 1 AS card -- of no table, though this comment names some.`: "",
	} {
		must(t, db.WithSnapshot(ctx, nil, func(ctx context.Context, s *pg.Snapshot) error {
			columns, err := New(s.Reader).TraceQuery(ctx, query)
			if err == nil && tableColumns(columns[0]) != want {
				t.Errorf("%s\ncomes from %q, want %q", query, tableColumns(columns[0]), want)
			}
			return err
		}))
	}
}

func TestMalformedTreeIsRefused(t *testing.T) {
	for _, text := range []string{"", "({QUERY :rtable (", "{VAR :varno}", "{VAR :varno 1", "{VAR} }", `{ALIAS :name \`} {
		if _, err := parseTree(text); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}
