package e2e

import (
	"strings"
	"testing"

	"waybill.invalid/shared/sandbox/rig"
)

const (
	cards       = `CREATE TABLE t (id int PRIMARY KEY, name text, card text); INSERT INTO t VALUES (1, 'shown', 'HUSH');`
	cardsConfig = "tables: {t: {exclude: card}, public.*: }"
	cardParts   = `CREATE TABLE t (id int PRIMARY KEY, name text, card text) PARTITION BY LIST (id);
		CREATE TABLE t_1 PARTITION OF t FOR VALUES IN (1); INSERT INTO t VALUES (1, 'shown', 'HUSH');`
	cardExcluded = `column "card" was excluded from public.t`
	panExcluded  = `column "pan" comes from "card", which was excluded from public.t`
)

func wantNoCard(t *testing.T, r *rig.Rig) {
	t.Helper()
	if strings.Contains(bucketText(t, r), "HUSH") {
		t.Fatal("an excluded value is in the bucket")
	}
}

func TestExclusionFollowsItsColumnOnTheFirstPush(t *testing.T) {
	r := setUp(t, cards+`CREATE VIEW plain AS TABLE t;
		CREATE VIEW renamed AS SELECT id, card AS pan FROM t;
		CREATE MATERIALIZED VIEW nested AS SELECT id, lower(pan) AS pan FROM renamed;
		CREATE VIEW whole AS SELECT id, to_jsonb(t) AS pan FROM t;
		CREATE FUNCTION card_of(int) RETURNS text LANGUAGE sql RETURN (SELECT card FROM t WHERE id = $1);
		CREATE VIEW called AS SELECT card_of(1) AS pan;
		CREATE TABLE child (extra int) INHERITS (t); INSERT INTO child VALUES (2, 'shown', 'HUSH');
		CREATE TABLE t_backup AS SELECT * FROM t;
		CREATE VIEW harmless AS SELECT id, name FROM t WHERE card IS NOT NULL;
		CREATE TABLE hands (player int, card text); INSERT INTO hands VALUES (1, 'ace')`, `tables:
  t: {exclude: card, computed: {length: length(card)}}
  starred: {query: SELECT * FROM t WHERE card IS NOT NULL}
  meant: {query: "SELECT id, length(card) AS card FROM t"}
  public.*:`)
	refusals := map[string]string{
		"plain": cardExcluded, "child": cardExcluded, "starred": cardExcluded,
		"renamed": panExcluded, "nested": panExcluded, "whole": panExcluded, "called": panExcluded,
		"t_backup": "excluded from public.t, of which this table looks like a copy",
	}
	for _, command := range [][]string{{"check"}, {"push", "--dry-run"}} {
		wantExit(t, r.Run(command...), 1, cardExcluded, panExcluded, "looks like a copy", `list "pan" under`, "--confirm public.whole")
	}
	for range 2 {
		wantRefusals(t, r, refusals)
	}
	if held := pushErrors(t, r, "--confirm"); len(held) != len(refusals) {
		t.Errorf("a --confirm that names no table left these held: %v", held)
	}
	r.Want(`SELECT card FROM hands`, "ace")
	wantNoCard(t, r)

	r.Config("defaults: {exclude: [card, pan]}\ntables: {called: {skip: true}, public.*: }")
	r.Push()
	wantValues(t, r, "SELECT id, name FROM plain", "plain")
	wantNoCard(t, r)
}

func TestExclusionFollowsItsColumnThroughSQLText(t *testing.T) {
	r := setUp(t, cards+`CREATE VIEW v AS SELECT id, card pan FROM t;
		CREATE TABLE orders (id int PRIMARY KEY, total int); INSERT INTO orders VALUES (1, 5);
		CREATE FUNCTION h() RETURNS SETOF t LANGUAGE sql AS 'select distinct on (id) * from t';
		CREATE FUNCTION dump() RETURNS SETOF jsonb LANGUAGE sql AS 'select to_jsonb(x) from t x';
		CREATE FUNCTION totals() RETURNS SETOF orders LANGUAGE sql AS 'select * from orders t -- don''t lock';
		CREATE FUNCTION holder() RETURNS text LANGUAGE sql AS 'select name from t where card is not null';
		CREATE VIEW dumped AS SELECT dump() AS pan;
		CREATE VIEW sampled AS SELECT histogram_bounds::text AS pan FROM pg_stats WHERE tablename = 't';
		CREATE VIEW as_xml AS SELECT table_to_xml('t', true, true, '')::text AS pan;
		CREATE VIEW harmless AS SELECT o.total, holder(), count(t.*) FROM totals() o LEFT JOIN t USING (id) GROUP BY 1;
		CREATE TABLE fix_1234 AS SELECT id, card FROM t`, `tables:
  t: {exclude: card}
  filtered: {query: "select v.* from v join t using (id) where t.card is not null"}
  commented: {query: "select * from v -- has no card"}
  united: {query: "select 'x' as pan union all select pan from v"}
  starred: {query: "select id, name, name as pan from t union all select * from t"}
  called: {query: "select * from h()"}
  whole: {query: "select to_jsonb(t) pan from t"}
  cast: {query: "select pan::varchar(20) from v"}
  meant: {query: "with c as (select * from t) select upper(name), length(card) from c"}
  trimmed: {query: "select *, upper(name) from t", exclude: card}
  public.*:`)
	const maybe = `may come from "card", which was excluded from public.t`
	wantRefusals(t, r, map[string]string{
		"v": panExcluded, "filtered": panExcluded, "commented": panExcluded, "united": panExcluded,
		"starred": panExcluded, "whole": panExcluded, "cast": panExcluded,
		"called": maybe, "dumped": maybe, "sampled": maybe, "as_xml": maybe,
		"fix_1234": "looks like a copy",
	})
	wantExit(t, r.Run("check"), 1, "or if no excluded value is in it")
	wantNoCard(t, r)
}

