WITH windows AS (SELECT w.bin, w.since, w.recent, w.kept, w.closed FROM UNNEST([STRUCT(1 AS bin, 900 AS since, 5 AS recent, true AS kept, false AS closed)]) AS w),
sides AS (
  SELECT 0 AS sourced, 0 AS early, IFNULL(RANGE_BUCKET(_waybill_t.`day`, [DATE '2026-03-01', DATE '2026-04-01']), -1) AS bin, _waybill_t.`id` AS identity, TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(_waybill_t.`id` AS f0, _waybill_t.`day` AS f1, _waybill_t._waybill_exact AS f2, _waybill_t._waybill_version AS f3)))) AS body, _waybill_t._waybill_version AS version, SUBSTR(CONCAT('id=', TO_JSON_STRING(_waybill_t.`id`)), 1, 120) AS label
  FROM `p.d.orders` AS _waybill_t WHERE _waybill_t._waybill_deleted_at IS NULL AND ((_waybill_t.`day` >= DATE '2026-03-01' AND _waybill_t.`day` < DATE '2026-04-01'))
  UNION ALL
  SELECT 1, IF(c.c1 < DATE '2026-03-11', 1, 0), IFNULL(RANGE_BUCKET(c.c1, [DATE '2026-03-01', DATE '2026-04-01']), -1) AS bin, c.c0 AS identity, TO_BASE64(SHA256(TO_JSON_STRING(STRUCT(c.c0 AS f0, c.c1 AS f1, c.exact AS f2, c.version AS f3)))) AS body, c.version AS version, SUBSTR(CONCAT('id=', TO_JSON_STRING(c.c0)), 1, 120) AS label
  FROM (SELECT CAST(s.version AS INT64) AS version, s.exact, CAST(s.c0 AS INT64) AS c0, CAST(s.c1 AS DATE) AS c1 FROM `p.s.step` AS s) AS c),
bodies AS (
  SELECT r.bin, r.identity, r.body, w.kept, w.closed, MAX(r.label) AS label, MAX(r.early) AS early,
    SUM(r.sourced) AS sourced, SUM(1 - r.sourced) AS stored, SUM((1 - r.sourced) * IFNULL(r.version, 0)) AS versions,
    COUNTIF(r.sourced = 1 AND ((r.version - w.since + 4294967296) & 4294967295) >= w.recent) AS unchanged,
    MAX(IF(r.sourced = 1, r.version, NULL)) AS source_version, MAX(IF(r.sourced = 0, r.version, NULL)) AS stored_version
  FROM sides AS r JOIN windows AS w ON w.bin = r.bin
  GROUP BY r.bin, r.identity, r.body, w.kept, w.closed),
identities AS (
  SELECT b.bin, b.kept, b.closed, MAX(b.label) AS label, MAX(b.early) AS early,
    SUM(b.sourced) AS sourced, SUM(b.stored) AS stored, SUM(b.versions) AS versions, SUM(b.unchanged) AS unchanged,
    SUM(LEAST(b.sourced, b.stored)) AS paired, MAX(b.source_version) AS source_version, MAX(b.stored_version) AS stored_version
  FROM bodies AS b GROUP BY b.bin, b.identity, b.kept, b.closed),
verdicts AS (
  SELECT i.bin, i.kept, i.label, i.early, i.sourced, i.stored, i.versions, i.paired,
    IF(i.stored = 0 AND (i.unchanged > 0 OR i.closed), 1, 0) AS missing,
    IF(i.kept AND i.sourced = 0, 1, 0) AS extra, GREATEST(i.stored - 1, 0) AS doubled,
    IF(i.stored > 0 AND i.paired = 0 AND (i.unchanged > 0 OR i.source_version = i.stored_version), 1, 0) AS different
  FROM identities AS i),
kinds AS (
  SELECT v.*, v.sourced - v.paired - v.missing - v.different AS unpushed,
    IF(v.kept, 0, GREATEST(v.stored - v.sourced - v.doubled, 0)) AS gone,
    CASE WHEN v.missing > 0 THEN 'missing' WHEN v.extra > 0 THEN 'extra'
      WHEN v.doubled > 0 THEN 'doubled' WHEN v.different > 0 THEN 'different' ELSE '' END AS kind
  FROM verdicts AS v),
damaged AS (
  SELECT k.bin, k.kind, k.sample, SUM(k.sourced) AS sourced, SUM(k.stored) AS stored, SUM(k.versions) AS versions, SUM(k.unpushed) AS unpushed, SUM(k.unpushed_early) AS unpushed_early, SUM(k.different_early) AS different_early, SUM(k.gone) AS gone, SUM(k.missing) AS missing, SUM(k.extra) AS extra, SUM(k.doubled) AS doubled, SUM(k.different) AS different
  FROM (SELECT n.*, IF(n.kind = '', '', n.label) AS sample,
    n.early * n.unpushed AS unpushed_early, n.early * n.different AS different_early FROM kinds AS n) AS k
  GROUP BY k.bin, k.kind, k.sample),
ranked AS (
  SELECT d.*, IF(ROW_NUMBER() OVER (PARTITION BY d.bin, d.kind ORDER BY LENGTH(d.sample), d.sample) <= 3, d.sample, '') AS named
  FROM damaged AS d)
SELECT k.bin, k.kind, k.named AS sample, SUM(k.sourced) AS sourced, SUM(k.stored) AS stored, SUM(k.versions) AS versions, SUM(k.unpushed) AS unpushed, SUM(k.unpushed_early) AS unpushed_early, SUM(k.different_early) AS different_early, SUM(k.gone) AS gone, SUM(k.missing) AS missing, SUM(k.extra) AS extra, SUM(k.doubled) AS doubled, SUM(k.different) AS different
FROM ranked AS k
GROUP BY k.bin, k.kind, k.named
