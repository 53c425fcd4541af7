// Package bigquery stands in for BigQuery's REST API, with DuckDB underneath.
//
// It is written from Google's documentation and has never been compared with
// the service. It refuses what it does not know, and takes the worst reading of
// what Google leaves unsaid. Tables, jobs and results live in memory until Close.
//
// # Requests
//
// It serves jobs.insert (query and load), get, list, query and getQueryResults;
// datasets.get; tables.insert, get, patch, delete and list, for views too; and
// tabledata.list. A request field that it would have to ignore is an error, so
// there are no query parameters, dry runs, destination tables, sessions, RECORD
// columns, parameterised types or ingestion-time partitions. A query that omits
// useLegacySql is read as GoogleSQL. There is no authentication and no IAM.
//
// Jobs run side by side and outlive their caller. A script has no child jobs,
// and its result is its last statement's.
//
// # SQL
//
// Statements: SELECT, INSERT, UPDATE, DELETE, MERGE, TRUNCATE TABLE, BEGIN,
// COMMIT, ROLLBACK, CREATE TEMP TABLE AS, DROP TABLE, DROP VIEW, and ALTER TABLE
// to add, drop, rename or widen columns. There is no procedural language and no
// INFORMATION_SCHEMA. STRUCT appears only in UNNEST([...]) and TO_JSON_STRING.
//
// Functions: ABS, ANY_VALUE, ARRAY_LENGTH, ARRAY_TO_STRING, BYTE_LENGTH, CAST,
// COALESCE, CONCAT, COUNT, COUNTIF, CURRENT_TIMESTAMP, DATE, DIV, ENDS_WITH, ERROR,
// FARM_FINGERPRINT, FROM_BASE64, GENERATE_ARRAY, GENERATE_UUID, GREATEST, IF, IFNULL,
// IS_INF, IS_NAN, JSON_VALUE, JSON_VALUE_ARRAY, LAG, LEAD, LEAST, LENGTH, LOGICAL_AND,
// LOGICAL_OR, LOWER, MAX, MD5, MIN, MOD, NULLIF, PARSE_JSON, RANGE_BUCKET, REGEXP_EXTRACT,
// ROW_NUMBER, SAFE_CAST, SHA256, ST_ASTEXT, ST_GEOGFROM, STARTS_WITH, STRING_AGG, SUBSTR, SUM,
// TIMESTAMP_MICROS, TO_BASE64, TO_HEX, TO_JSON_STRING, UNIX_DATE, UNIX_MICROS, UPPER.
//
// CAST from STRING takes only the documented forms, with no spaces around them
// and no named time zone but UTC. Geography is checked for form and range, not
// for crossing edges. An outer join takes quadratic time if a term of its
// condition mentions both sides and is not a comparison of one with the other.
//
// # Transactions
//
// Isolation is by snapshot. Transactions that end up only inserting both commit.
// Of two that update or delete in one table, the later is aborted; a lone
// statement waits its turn and runs again. A failed script is rolled back.
//
// # Loads
//
// A load reads CSV, plain or gzip, from gs:// URIs without wildcards into an
// existing table of STRING columns. A quoted null marker is NULL, a carriage
// return in quotes becomes a line feed, bytes that are not UTF-8 become U+FFFD,
// blank lines and a leading byte order mark are dropped, and a second gzip
// member fails the job.
//
// # Limits
//
// Enforced: 1,024k characters in a query, 10 MB in a request, 10,000 columns,
// 4,000 partitions changed by a statement, 10,000 partitions or integer ranges in
// a table, 100 tables written by a transaction, 20 queued DML statements, 1,048,575
// elements from GENERATE_ARRAY, 100 MB in a record, 4 GB in a file, 10,000 URIs in
// a load, and 1,500 loads and 1,500 modifications a day for each table name. The
// sandbox's own limit is 500 levels of nesting, each chained operator other than
// AND and OR counting as one. Not enforced: the limits per second and per 10 seconds.
//
// # Bytes billed
//
// A statement processes the logical size of the columns that it needs, in the
// partitions that constant comparisons on the partitioning column leave, in WHERE
// or in a MERGE's conditions. One with an UPDATE or DELETE clause adds the whole
// size of the partitions that it changes, or of an unpartitioned table. If it
// processes anything, each table that it reads or rewrites is billed at least
// 10 MB. Clustering saves nothing. maximumBytesBilled limits a script's total.
package bigquery
