SELECT IFNULL(s.tag, '') AS tag, COUNT(*) AS records,
  CAST(SUM(CAST(FARM_FINGERPRINT(ARRAY_TO_STRING([s.op, s.version, s.c0, s.c1, s.c2, s.exact], '\x0d', '~')) AS NUMERIC)) AS STRING) AS checksum
FROM `p.s.step` AS s
GROUP BY s.tag
