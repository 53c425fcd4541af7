MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 0) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 1) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 2) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 3) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 4) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 5) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 6) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 7) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 8) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 9) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1);

MERGE INTO `p.d.orders` AS _waybill_t
USING (SELECT c.* FROM (SELECT FALSE AS gone, s.* FROM staged AS s) AS c WHERE IFNULL(MOD(ABS(DIV(UNIX_DATE(c.c1), 1)), 11), 0) = 10) AS _waybill_m
ON FALSE
WHEN NOT MATCHED THEN INSERT (_waybill_row, _waybill_version, _waybill_exact, _waybill_batch, _waybill_loaded_at, _waybill_deleted_at, `id`, `day`)
  VALUES (_waybill_m.id, _waybill_m.version, _waybill_m.exact, _waybill_m.batch, CURRENT_TIMESTAMP(), IF(_waybill_m.gone, CURRENT_TIMESTAMP(), NULL), _waybill_m.c0, _waybill_m.c1)
