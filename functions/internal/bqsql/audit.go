package bqsql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Audit describes the query that compares windows of a final table with the source's staged rows. It writes nothing.
type Audit struct {
	Shape
	// Staging has the source's rows, and Held the stored ones' fingerprints if the request names a hold.
	Staging, Held Table
	Request       batch.Audit
}

// SQL returns the query. Its rows add up, by bin, to the counts of a
// batch.Comparison. One that has a sample is that key's alone, and says its kind of damage.
func (a Audit) SQL() string {
	return fmt.Sprintf(`WITH windows AS (SELECT w.bin, w.since, w.recent, w.kept, w.closed FROM %s AS w),
sides AS (
  %s),
bodies AS (
  SELECT r.bin, r.identity, r.body, w.kept, w.closed, MAX(r.label) AS label, MAX(r.early) AS early,
    SUM(r.sourced) AS sourced, SUM(1 - r.sourced) AS stored, SUM((1 - r.sourced) * IFNULL(r.version, 0)) AS versions,
    COUNTIF(r.sourced = 1 AND ((r.version - w.since + %d) & %d) >= w.recent) AS unchanged,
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
    %s
  FROM identities AS i),
kinds AS (
  SELECT v.*, v.sourced - v.paired - v.missing - v.different AS unpushed,
    IF(v.kept, 0, GREATEST(v.stored - v.sourced - v.doubled, 0)) AS gone,
    CASE WHEN v.missing > 0 THEN 'missing' WHEN v.extra > 0 THEN 'extra'
      WHEN v.doubled > 0 THEN 'doubled' WHEN v.different > 0 THEN 'different' ELSE '' END AS kind
  FROM verdicts AS v),
damaged AS (
  SELECT k.bin, k.kind, k.sample, %s
  FROM (SELECT n.*, IF(n.kind = '', '', n.label) AS sample,
    n.early * n.unpushed AS unpushed_early, n.early * n.different AS different_early FROM kinds AS n) AS k
  GROUP BY k.bin, k.kind, k.sample),
ranked AS (
  SELECT d.*, IF(ROW_NUMBER() OVER (PARTITION BY d.bin, d.kind ORDER BY LENGTH(d.sample), d.sample) <= %d, d.sample, '') AS named
  FROM damaged AS d)
SELECT k.bin, k.kind, k.named AS sample, %[6]s
FROM ranked AS k
GROUP BY k.bin, k.kind, k.named`,
		a.windows(), a.sides(), int64(batch.AllVersions), int64(batch.AllVersions-1), a.verdicts(), auditSums(), batch.SampleKeys)
}

func auditSums() string {
	counts := slices.Concat([]string{"sourced", "stored", "versions", "unpushed", "unpushed_early", "different_early", "gone"}, batch.DamageKinds)
	return list(counts, ", ", func(name string) string { return "SUM(k." + name + ") AS " + name })
}

func (a Audit) bounds() []int64 { return batch.Bounds(a.Request.Spans()) }

func (a Audit) windows() string {
	bounds := a.bounds()
	rows := make([][]string, len(a.Request.Windows))
	for i, w := range a.Request.Windows {
		first, _ := w.Bins(bounds)
		rows[i] = []string{number(first), number(int64(w.Since)), number(w.Recent), strconv.FormatBool(w.Kept), strconv.FormatBool(w.Closed)}
	}
	return inline([]string{"bin", "since", "recent", "kept", "closed"}, rows)
}

func (a Audit) byValue() bool {
	return len(a.Request.Parts) > 0 || a.Request.Hold || a.Request.Held != ""
}

// HeldColumns returns the columns of the Held table.
func (a Audit) HeldColumns() []schema.Column {
	identity := schema.String
	if a.IntegerKey() {
		identity = schema.Int64
	}
	return []schema.Column{
		{Name: "bin", Type: schema.Int64}, {Name: "identity", Type: identity}, {Name: "body", Type: schema.String},
		{Name: "version", Type: schema.Int64}, {Name: "label", Type: schema.String},
	}
}

func (a Audit) heldNames(prefix string) string {
	return list(a.HeldColumns(), ", ", func(c schema.Column) string { return prefix + c.Name })
}

