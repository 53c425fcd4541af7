DELETE FROM `p.d.orders__history` AS _waybill_t WHERE _waybill_t._waybill_valid_from >= DATE '2027-01-15' OR _waybill_t._waybill_valid_to <= DATE '2027-01-13';

UPDATE `p.d.orders__history` AS _waybill_t SET _waybill_valid_to = DATE '2027-01-15' WHERE _waybill_t._waybill_valid_to IS NULL;

INSERT INTO `p.d.orders__history` (_waybill_valid_from, _waybill_exact, `id`, `day`)
SELECT DATE '2027-01-15', _waybill_t._waybill_exact, _waybill_t.`id`, _waybill_t.`day` FROM `p.d.orders` AS _waybill_t WHERE _waybill_t._waybill_deleted_at IS NULL