func TestExclusionHoldsUpAndDownAnInheritanceTree(t *testing.T) {
	r := setUp(t, cardParts+`CREATE TABLE parent (id int, card text); CREATE TABLE child () INHERITS (parent); INSERT INTO child VALUES (1, 'HUSH')`,
		"tables: {t: {exclude: card}, t_1: , child: {exclude: card}, parent: }")
	wantRefusals(t, r, map[string]string{"t_1": cardExcluded, "parent": `column "card" was excluded from public.child`})
	wantNoCard(t, r)
}

func TestExclusionOutlastsADetach(t *testing.T) {
	inEachMode(t, func(t *testing.T, r modeRig) {
		r.Exec(cardParts)
		r.tables("t: {exclude: card}", "public.*:")
		r.Push()
		// With another name and other columns, it no longer looks like a copy.
		r.Exec(`ALTER TABLE t DETACH PARTITION t_1; ALTER TABLE t_1 RENAME TO archive; ALTER TABLE archive RENAME card TO pan`)
		r.tables("t: {exclude: card}", "public.*:")
		for range 2 {
			wantRefusals(t, r.Rig, map[string]string{"archive": panExcluded})
		}
		wantNoCard(t, r.Rig)
		r.Push("--confirm", "archive")
		r.Push()
		wantValues(t, r.Rig, "TABLE archive", "archive")
	})
}

func TestExclusionOutlastsARenameOfItsTable(t *testing.T) {
	r := setUp(t, cards, cardsConfig)
	r.Push()
	r.Exec(`ALTER TABLE t RENAME TO t_old`)
	wantRefusals(t, r, map[string]string{"t": "has vanished", "t_old": cardExcluded})

	// A new table of that name, with nothing to exclude, does not free the old one.
	r.Exec(`CREATE TABLE t (id int PRIMARY KEY, name text)`)
	r.Config("tables: [public.*]")
	for range 2 {
		wantRefusals(t, r, map[string]string{"t_old": cardExcluded})
	}
	wantNoCard(t, r)
}

func TestExclusionInAnOlderHeartbeatHolds(t *testing.T) {
	r := setUp(t, cards, cardsConfig)
	r.Push()
	// A paused table is not read, so its heartbeat gets only the bans that an older pusher wrote.
	dropFromHeartbeat(t, r, "t", "exclusions")
	r.Config("tables: {t: {exclude: card, paused: true}}")
	r.Push()
	dropFromHeartbeat(t, r, "t", "source")
	r.Exec(`ALTER TABLE t RENAME TO archive`)
	r.Config("tables: [archive]")
	wantRefusals(t, r, map[string]string{"archive": cardExcluded})
}

func TestRedefinedViewIsHeldAndConfirmedOnce(t *testing.T) {
	r := setUp(t, cards+`ALTER TABLE t ADD pin text DEFAULT 'HUSH'; CREATE VIEW v AS SELECT id, name AS pan FROM t`,
		"tables: {t: {exclude: [card, pin]}, v: }")
	r.Push()
	r.Exec(`CREATE OR REPLACE VIEW v AS SELECT id, card AS pan FROM t`)
	wantRefusals(t, r, map[string]string{"v": panExcluded})
	wantExit(t, r.Run("audit", "v"), 1, panExcluded)
	wantNoCard(t, r)

	r.Exec(`CREATE OR REPLACE VIEW v AS SELECT id, right(card, 1) AS pan FROM t`)
	r.Push("--confirm", "v")
	r.Exec(`INSERT INTO t VALUES (2, 'shown', 'HUSH2')`)
	r.Push()
	wantValues(t, r, "TABLE v", "v")
	wantIdlePush(t, r)

	r.Exec(`CREATE OR REPLACE VIEW v AS SELECT id, right(card, 1) || pin AS pan FROM t`)
	wantRefusals(t, r, map[string]string{"v": `comes from "pin"`})
	wantNoCard(t, r)
}

func TestGeneratedColumnOfAnExcludedOneIsHeld(t *testing.T) {
	r := setUp(t, cards, cardsConfig)
	r.Push()
	r.Exec(`ALTER TABLE t ADD pan text GENERATED ALWAYS AS (card || '!') STORED`)
	wantRefusals(t, r, map[string]string{"t": panExcluded})
	r.Config("tables: {t: {exclude: [card, pan]}}")
	r.Push()
	wantNoCard(t, r)
}

func TestExclusionEndsWhenItsEntryLetsTheColumnGo(t *testing.T) {
	r := setUp(t, cards+`CREATE VIEW v AS TABLE t`, cardsConfig)
	wantRefusals(t, r, map[string]string{"v": cardExcluded})
	r.Config("tables: {t: {skip: true}, public.*: }")
	wantRefusals(t, r, map[string]string{"v": cardExcluded})
	r.Config("tables: [public.*]")
	r.Push()
	wantValues(t, r, "TABLE v", "v")

	r.Exec(`ALTER TABLE t RENAME TO archive`)
	r.Config("tables: [archive]")
	r.Push()
}
