ALTER TABLE `p.d.orders` ALTER COLUMN `n` SET DATA TYPE NUMERIC;
UPDATE `p.d.orders` AS _waybill_t SET `kept` = _waybill_t.`_waybill_exact` WHERE _waybill_t.`_waybill_exact` IS NOT NULL;
ALTER TABLE `p.d.orders` RENAME COLUMN `a` TO `b`, RENAME COLUMN `it's` TO `a`
