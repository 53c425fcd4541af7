package torture

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"waybill.invalid/pusher/torture/oracle"
	"waybill.invalid/shared/sandbox/project"
	"waybill.invalid/shared/sandbox/rig"
)

const (
	// recheckAllBelow lies between the sizes of the sliced tables and of the others.
	recheckAllBelow = 250
	recheckEvery    = 5 * time.Second
	small, large    = 100, 400
	// huge is enough rows for a batch to sketch its keys rather than list them.
	huge = 6000
)

// identity is one way to key a table. Each row has a number n, from which its key is made.
type identity struct {
	definition, columns, value string
	// keys counts the columns that are a key.
	keys int
}

var (
	integerKey   = identity{"id bigint PRIMARY KEY", "id", "%[1]s", 1}
	uuidKey      = identity{"id uuid PRIMARY KEY", "id", "md5((%[1]s)::text)::uuid", 1}
	textKey      = identity{"id text PRIMARY KEY", "id", "'key ' || (%[1]s)", 1}
	compositeKey = identity{"shop int, id text, PRIMARY KEY (shop, id)", "shop, id", "(%[1]s) %% 7, ((%[1]s) / 7)::text", 2}
	noKey        = identity{"id int", "id", "(%[1]s) %% 40", 0}
)

// kind is a table and its settings.
type kind struct {
	identity
	settings string
	deletes  oracle.Deletes
	size     int
}

var kinds = map[string]kind{
	"by_key":           {integerKey, "", oracle.KeepSeen, small},
	"by_day":           {integerKey, "cursor: day", oracle.KeepSeen, small},
	"by_uuid":          {uuidKey, "deletes: apply", oracle.Forget, small},
	"by_hash":          {textKey, "", oracle.KeepSeen, small},
	"composite":        {compositeKey, "cursor: day, deletes: apply", oracle.Forget, small},
	"keyless":          {noKey, "cursor: day", oracle.KeepSeen, small},
	"sliced":           {integerKey, "cursor: day", oracle.KeepSeen, large},
	"sliced_text":      {textKey, "cursor: day, deletes: apply", oracle.Forget, large},
	"sketched":         {uuidKey, "", oracle.KeepSeen, huge},
	"whole":            {integerKey, "mode: snapshot", oracle.Forget, small},
	"queried":          {noKey, "query: 'SELECT * FROM queried'", oracle.Forget, small},
	"streamed":         {integerKey, "mode: cdc", oracle.KeepAll, small},
	"streamed_by_day":  {compositeKey, "mode: cdc, cursor: day", oracle.KeepAll, small},
	"streamed_applied": {uuidKey, "mode: cdc, deletes: apply", oracle.Forget, small},

	"filtered":          {integerKey, "cursor: day, " + filterSetting, oracle.KeepSeen, small},
	"deferred":          {textKey, "merge_every: 2s", oracle.KeepSeen, small},
	"dated":             {uuidKey, "mode: snapshot, history: true", oracle.Forget, small},
	"streamed_filtered": {integerKey, "mode: cdc, " + filterSetting, oracle.KeepAll, small},
	"streamed_deferred": {integerKey, "mode: cdc, cursor: day, merge_every: 2s", oracle.KeepAll, small},
	"filtered_by_table": {integerKey, `where: "n % 5 IN (SELECT c FROM allowed)"`, oracle.KeepSeen, small},
	"logged":            {integerKey, "mode: cdc, changelog: true", oracle.KeepAll, small},
}

// swaps holds, by kind, a transaction that puts equal rows in the place of those that are read.
var swaps = map[string]string{
	"queried":           "CREATE TABLE copy (LIKE queried INCLUDING ALL); INSERT INTO copy TABLE queried; DROP TABLE queried; ALTER TABLE copy RENAME TO queried",
	"filtered_by_table": "TRUNCATE allowed; " + fillAllowed,
}

const fillAllowed = "INSERT INTO allowed SELECT generate_series(0, 3)"

// Writers move rows into and out of this filter.
const filterSetting = `where: "day < '2200-01-01'"`

const changelogSuffix = "__changelog"

// table is a kind within a round.
type table struct {
	kind
	name    string
	history oracle.History
	// rows is the present count, and nextN the number of the next new row.
	rows, nextN int
	// open is a transaction that stays open across steps, or nil.
	open *rig.Session

	// cursorChanged says that waiting changes may have been passed over, of which an alert must tell.
	cursorChanged bool

	// judged is the last batch whose result the oracle has seen.
	judged string
	// damaged says that a part was destroyed. Lost is the last batch for which an alert owned up to a loss, at excused.
	damaged bool
	lost    int64
	excused time.Time
	// removedAt is when rows were last removed from the final table, and owedAt when rows that it alone had were.
	// An alert last owned up to a removal at reportedAt.
	removedAt, owedAt, reportedAt time.Time
}

func (r *round) create(name string) *table {
	t := &table{kind: kinds[name], name: name}
	t.history.Deletes = t.deletes
	r.write(t, fmt.Sprintf("CREATE TABLE %s (%s, n int, day date, v text); CREATE INDEX ON %[1]s (day); %[3]s",
		name, t.definition, r.insertNew(t, t.size)))
	return t
}

// base lists the columns that no writer alters.
func (t *table) base() string { return t.columns + ", n, day, v" }

// copied spells the source's rows that BigQuery should have.
func (t *table) copied() string {
	if where := whereSetting.FindStringSubmatch(t.settings); where != nil {
		return " FROM " + t.name + " WHERE " + where[1]
	}
	return " FROM " + t.name
}

var whereSetting = regexp.MustCompile(`where: "(.*)"`)

func (t *table) row(fields project.Row) oracle.Row {
	texts := make([]string, len(fields))
	for i, field := range fields {
		if texts[i] = "NULL"; field != nil {
			texts[i] = fmt.Sprintf("%q", *field)
		}
	}
	return oracle.Row{Key: strings.Join(texts[:t.keys], " "), Values: "(" + strings.Join(texts, " ") + ")"}
}

func (t *table) rowsOf(result rig.Rows) []oracle.Row {
	rows := make([]oracle.Row, len(result))
	for i, fields := range result {
		rows[i] = t.row(fields)
	}
	return rows
}

// record tells the oracle what the table holds after something that began at the given time.
func (r *round) record(t *table, began time.Time) {
	r.written = time.Now()
	rows := t.rowsOf(r.Select("SELECT " + t.base() + t.copied()))
	t.rows = len(rows)
	r.must(t.history.Commit(oracle.Period{From: began, To: r.written}, rows))
}

// added lists the columns that writers have added.
func (r *round) added(t *table) []string {
	return r.Select(fmt.Sprintf(
		"SELECT attname FROM pg_attribute WHERE attrelid = '%s'::regclass AND attname ~ '^c[0-9]+$' ORDER BY attnum", t.name)).Lines()
}