// Hold returns the statement that fills the Held table.
func (a Audit) Hold() string {
	return fmt.Sprintf("INSERT INTO %s (%s)\nSELECT %s", a.Held, a.heldNames(""), a.storedSide())
}

func (a Audit) storedSide() string {
	if a.Request.Held != "" {
		return fmt.Sprintf("%s FROM %s AS h", a.heldNames("h."), a.Held)
	}
	sql := fmt.Sprintf("%s\n  FROM %s WHERE %s AND %s", a.side(a.stored()), a.from(), live, a.within(a.Request.Spans()))
	if a.Request.IgnoreLater {
		sql += fmt.Sprintf(" AND IFNULL(%s, 0) <= %d", own(schema.BatchColumn), a.Request.Batch)
	}
	return sql
}

// sides lists the stored rows and the source's, each as its bin, its identity and a fingerprint of its values.
func (a Audit) sides() string {
	sql := "SELECT 0 AS sourced, 0 AS early, " + a.storedSide()
	if len(a.Request.Parts) == 0 {
		return sql
	}
	staged := a.staged("c")
	early := "0"
	if before := a.Request.Before; before != nil {
		early = fmt.Sprintf("IF(%s < %s, 1, 0)", a.cursor(staged), bound(a.Axis(), *before))
	}
	return sql + fmt.Sprintf("\n  UNION ALL\n  SELECT 1, %s, %s\n  FROM (SELECT CAST(s.version AS INT64) AS version, s.exact, %s FROM %s AS s) AS c",
		early, a.side(staged), strings.Join(a.casts(), ", "), a.Staging)
}

// side reads only the key's columns unless there are rows to compare with, since BigQuery bills by column.
func (a Audit) side(r row) string {
	const empty = "''"
	identity := r.id
	body := empty
	label := empty
	if a.byValue() {
		values := append(slices.Clone(r.values), r.exact)
		if !a.Request.Unversioned {
			values = append(values, r.version)
		}
		body = fingerprint(values)
	}
	switch {
	case len(a.Key) > 0:
		identity = a.key(r)
		label = fmt.Sprintf("SUBSTR(CONCAT(%s), 1, %d)", list(a.Key, ", ', ', ", func(name string) string {
			return String(name+"=") + ", TO_JSON_STRING(" + r.values[a.Index(name)] + ")"
		}), batch.SampleLength)
	case a.byValue():
		identity = body
		body = empty
	}
	return fmt.Sprintf("%s AS bin, %s AS identity, %s AS body, %s AS version, %s AS label",
		bin(a.cursor(r), a.Axis(), a.bounds()), identity, body, r.version, label)
}

// verdicts counts each kind of damage among the rows of one identity.
func (a Audit) verdicts() string {
	if len(a.Key) == 0 && a.byValue() {
		return `GREATEST(i.unchanged - i.stored, 0) AS missing, IF(i.kept AND i.sourced = 0, i.stored, 0) AS extra,
    IF(i.kept AND i.sourced > 0, GREATEST(i.stored - i.sourced, 0), 0) AS doubled, 0 AS different`
	}
	shipped := "i.unchanged > 0"
	if !a.Request.Unversioned {
		// One transaction leaves one row for a key, so the same version must have the same values.
		shipped = "(i.unchanged > 0 OR i.source_version = i.stored_version)"
	}
	return `IF(i.stored = 0 AND (i.unchanged > 0 OR i.closed), 1, 0) AS missing,
    IF(i.kept AND i.sourced = 0, 1, 0) AS extra, GREATEST(i.stored - 1, 0) AS doubled,
    IF(i.stored > 0 AND i.paired = 0 AND ` + shipped + `, 1, 0) AS different`
}

// Totals counts a final table's rows beside the ledger's newest word on them, from batch first on.
// One statement reads both, so a merge cannot come between.
func (l Ledger) Totals(final Table, first int64) string {
	return fmt.Sprintf(`SELECT f.unmarked, f.marked, l.table_rows - l.marked_rows AS recorded_unmarked, l.marked_rows AS recorded_marked
FROM (%s) AS l
CROSS JOIN (SELECT COUNTIF(%s) AS unmarked, COUNTIF(NOT (%[2]s)) AS marked FROM %s AS %s) AS f`,
		l.Newest(first, batch.MaxBatch), live, final, target)
}
