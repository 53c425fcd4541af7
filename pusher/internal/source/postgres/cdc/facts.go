package cdc

import (
	"context"
	"fmt"
	"slices"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// Facts is what the catalog says of a table that matters to capturing it. Its tree is the table and all its partitions.
type Facts struct {
	// Publication is a digest of the table's place in its publication. It is empty if the table is not published in full.
	Publication string
	// Heaps names the file of the table and of each partition, with its attachment.
	// Born holds those of partitions that were made attached, and have kept their first file.
	Heaps, Born []string
	// Attributes is a digest that any ALTER of a column changes.
	Attributes string
	// LastColumn is the highest number that a column has had, dropped ones included.
	LastColumn int16
	// Types holds SQL for each column's type, in order, without a domain's rules or a length:
	// an old row or a bare key need not meet those.
	Types []string
	// Equals holds, for each column, the operator by which an index finds a value. It is empty if there is no index.
	// It has its schema, as a type does, so that no search_path changes its meaning.
	Equals []string
	// Unpublishable names a table of the tree that cannot be published, or that another inherits from.
	Unpublishable string
	// Full says that the table's own replica identity is FULL, whatever its partitions have.
	Full bool
	// Partial names the tables of the tree whose replica identity is not FULL.
	Partial []string
	// Identifying holds the columns that every one of those sends with a delete, and SomeIdentifying those that any does.
	Identifying, SomeIdentifying []string
	// Immediate lists the column numbers of each unique index that holds after every row, not just at commit.
	Immediate []string
	// Primary holds the columns of the primary key, if it is one of those. A new partition takes it for its replica identity.
	Primary []string
	// Ancestors names the tables that this is a partition of. Shadowed says that one of them is published.
	Ancestors []string
	Shadowed  bool
	// ColumnList names a publication of updates or deletes that lists the columns of a table of the tree, or of an ancestor.
	ColumnList string
	// GuardsGenerated says that the server fails an UPDATE if the replica identity has a generated column.
	GuardsGenerated bool
}

// treeSQL defines the OIDs of a table and its partitions. pg_partition_tree would lock each of them.
func treeSQL(table string) string {
	return `RECURSIVE tree_oids(oid) AS (
  SELECT ` + table + `::regclass::oid
  UNION ALL SELECT i.inhrelid FROM tree_oids AS parent JOIN pg_inherits AS i ON i.inhparent = parent.oid
    JOIN pg_class AS c ON c.oid = i.inhrelid WHERE c.relispartition AND NOT i.inhdetachpending)`
}

const publicationSQL = `concat((SELECT concat_ws('.', r.oid, p.oid, p.xmin)
    FROM pg_publication AS p JOIN pg_publication_rel AS r ON r.prpubid = p.oid
    WHERE p.pubname = $2::name AND r.prrelid = $1::text::regclass AND p.pubviaroot AND p.pubinsert
      AND ARRAY[p.pubupdate, p.pubdelete, p.pubtruncate] <@ ARRAY[NOT $3::bool]
      AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL))`

// Strategy 3 of a B-tree is equality.
var factsSQL = `WITH ` + treeSQL("$1::text") + `,
tree AS (SELECT c.* FROM tree_oids JOIN pg_class AS c USING (oid)),
heaps AS (
  SELECT concat_ws('.', t.relfilenode, i.xmin) AS heap, t.relfilenode IN (0, t.oid) AND i.xmin = made.xmin AS born
  FROM tree AS t LEFT JOIN pg_inherits AS i ON i.inhrelid = t.oid
  JOIN pg_attribute AS made ON made.attrelid = t.oid AND made.attnum = -1),
above AS (SELECT relid FROM pg_partition_ancestors($1::text::regclass) WHERE relid != $1::text::regclass),
columns AS (SELECT a.*, a.xmin AS version FROM pg_attribute AS a
  WHERE a.attrelid = $1::text::regclass AND a.attnum > 0 AND NOT a.attisdropped),
equalities AS MATERIALIZED (
  SELECT DISTINCT ON (k.attnum) k.attnum, format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname) AS equals
  FROM pg_index AS i CROSS JOIN unnest(i.indkey::int2[], i.indclass::oid[]) AS k(attnum, class)
  JOIN pg_opclass AS c ON c.oid = k.class JOIN pg_am AS am ON am.oid = c.opcmethod AND am.amname = 'btree'
  JOIN pg_amop AS m ON (m.amopfamily, m.amoplefttype, m.amoprighttype, m.amopstrategy) = (c.opcfamily, c.opcintype, c.opcintype, 3)
  JOIN pg_operator AS o ON o.oid = m.amopopr
  WHERE i.indrelid = $1::text::regclass ORDER BY k.attnum, i.indisunique DESC, i.indexrelid),
identities AS (
  SELECT a.attname::text, count(DISTINCT t.oid) AS tables
  FROM tree AS t JOIN pg_index AS i ON i.indrelid = t.oid
  JOIN pg_attribute AS a ON a.attrelid = t.oid AND a.attnum = ANY ((i.indkey::int2[])[:i.indnkeyatts - 1])
  WHERE i.indimmediate AND i.indisvalid AND CASE t.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
  GROUP BY 1)
SELECT ` + publicationSQL + `,
  ARRAY(SELECT heap FROM heaps ORDER BY 1), ARRAY(SELECT heap FROM heaps WHERE born),
  (SELECT left(encode(sha256(string_agg(attnum || '.' || version, ',' ORDER BY attnum)::bytea), 'hex'), 16) FROM columns),
  (SELECT relnatts FROM pg_class WHERE oid = $1::text::regclass),
  ARRAY(SELECT concat(
    (WITH RECURSIVE domains(name, base) AS (
      SELECT '' COLLATE "C", atttypid
      UNION ALL SELECT format('%s.%I', t.typnamespace::regnamespace, t.typname), t.typbasetype
        FROM domains AS d JOIN pg_type AS t ON t.oid = d.base)
      SELECT name FROM domains WHERE base = 0),
    (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = attcollation))
    FROM columns ORDER BY attnum),
  ARRAY(SELECT concat(equals) FROM columns LEFT JOIN equalities USING (attnum) ORDER BY attnum),
  concat((SELECT min(oid::regclass::text) FROM tree AS t WHERE relpersistence != 'p' OR relkind NOT IN ('r', 'p')
    OR (relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = t.oid)))),
  (SELECT relreplident = 'f' FROM pg_class WHERE oid = $1::text::regclass),
  ARRAY(SELECT format('%I.%I', n.nspname, t.relname) FROM tree AS t JOIN pg_namespace AS n ON n.oid = t.relnamespace
    WHERE relreplident != 'f' ORDER BY 1),
  ARRAY(SELECT attname FROM identities WHERE tables = (SELECT count(*) FROM tree WHERE relreplident != 'f')),
  ARRAY(SELECT attname FROM identities),
  ARRAY(SELECT array_to_string((indkey::int2[])[:indnkeyatts - 1], ' ') FROM pg_index
    WHERE indrelid = $1::text::regclass AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL),
  ARRAY(SELECT c.attname::text FROM pg_index AS i JOIN columns AS c ON c.attnum = ANY ((i.indkey::int2[])[:i.indnkeyatts - 1])
    WHERE i.indrelid = $1::text::regclass AND i.indisprimary AND i.indimmediate),
  ARRAY(SELECT n.nspname || '.' || c.relname
    FROM above JOIN pg_class AS c ON c.oid = relid JOIN pg_namespace AS n ON n.oid = c.relnamespace),
  EXISTS (SELECT FROM above JOIN pg_publication_rel AS r ON r.prrelid = relid JOIN pg_publication AS p ON p.oid = r.prpubid
    WHERE p.pubname = ANY ($4::name[])),
  concat((SELECT min(p.pubname::text) FROM pg_publication AS p JOIN pg_publication_rel AS r ON r.prpubid = p.oid
    WHERE r.prrelid IN (SELECT oid FROM tree UNION ALL SELECT relid FROM above) AND to_jsonb(r) ->> 'prattrs' IS NOT NULL
      AND (p.pubupdate OR p.pubdelete) AND p.pubname != ALL ($4::name[]))),
  current_setting('server_version_num')::int >= 180000`

// Describe reads a table's facts. It locks no table.
func Describe(ctx context.Context, r *pg.Reader, names Names, e selection.Entry) (Facts, error) {
	publications := []string{names.Changes, names.Inserts}
	facts, err := pg.Collect[Facts](ctx, r, factsSQL, pg.Name(*e.Listed), names.Of(e), e.InsertsOnly, publications)
	if err != nil {
		return Facts{}, fmt.Errorf("describe the table's replication: %w", err)
	}
	return facts[0], nil
}

// Publication reads only Facts.Publication.
func Publication(ctx context.Context, r *pg.Reader, names Names, e selection.Entry) (string, error) {
	var digest string
	if err := r.QueryRow(ctx, "SELECT "+publicationSQL, pg.Name(*e.Listed), names.Of(e), e.InsertsOnly).Scan(&digest); err != nil {
		return "", fmt.Errorf("find the table in its publication: %w", err)
	}
	return digest, nil
}

// ChangedSilently reports whether rows may have changed since an offset without any message.
func (f Facts) ChangedSilently(since batch.Offset, kind catalog.Kind) bool {
	if kind != catalog.Partitioned {
		// A new file alone is a TRUNCATE, which has a message, or a VACUUM FULL.
		return !slices.Equal(f.Heaps, since.Heaps) && f.Attributes != since.Attributes
	}
	accounted := slices.Concat(since.Heaps, f.Born)
	slices.Sort(accounted)
	return !slices.Equal(slices.Compact(accounted), slices.Compact(slices.Sorted(slices.Values(f.Heaps))))
}
