BEGIN TRANSACTION;

SELECT CASE
  WHEN l.batch != 6 THEN ERROR(CONCAT('<<ledger check: ', 'the ledger\'s last batch is ', CAST(l.batch AS STRING), ', not 6', '>>'))
  WHEN f.n != l.table_rows THEN ERROR(CONCAT('<<table check: ', 'the final table has ', CAST(f.n AS STRING), ' rows, but the ledger records ', CAST(l.table_rows AS STRING), ': it was dropped, restored or written to', '>>'))
  ELSE 0 END
FROM (
  SELECT IFNULL(MAX(e.batch), 0) AS batch, IFNULL(MAX(e.table_rows), 0) AS table_rows
  FROM (SELECT b.batch, b.table_rows FROM `p.d._waybill_batches` AS b WHERE b.target = 'orders' AND b.lineage = 'L' AND b.batch >= 6 AND b.batch <= 7 ORDER BY b.applied_at DESC, b.batch DESC LIMIT 1) AS e) AS l
CROSS JOIN (SELECT COUNT(*) AS n FROM `p.d.orders` AS _waybill_t) AS f;

CREATE TEMP TABLE staged AS
SELECT r.*, IF(r.op = 'a', CAST(r.id AS STRING), CONCAT(TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(r.exact AS f0, r.c0 AS f1, r.c1 AS f2, r.c2 AS f3)))), CAST(ROW_NUMBER() OVER (PARTITION BY r.op = 'a', TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(r.exact AS f0, r.c0 AS f1, r.c1 AS f2, r.c2 AS f3)))) ORDER BY r.version, r.id) AS STRING))) AS identity, IFNULL(RANGE_BUCKET(r.c1, [DATE '2026-03-01', DATE '2026-04-01']), -1) AS bin
FROM (
  SELECT 1000 + p.earlier + ROW_NUMBER() OVER (PARTITION BY s.tag) AS id, DIV(CAST(s.tag AS INT64), 10000) AS batch,
    SUBSTR(s.op, 1, 1) AS op, IFNULL(CAST(NULLIF(SUBSTR(s.op, 2), '') AS INT64), 0) AS n,
    CAST(s.version AS INT64) AS version, s.exact,
    CAST(s.c0 AS INT64) AS c0,
    CAST(s.c1 AS DATE) AS c1,
    IF(STARTS_WITH(s.c2, '~'), CAST(FROM_BASE64(SUBSTR(s.c2, 2)) AS STRING), s.c2) AS c2
  FROM `p.s.step` AS s JOIN UNNEST([STRUCT('none' AS tag, 0 AS earlier)]) AS p ON p.tag = s.tag
) AS r;

CREATE TEMP TABLE plan AS
WITH listings AS (SELECT bin, l.seq FROM UNNEST([STRUCT(1 AS first_bin, 1 AS last_bin, 30064771072 AS seq)]) AS l CROSS JOIN UNNEST(GENERATE_ARRAY(l.first_bin, l.last_bin)) AS bin),
stored AS (
  SELECT _waybill_t._waybill_row AS id, CONCAT(TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(_waybill_t._waybill_exact AS f0, _waybill_t.`id` AS f1, _waybill_t.`day` AS f2, _waybill_t.`it's` AS f3)))), CAST(ROW_NUMBER() OVER (PARTITION BY TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(_waybill_t._waybill_exact AS f0, _waybill_t.`id` AS f1, _waybill_t.`day` AS f2, _waybill_t.`it's` AS f3)))) ORDER BY _waybill_t._waybill_version, _waybill_t._waybill_row) AS STRING)) AS identity, IFNULL(RANGE_BUCKET(_waybill_t.`day`, [DATE '2026-03-01', DATE '2026-04-01']), -1) AS bin
  FROM `p.d.orders` AS _waybill_t WHERE _waybill_t._waybill_deleted_at IS NULL AND ((_waybill_t.`day` >= DATE '2026-03-01' AND _waybill_t.`day` < DATE '2026-04-01'))),
events AS (
  SELECT o.identity, 0 AS seq, '' AS op, o.id, o.bin
  FROM stored AS o
  LEFT JOIN (SELECT DISTINCT s.identity FROM staged AS s) AS named ON named.identity = o.identity
  LEFT JOIN (SELECT DISTINCT l.bin FROM listings AS l) AS listed ON listed.bin = o.bin
  WHERE named.identity IS NOT NULL OR listed.bin IS NOT NULL
  UNION ALL
  SELECT s.identity, s.batch * 4294967296 + s.n, s.op, IF(s.op = 'd', NULL, s.id), s.bin FROM staged AS s WHERE s.op != 'k'
  UNION ALL
  SELECT s.identity, s.batch * 4294967296, s.op, CAST(NULL AS INT64), CAST(NULL AS INT64) FROM staged AS s WHERE s.op = 'k'),
