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

func (a Apply) listingBin(r row) string { return bin(a.cursor(r), a.Axis(), a.listingBounds()) }

func (a Apply) listings() string {
	if len(a.Listings) == 0 {
		return "SELECT s.bin, 0 AS seq FROM staged AS s WHERE FALSE"
	}
	bounds := a.listingBounds()
	rows := make([][]string, len(a.Listings))
	for i, l := range a.Listings {
		first, last := l.Bins(bounds)
		rows[i] = []string{number(first), number(last), number(l.Batch*perBatch + l.Number)}
	}
	return "SELECT bin, l.seq FROM " + inline([]string{"first_bin", "last_bin", "seq"}, rows) +
		" AS l CROSS JOIN UNNEST(GENERATE_ARRAY(l.first_bin, l.last_bin)) AS bin"
}

func (a Apply) keptKeys() string {
	identity := "s.identity"
	var run string
	if a.IntegerKey() && !a.ByContent {
		// One record stands for a run of consecutive keys.
		identity = "s.identity + i"
		run = " CROSS JOIN UNNEST(GENERATE_ARRAY(0, IF(s.op = " + op(record.Keep) + ", s.n, 0))) AS i"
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
// An image is one set of a key's values, stored or staged. It is gone if a delete
// follows it, if a later listing of its window lacks the key, or if it duplicates a
// stored row. A key that is deleted and inserted again has two lifetimes. Each lifetime
// leaves one row: the stored one (target), with its last staged values (source).
func (a Apply) outcomes() string {
	stored := a.stored()
	return fmt.Sprintf(`WITH listings AS (%[1]s),
stored AS (
  SELECT %[2]s AS id, %[3]s AS identity, %[4]s AS bin
  FROM %[5]s WHERE %[6]s AND %[7]s),
events AS (
  SELECT o.identity, 0 AS seq, '' AS op, o.id, o.bin
  FROM stored AS o
  LEFT JOIN (SELECT DISTINCT s.identity FROM staged AS s) AS named ON named.identity = o.identity
  LEFT JOIN (SELECT DISTINCT l.bin FROM listings AS l) AS listed ON listed.bin = o.bin
  WHERE named.identity IS NOT NULL OR listed.bin IS NOT NULL
  UNION ALL
  SELECT s.identity, s.batch * %[8]d + s.n, s.op, IF(s.op = %[9]s, NULL, s.id), s.bin FROM staged AS s WHERE s.op != %[10]s
  UNION ALL
  %[11]s),
numbered AS (
  SELECT e.*, COUNTIF(e.id IS NOT NULL) OVER (
    PARTITION BY e.identity ORDER BY e.seq, e.id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS image
  FROM events AS e),
images AS (
  SELECT e.identity, e.image, MAX(e.id) AS id, MAX(IF(e.id IS NULL, NULL, e.bin)) AS bin,
    MIN(e.seq) AS first_seq, MAX(e.seq) AS last_seq, LOGICAL_OR(e.op = %[9]s) AS deleted
  FROM numbered AS e WHERE e.image > 0 GROUP BY e.identity, e.image),
with_next AS (
  SELECT v.*, LEAD(v.first_seq) OVER (PARTITION BY v.identity ORDER BY v.image) AS next_seq FROM images AS v),
judged AS (
  SELECT v.identity, v.image, v.id, v.first_seq, v.next_seq,
    v.deleted OR IFNULL(v.next_seq = 0, FALSE)
      OR COUNTIF(l.seq > v.last_seq AND (v.next_seq IS NULL OR l.seq < v.next_seq)) > 0 AS gone
  FROM with_next AS v LEFT JOIN listings AS l ON l.bin = v.bin
  GROUP BY v.identity, v.image, v.id, v.first_seq, v.next_seq, v.deleted),
lifetimes AS (
  SELECT f.*, COUNTIF(f.gone) OVER (
    PARTITION BY f.identity ORDER BY f.image DESC ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS lifetime
  FROM judged AS f),
outcomes AS (
  SELECT p.identity, p.lifetime, p.lifetime > 0 AS gone, MAX(IF(p.first_seq = 0, p.id, NULL)) AS target,
    MAX(IF(p.first_seq > 0 AND (p.gone OR p.next_seq IS NULL), p.id, NULL)) AS source
  FROM lifetimes AS p GROUP BY p.identity, p.lifetime)`,
		a.listings()+a.notInSketchListing(), stored.id, a.identity(stored), a.storedBin(), a.from(), live, a.within(a.scanSpans()),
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
incoming AS (
  SELECT o.*, %[1]s AS body FROM outcomes AS o JOIN staged AS s ON s.id = o.source),
ranked AS (
  SELECT MAX(v.target) OVER (PARTITION BY v.identity, v.body) AS target, v.source, v.gone, v.body,
    ROW_NUMBER() OVER (PARTITION BY v.identity, v.body ORDER BY v.lifetime) AS recency
  FROM incoming AS v),
unmatched AS (
  SELECT f.source, f.gone, f.body, ROW_NUMBER() OVER (PARTITION BY f.body ORDER BY f.source) AS nth
  FROM ranked AS f WHERE f.recency = 1 AND f.target IS NULL),
leaving AS (SELECT o.target FROM outcomes AS o WHERE o.gone AND o.source IS NULL),
reusable AS (
  SELECT r.*, ROW_NUMBER() OVER (PARTITION BY r.body ORDER BY r.id) AS nth
  FROM (
    SELECT %[2]s AS id, %[3]s AS body, NOT (%[4]s) AS was_marked
    FROM %[5]s LEFT JOIN leaving AS %[6]s_leaving ON %[6]s_leaving.target = %[2]s
    WHERE %[7]s AND (NOT (%[4]s) OR %[6]s_leaving.target IS NOT NULL)) AS r),
choices AS (
  SELECT f.target, f.source, f.gone, FALSE AS was_marked FROM ranked AS f WHERE f.recency = 1 AND f.target IS NOT NULL
  UNION ALL
  SELECT r.id, h.source, h.gone, IFNULL(r.was_marked, FALSE) FROM unmatched AS h LEFT JOIN reusable AS r ON r.body = h.body AND r.nth = h.nth
  UNION ALL
  SELECT l.target, CAST(NULL AS INT64), TRUE, FALSE FROM leaving AS l)
SELECT MAX(c.target) AS target, MAX(c.source) AS source, LOGICAL_AND(c.gone) AS gone, LOGICAL_OR(c.was_marked) AS was_marked
FROM choices AS c GROUP BY IFNULL(c.target, c.source)`,
		a.staged("s").body(), stored.id, stored.body(), live, a.from(), target, a.within(a.Written))
}
