package bqsql

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"waybill.invalid/shared/record"
)

// stageUnsent stages records among which some are record.Update. Each field that those
// lack is filled in from its donor: the row's latest earlier image that has the field.
func (a Apply) stageUnsent() []string {
	head := fmt.Sprintf("IFNULL(%s, 0) AS n,\n    %s AS origin, %s AS mask",
		"CAST("+afterMark("^.")+" AS INT64)", "CAST("+afterMark(record.OriginMark)+" AS INT64)", afterMark(record.MaskMark))
	statements := []string{"CREATE TEMP TABLE received AS\n" + a.records(head), a.rowImages(), a.firstDonors()}
	// Each pass doubles the number of key changes that have been followed.
	passes := bits.Len64(uint64(a.Unsent.Moves))
	for pass := range passes {
		statements = append(statements, followMoves(pass))
	}
	return append(statements, a.stageFrom(a.filled(donors(passes))))
}

// afterMark formats the digits that follow a mark in a record's op.
func afterMark(mark string) string { return "REGEXP_EXTRACT(s.op, " + String(mark+"([0-9]+)") + ")" }

func donors(pass int) string { return "donors" + number(pass) }

// lacks formats whether a record's mask names a column.
func lacks(alias, column string) string {
	return fmt.Sprintf("IFNULL(SUBSTR(%s.mask, %s + 1, 1) = '%c', FALSE)", alias, column, record.Unsent)
}

// value is one of a staged row's values. A mirrored column has two.
type value struct {
	column int
	// name is the staged row's, and stored formats the same value of a stored row.
	name, stored string
}

func (a Apply) values() []value {
	var values []value
	for i, stored := range a.stored().values {
		values = append(values, value{column: i, name: field(i), stored: stored})
	}
	if a.Mirror != nil {
		values = append(values, value{column: a.Mirror.Column, name: "mirror", stored: own(Ident(a.Mirror.Name))})
	}
	return values
}

func (a Apply) mayLack(v value) bool { return slices.Contains(a.Unsent.Columns, v.column) }

func (a Apply) unsentValues() []value {
	return slices.DeleteFunc(a.values(), func(v value) bool { return !a.mayLack(v) })
}

// rowImages puts in order the stored row and the records of each key that may need a donor or give one.
func (a Apply) rowImages() string {
	stored := a.stored()
	return fmt.Sprintf(`CREATE TEMP TABLE row_images AS
WITH wanted AS (SELECT DISTINCT %[1]s AS identity FROM received AS s WHERE s.op = %[2]s OR s.op = %[3]s)
SELECT v.*, ROW_NUMBER() OVER (PARTITION BY v.identity ORDER BY v.seq, v.id) AS place
FROM (
  SELECT %[1]s AS identity, s.batch * %[4]d + s.n AS seq, s.batch * %[4]d + s.origin AS origin, s.op, s.mask, s.id, s.exact, %[5]s
  FROM received AS s WHERE s.op != %[6]s
  UNION ALL
  SELECT %[7]s, 0, CAST(NULL AS INT64), '', '', %[8]s, %[9]s, %[10]s
  FROM %[11]s WHERE %[12]s AND %[13]s) AS v
JOIN wanted AS w ON w.identity = v.identity`,
		a.key(a.staged("s")), op(record.Update), op(record.Delete), perBatch,
		list(a.unsentValues(), ", ", func(v value) string { return "s." + v.name }), op(record.Keep),
		a.key(stored), stored.id, stored.exact, list(a.unsentValues(), ", ", func(v value) string { return v.stored }),
		a.from(), live, a.within(a.scanSpans()))
}

// firstDonors looks for each unsent field among the images of its own key. Where the row came
// from another key, it finds an origin instead: the delete of that key, whose donors it finds too.
func (a Apply) firstDonors() string {
	return fmt.Sprintf(`CREATE TEMP TABLE %[1]s AS
WITH cells AS (
  SELECT v.identity, v.place, v.seq, v.origin, v.op, v.id, col, %[2]s AS unsent
  FROM row_images AS v CROSS JOIN UNNEST([%[3]s]) AS col),
traced AS (
  SELECT c.*, MAX(IF(c.op = %[4]s OR (c.unsent AND c.origin IS NULL), NULL, c.place)) OVER (
    PARTITION BY c.identity, c.col ORDER BY c.place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS source
  FROM cells AS c)
SELECT t.id, t.seq, t.col, t.unsent, IF(s.unsent, NULL, s.id) AS donor, IF(s.unsent, s.origin, NULL) AS origin
FROM traced AS t LEFT JOIN cells AS s ON s.identity = t.identity AND s.col = t.col AND s.place = t.source
WHERE t.unsent OR t.op = %[4]s`,
		donors(0), lacks("v", "col"), list(a.Unsent.Columns, ", ", number[int]), op(record.Delete))
}

// followMoves replaces each origin by what has been found for it.
func followMoves(pass int) string {
	return fmt.Sprintf(`CREATE TEMP TABLE %s AS
SELECT d.id, d.seq, d.col, d.unsent, IFNULL(d.donor, o.donor) AS donor, o.origin
FROM %s AS d LEFT JOIN %[2]s AS o ON o.seq = d.origin AND o.col = d.col`, donors(pass+1), donors(pass))
}

// filled formats the records with their donors' values. An update of
// a row that BigQuery has never had is left out, rather than given NULLs.
func (a Apply) filled(donors string) string {
	values := list(a.values(), ",\n    ", func(v value) string {
		if !a.mayLack(v) {
			return "s." + v.name
		}
		return fmt.Sprintf("IF(%s, g.%s, s.%[2]s) AS %[2]s", lacks("s", number(v.column)), v.name)
	})
	given := list(a.unsentValues(), ",\n      ", func(v value) string {
		return fmt.Sprintf("ANY_VALUE(IF(d.col = %d, v.%s, NULL)) AS %[2]s", v.column, v.name)
	})
	return fmt.Sprintf(`  SELECT s.id, s.batch, s.op, s.n, s.version,
    IF(g.exact IS NULL, s.exact, CONCAT('{', g.exact, IFNULL(CONCAT(',', SUBSTR(s.exact, 2)), '}'))) AS exact,
    %s
  FROM received AS s LEFT JOIN (
    SELECT d.id, LOGICAL_AND(v.id IS NOT NULL) AS complete, STRING_AGG(%s, ',' ORDER BY d.col) AS exact,
      %s
    FROM %s AS d LEFT JOIN row_images AS v ON v.id = d.donor
    WHERE d.unsent GROUP BY d.id) AS g ON g.id = s.id
  WHERE s.op != %s OR g.complete`, values, a.exactMember(), given, donors, op(record.Update))
}

// exactMember formats the member that a donor's exact text has for the column that it gives, as it was written, or NULL.
func (a Apply) exactMember() string {
	var cases []string
	for _, column := range a.Unsent.Columns {
		pattern := `[{,]("` + regexp.QuoteMeta(a.Columns[column].Name) + `":(?:null|"(?:[^"\\]|\\.)*"))`
		cases = append(cases, fmt.Sprintf("WHEN %d THEN REGEXP_EXTRACT(v.exact, %s)", column, String(pattern)))
	}
	return "CASE d.col " + strings.Join(cases, " ") + " END"
}
