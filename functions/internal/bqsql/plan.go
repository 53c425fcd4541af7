package bqsql

import (
	"fmt"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Listing says that a batch names every key in a span. A truncation names none, and has a Number among the records.
type Listing struct {
	batch.Span
	Batch, Number int64
}

// A record's place in time is its batch times this, plus its number. Stored rows are at 0.
const perBatch = 1 << 32

func (a Apply) listingBounds() []int64 {
	spans := make([]batch.Span, len(a.Listings))
	for i, l := range a.Listings {
		spans[i] = l.Span
	}
	return batch.Bounds(spans)
}

func (a Apply) listingSlot(r row) string { return slot(a.cursor(r), a.Axis(), a.listingBounds()) }

func (a Apply) listings() string {
	if len(a.Listings) == 0 {
		return "SELECT s.slot, 0 AS seq FROM staged AS s WHERE FALSE"
	}
	bounds := a.listingBounds()
	rows := make([][]string, len(a.Listings))
	for i, l := range a.Listings {
		first, last := l.Bins(bounds)
		rows[i] = []string{number(first), number(last), number(l.Batch*perBatch + l.Number)}
	}
	return "SELECT slot, l.seq FROM " + inline([]string{"first_slot", "last_slot", "seq"}, rows) +
		" AS l CROSS JOIN UNNEST(GENERATE_ARRAY(l.first_slot, l.last_slot)) AS slot"
}

func (a Apply) keptKeys() string {
	identity, run := "s.identity", ""
	if a.IntegerKey() && !a.ByContent {
		identity, run = "s.identity + i", " CROSS JOIN UNNEST(GENERATE_ARRAY(0, IF(s.op = "+op(record.Keep)+", s.n, 0))) AS i"
	}
	return fmt.Sprintf("SELECT %s, s.batch * %d, s.op, CAST(NULL AS INT64), CAST(NULL AS INT64) FROM staged AS s%s WHERE s.op = %s",
		identity, perBatch, run, op(record.Keep))
}

// truncatedKeys deletes the key of each refilled row, just before its batch.
func (a Apply) truncatedKeys() string {
	if !a.Refills {
		return ""
	}
	return fmt.Sprintf("\n  UNION ALL\n  SELECT s.identity, s.batch * %d - 1, %s, CAST(NULL AS INT64), CAST(NULL AS INT64) FROM staged AS s WHERE s.op = %s",
		perBatch, op(record.Delete), op(record.Refill))
}

// outcomes replays the records, in order, over the stored rows, so that many
// batches merged at once end as they would one by one.
//
// Each version of a key has a life. It is gone if a delete ends it, if a
// listing of its window passes over it, or if it is a stored row's double. A
// spell is the lives up to one that is gone, or up to the last. Each spell
// leaves one row: the stored one (target), with its last staged values (source).
func (a Apply) outcomes() string {
	stored := a.stored()
	return fmt.Sprintf(`WITH listings AS (%[1]s),
stored AS (
  SELECT %[2]s AS id, %[3]s AS identity, %[4]s AS slot
  FROM %[5]s WHERE %[6]s AND %[7]s),
events AS (
  SELECT o.identity, 0 AS seq, '' AS op, o.id, o.slot
  FROM stored AS o
  LEFT JOIN (SELECT DISTINCT s.identity FROM staged AS s) AS named ON named.identity = o.identity
  LEFT JOIN (SELECT DISTINCT l.slot FROM listings AS l) AS listed ON listed.slot = o.slot
  WHERE named.identity IS NOT NULL OR listed.slot IS NOT NULL
  UNION ALL
  SELECT s.identity, s.batch * %[8]d + s.n, s.op, IF(s.op = %[9]s, NULL, s.id), s.slot FROM staged AS s WHERE s.op != %[10]s
  UNION ALL
  %[11]s),
numbered AS (
  SELECT e.*, COUNTIF(e.id IS NOT NULL) OVER (
    PARTITION BY e.identity ORDER BY e.seq, e.id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS life
  FROM events AS e),
lives AS (
  SELECT e.identity, e.life, MAX(e.id) AS id, MAX(IF(e.id IS NULL, NULL, e.slot)) AS slot,
    MIN(e.seq) AS born, MAX(e.seq) AS seen, LOGICAL_OR(e.op = %[9]s) AS deleted
  FROM numbered AS e WHERE e.life > 0 GROUP BY e.identity, e.life),
followed AS (
  SELECT v.*, LEAD(v.born) OVER (PARTITION BY v.identity ORDER BY v.life) AS successor FROM lives AS v),
fates AS (
  SELECT v.identity, v.life, v.id, v.born, v.successor,
    v.deleted OR IFNULL(v.successor = 0, FALSE)
      OR COUNTIF(l.seq > v.seen AND (v.successor IS NULL OR l.seq < v.successor)) > 0 AS gone
  FROM followed AS v LEFT JOIN listings AS l ON l.slot = v.slot
  GROUP BY v.identity, v.life, v.id, v.born, v.successor, v.deleted),
spells AS (
  SELECT f.*, COUNTIF(f.gone) OVER (
    PARTITION BY f.identity ORDER BY f.life DESC ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS spell
  FROM fates AS f),
outcomes AS (
  SELECT p.identity, p.spell, p.spell > 0 AS gone, MAX(IF(p.born = 0, p.id, NULL)) AS target,
    MAX(IF(p.born > 0 AND (p.gone OR p.successor IS NULL), p.id, NULL)) AS source
  FROM spells AS p GROUP BY p.identity, p.spell)`,
		a.listings()+a.passedListing(), stored.id, a.identity(stored), a.storedSlot(), a.from(), live, a.within(a.reach()),
		perBatch, op(record.Delete), op(record.Keep), a.keptKeys()+a.truncatedKeys())
}

// plan decides, for each row that changes, which staged row it takes and whether it is gone.
func (a Apply) plan() string {
	var choice string
	switch {
	case a.Deletes == batch.Apply:
		choice = `
SELECT o.target, IF(o.gone, NULL, o.source) AS source, o.gone, FALSE AS was_marked
FROM outcomes AS o WHERE IF(o.gone, o.target, o.source) IS NOT NULL`
	case a.MayReturn:
		choice = a.returning()
	default:
		choice = `
SELECT o.target, o.source, o.gone, FALSE AS was_marked
FROM outcomes AS o WHERE o.gone OR o.source IS NOT NULL`
	}
	return "CREATE TEMP TABLE plan AS\n" + a.outcomes() + choice
}

// returning pairs each new row with a marked row of equal values, if there is one, and reuses that.
func (a Apply) returning() string {
	stored := a.stored()
	return fmt.Sprintf(`,
arrivals AS (
  SELECT o.*, %[1]s AS body FROM outcomes AS o JOIN staged AS s ON s.id = o.source),
folded AS (
  SELECT MAX(v.target) OVER (PARTITION BY v.identity, v.body) AS target, v.source, v.gone, v.body,
    ROW_NUMBER() OVER (PARTITION BY v.identity, v.body ORDER BY v.spell) AS recency
  FROM arrivals AS v),
homeless AS (
  SELECT f.source, f.gone, f.body, ROW_NUMBER() OVER (PARTITION BY f.body ORDER BY f.source) AS nth
  FROM folded AS f WHERE f.recency = 1 AND f.target IS NULL),
leaving AS (SELECT o.target FROM outcomes AS o WHERE o.gone AND o.source IS NULL),
resting AS (
  SELECT r.*, ROW_NUMBER() OVER (PARTITION BY r.body ORDER BY r.id) AS nth
  FROM (
    SELECT %[2]s AS id, %[3]s AS body, NOT (%[4]s) AS was_marked
    FROM %[5]s LEFT JOIN leaving AS %[6]s_leaving ON %[6]s_leaving.target = %[2]s
    WHERE %[7]s AND (NOT (%[4]s) OR %[6]s_leaving.target IS NOT NULL)) AS r),
choices AS (
  SELECT f.target, f.source, f.gone, FALSE AS was_marked FROM folded AS f WHERE f.recency = 1 AND f.target IS NOT NULL
  UNION ALL
  SELECT r.id, h.source, h.gone, IFNULL(r.was_marked, FALSE) FROM homeless AS h LEFT JOIN resting AS r ON r.body = h.body AND r.nth = h.nth
  UNION ALL
  SELECT l.target, CAST(NULL AS INT64), TRUE, FALSE FROM leaving AS l)
SELECT MAX(c.target) AS target, MAX(c.source) AS source, LOGICAL_AND(c.gone) AS gone, LOGICAL_OR(c.was_marked) AS was_marked
FROM choices AS c GROUP BY IFNULL(c.target, c.source)`,
		a.staged("s").body(), stored.id, stored.body(), live, a.from(), target, a.within(a.Written))
}