numbered AS (
  SELECT e.*, COUNTIF(e.id IS NOT NULL) OVER (
    PARTITION BY e.identity ORDER BY e.seq, e.id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS image
  FROM events AS e),
images AS (
  SELECT e.identity, e.image, MAX(e.id) AS id, MAX(IF(e.id IS NULL, NULL, e.bin)) AS bin,
    MIN(e.seq) AS first_seq, MAX(e.seq) AS last_seq, LOGICAL_OR(e.op = 'd') AS deleted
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
  FROM lifetimes AS p GROUP BY p.identity, p.lifetime)
SELECT o.target, IF(o.gone, NULL, o.source) AS source, o.gone, FALSE AS was_marked
FROM outcomes AS o WHERE IF(o.gone, o.target, o.source) IS NOT NULL;

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT p.target, p.gone, s.* FROM plan AS p LEFT JOIN staged AS s ON s.id = p.source) AS _waybill_m
ON _waybill_t._waybill_row = _waybill_m.target AND ((_waybill_t.`day` >= DATE '2026-03-01' AND _waybill_t.`day` < DATE '2026-04-01'))
WHEN MATCHED AND _waybill_m.id IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET _waybill_row = _waybill_m.id, _waybill_version = _waybill_m.version, _waybill_exact = _waybill_m.exact, _waybill_batch = _waybill_m.batch, _waybill_loaded_at = CURRENT_TIMESTAMP(), _waybill_deleted_at = IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), `id` = _waybill_m.c0, `day` = _waybill_m.c1, `it's` = _waybill_m.c2
WHEN NOT MATCHED AND _waybill_m.id IS NOT NULL THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`, `it's`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1, _waybill_m.c2);

SELECT IF(COUNT(*) > 0, ERROR(CONCAT('<<values check: ', CAST(COUNT(DISTINCT d.id) AS STRING), ' staged rows are not in their windows once with equal values', '>>')), 0)
FROM (
  SELECT r.id
  FROM (
    SELECT c.id, c.version, c.gone, TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(c.c0 AS f0, c.c1 AS f1, c.c2 AS f2, c.exact AS f3)))) AS body, 1 AS weight FROM (SELECT p.target, p.gone, s.* FROM plan AS p LEFT JOIN staged AS s ON s.id = p.source) AS c WHERE c.id IS NOT NULL
    UNION ALL
    SELECT _waybill_t._waybill_row, _waybill_t._waybill_version, NOT (_waybill_t._waybill_deleted_at IS NULL), TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(_waybill_t.`id` AS f0, _waybill_t.`day` AS f1, _waybill_t.`it's` AS f2, _waybill_t._waybill_exact AS f3)))), -1 FROM `p.d.orders` AS _waybill_t WHERE ((_waybill_t.`day` >= DATE '2026-03-01' AND _waybill_t.`day` < DATE '2026-04-01')) AND _waybill_t._waybill_row > 1000) AS r
  GROUP BY r.id, r.version, r.gone, r.body
  HAVING SUM(r.weight) != 0) AS d;

SELECT IF(COUNT(*) > 0, ERROR(CONCAT('<<window check: ', 'in ', CAST(COUNT(*) AS STRING), ' windows the source\'s count is ', CAST(SUM(d.source_rows) AS STRING), ', but BigQuery would have ', CAST(SUM(d.n) AS STRING), ' rows with ', CAST(SUM(d.distinct_keys) AS STRING), ' keys', IF(COUNTIF(d.versions != d.source_versions) > 0, ' and other versions', ''), '>>')), 0)
FROM (
  SELECT w.n AS source_rows, w.versions AS source_versions,
    IFNULL(f.n, 0) AS n, IFNULL(f.distinct_keys, 0) AS distinct_keys, IFNULL(f.versions, 0) AS versions
  FROM UNNEST([STRUCT(1 AS bin, 30 AS n, 900 AS versions)]) AS w
  LEFT JOIN (
    SELECT r.bin, COUNT(*) AS n, COUNT(DISTINCT r.identity) AS distinct_keys, SUM(r.version) AS versions
    FROM (SELECT IFNULL(RANGE_BUCKET(_waybill_t.`day`, [DATE '2026-03-01', DATE '2026-04-01']), -1) AS bin, _waybill_t._waybill_row AS identity, _waybill_t._waybill_version AS version FROM `p.d.orders` AS _waybill_t WHERE _waybill_t._waybill_deleted_at IS NULL AND ((_waybill_t.`day` >= DATE '2026-03-01' AND _waybill_t.`day` < DATE '2026-04-01'))) AS r
    GROUP BY r.bin) AS f ON f.bin = w.bin) AS d
WHERE d.n != d.source_rows OR d.distinct_keys != d.n OR d.versions != d.source_versions;

INSERT INTO `p.d._waybill_batches` (target, lineage, batch, manifest_id, replaced_by, source_rows, shipped_rows, table_rows, marked_rows, taken_at, verified_through, applied_at, step)
SELECT 'orders', 'L', e.batch, e.manifest_id, NULLIF(e.replaced_by, 0), e.source_rows, e.shipped_rows,
  (SELECT COUNT(*) AS n FROM `p.d.orders` AS _waybill_t), 0,
  TIMESTAMP_MICROS(e.taken), TIMESTAMP_MICROS(NULLIF(e.through, 0)), CURRENT_TIMESTAMP(), 'step'
FROM UNNEST([STRUCT(7 AS batch, 'M' AS manifest_id, 0 AS replaced_by, 30 AS source_rows, 4 AS shipped_rows, 1800000000000000 AS taken, 0 AS through)]) AS e;

COMMIT TRANSACTION;
