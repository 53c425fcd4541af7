# What the module reads from the functions' logs. signals_test.go checks every
# event and field against the code, and every alert against the runbook.

# One alert policy for each event. A notification carries the listed fields and
# is sent for each distinct set of their values, so none may vary between sweeps.
alerts:
  batch_error:
    title: Batch in ERROR
    severity: ERROR
    fields: [table, next]
    advice: >-
      A batch failed and its table waits behind it. Other tables go on.
      Run `waybill status TABLE` for the cause. Fix it and run `waybill retry TABLE`;
      where only a fresh export helps, the next `waybill push TABLE` ships one.
  table_stale:
    title: Stale table
    severity: ERROR
    fields: [table, next]
    advice: >-
      The table has not been read and loaded in time; `*` means that the pusher has never run.
      On the pusher's host run `systemctl status waybill.timer`, `journalctl -u waybill.service`
      and `waybill check`. Do not purge the source until the table has caught up.
  table_damaged:
    title: Damaged table
    severity: ERROR
    fields: [table]
    advice: >-
      The BigQuery table no longer has the rows that the ledger records. The next push reloads it
      from the source. If it held rows that the source no longer has, the alert "Rows lost" gives
      the command that restores them. Find what changed it.
  rows_lost:
    title: Rows lost
    severity: CRITICAL
    fields: [table, cause, next]
    advice: >-
      Rows that the source no longer has were removed from BigQuery, or were in a part that vanished before it was loaded.
      Copy the table by time travel, which reaches back seven days at most, or recover the part from the bucket's
      soft-deleted objects or a database backup. The alert repeats until you run `waybill retry --acknowledge TABLE`.
  capture_gap:
    title: Gap in changes
    severity: WARNING
    fields: [table]
    advice: >-
      Some changes could not be read, most often because the slot was lost or the server failed over. The table is
      being copied afresh and will equal the source, but rows that came and went in the gap are missing.
      If the source purges this table, recover them from a database backup.
  wal_retained:
    title: WAL retained
    severity: WARNING
    fields: [table]
    advice: >-
      A cdc slot holds back WAL, which can fill the database's disk. Run `waybill status TABLE`, fix
      what stops the table, and run `waybill push TABLE`. If the disk is nearly full,
      `waybill cdc teardown` frees the WAL and gives up the changes that are not yet shipped.

# One log-based metric each: the distribution of `value`, or a count of events.
metrics:
  lag: {event: table_lag, value: lag_seconds, unit: s, fields: [table]}
  rows: {event: batch_applied, value: rows, unit: "1", fields: [table]}
  bytes_billed: {event: batch_applied, value: bytes_billed, unit: By, fields: [table]}
  sweeps: {event: sweep_done, value: null, unit: "1", fields: []}
