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
SELECT r.*
FROM (
  SELECT 1000 + p.earlier + ROW_NUMBER() OVER (PARTITION BY s.tag) AS id, DIV(CAST(s.tag AS INT64), 10000) AS batch,
    SUBSTR(s.op, 1, 1) AS op, IFNULL(CAST(NULLIF(SUBSTR(s.op, 2), '') AS INT64), 0) AS n,
    CAST(s.version AS INT64) AS version, s.exact,
    CAST(s.c0 AS INT64) AS c0,
    CAST(s.c1 AS DATE) AS c1,
    IF(STARTS_WITH(s.c2, '~'), CAST(FROM_BASE64(SUBSTR(s.c2, 2)) AS STRING), s.c2) AS c2
  FROM `p.s.step` AS s JOIN UNNEST([STRUCT('none' AS tag, 0 AS earlier)]) AS p ON p.tag = s.tag
) AS r;

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT FALSE AS gone, s.* FROM staged AS s) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`, `it's`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1, _waybill_m.c2);

SELECT IF(COUNT(*) > 0, ERROR(CONCAT('<<values check: ', CAST(COUNT(DISTINCT d.id) AS STRING), ' staged rows are not in their windows once with equal values', '>>')), 0)
FROM (
  SELECT r.id
  FROM (
    SELECT c.id, c.version, c.gone, TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(c.c0 AS f0, c.c1 AS f1, c.c2 AS f2, c.exact AS f3)))) AS body, 1 AS weight FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE c.id IS NOT NULL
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
    FROM (SELECT IFNULL(RANGE_BUCKET(_waybill_t.`day`, [DATE '2026-03-01', DATE '2026-04-01']), -1) AS bin, _waybill_t.`id` AS identity, _waybill_t._waybill_version AS version FROM `p.d.orders` AS _waybill_t WHERE _waybill_t._waybill_deleted_at IS NULL AND ((_waybill_t.`day` >= DATE '2026-03-01' AND _waybill_t.`day` < DATE '2026-04-01'))) AS r
    GROUP BY r.bin) AS f ON f.bin = w.bin) AS d
WHERE d.n != d.source_rows OR d.distinct_keys != d.n OR d.versions != d.source_versions;

INSERT INTO `p.d._waybill_batches` (target, lineage, batch, manifest_id, replaced_by, source_rows, shipped_rows, table_rows, marked_rows, taken_at, verified_through, applied_at, step)
SELECT 'orders', 'L', e.batch, e.manifest_id, NULLIF(e.replaced_by, 0), e.source_rows, e.shipped_rows,
  (SELECT COUNT(*) AS n FROM `p.d.orders` AS _waybill_t), 0,
  TIMESTAMP_MICROS(e.taken), TIMESTAMP_MICROS(NULLIF(e.through, 0)), CURRENT_TIMESTAMP(), 'step'
FROM UNNEST([STRUCT(7 AS batch, 'M' AS manifest_id, 0 AS replaced_by, 30 AS source_rows, 4 AS shipped_rows, 1800000000000000 AS taken, 0 AS through)]) AS e;

COMMIT TRANSACTION;
