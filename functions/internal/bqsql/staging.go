package bqsql

import (
	"fmt"
	"strings"

	"waybill.invalid/shared/record"
	"waybill.invalid/shared/schema"
)

// StagingColumns names the STRING columns of a staging table, in a record's order.
func StagingColumns(t schema.Table) []string {
	names := []string{"tag", "op", "version"}
	for i := range t.Columns {
		names = append(names, field(i))
	}
	return append(names, "exact")
}

func field(column int) string { return "c" + number(column) }

// Checksums counts and checksums each part's records as BigQuery has read them.
func Checksums(staging Table, t schema.Table) string {
	fields := list(StagingColumns(t)[1:], ", ", func(name string) string { return "s." + name })
	return fmt.Sprintf(`SELECT IFNULL(s.tag, '') AS tag, COUNT(*) AS records,
  CAST(SUM(CAST(FARM_FINGERPRINT(ARRAY_TO_STRING([%s], %s, %s)) AS NUMERIC)) AS STRING) AS checksum
FROM %s AS s
GROUP BY s.tag`, fields, String(record.Separator), String(record.Null), staging)
}

// typed reads a field as a value of type t.
func typed(text string, t schema.Type) string {
	if element, isArray := t.Element(); isArray {
		return fmt.Sprintf("ARRAY(SELECT %s FROM UNNEST(JSON_VALUE_ARRAY(%s)) AS e WITH OFFSET AS o ORDER BY o)", scalar("e", element), text)
	}
	if t == schema.String || t == schema.JSON || t == schema.Geography {
		text = fmt.Sprintf("IF(STARTS_WITH(%s, %s), CAST(FROM_BASE64(SUBSTR(%[1]s, 2)) AS STRING), %[1]s)", text, String(record.Null))
	}
	return scalar(text, t)
}

func scalar(text string, t schema.Type) string {
	switch t {
	case schema.String:
		return text
	case schema.Bool:
		return "(" + text + " = 't')"
	case schema.Bytes:
		return "FROM_BASE64(" + text + ")"
	case schema.JSON:
		return "PARSE_JSON(" + text + ", wide_number_mode => 'round')"
	case schema.Geography:
		return "ST_GEOGFROM(" + text + ")"
	case schema.Timestamp:
		// The zone is written out because a project can change its default.
		return "CAST(CONCAT(" + text + ", '+00') AS TIMESTAMP)"
	default:
		return fmt.Sprintf("CAST(%s AS %s)", text, t)
	}
}

// nearest reads a field as the type that a partition column is bound to, or as NULL.
func nearest(text string, t schema.Type) string {
	if t == schema.Date {
		text = "SUBSTR(" + text + ", 1, 10)"
	}
	return "SAFE_" + scalar(text, t)
}

// stage casts the records once, and gives each a row id, an identity and a bin.
func (a Apply) stage() []string {
	if len(a.Unsent.Columns) > 0 {
		return a.stageUnsent()
	}
	return []string{a.stageFrom(a.records("IFNULL(CAST(NULLIF(SUBSTR(s.op, 2), '') AS INT64), 0) AS n"))}
}

func (a Apply) stageFrom(records string) string {
	matching := ""
	if !a.OnlyInserts {
		matching = fmt.Sprintf(", %s AS identity, %s AS bin", a.identity(a.staged("r")), a.listingBin(a.staged("r")))
	}
	return fmt.Sprintf("CREATE TEMP TABLE staged AS\nSELECT r.*%s\nFROM (\n%s\n) AS r", matching, records)
}

// casts reads each column's field, in the staging table s, as the column's type.
func (s Shape) casts() []string {
	var casts []string
	for i, c := range s.Columns {
		casts = append(casts, typed("s."+field(i), c.Type)+" AS "+field(i))
	}
	return casts
}

// records formats the records, cast and with row ids. Head reads what follows the op's letter.
func (a Apply) records(head string) string {
	casts := a.casts()
	if m := a.Mirror; m != nil {
		casts = append(casts, nearest("s."+field(m.Column), m.Type)+" AS mirror")
	}
	// Records are numbered within their part, since BigQuery would number a whole table on one worker.
	offsets := [][]string{{String("none"), "0"}}
	var earlier int64
	for _, p := range a.Parts {
		offsets = append(offsets, []string{String(number(p.Tag)), number(earlier)})
		earlier += p.Records
	}
	return fmt.Sprintf(`  SELECT %d + p.earlier + ROW_NUMBER() OVER (PARTITION BY s.tag) AS id, DIV(CAST(s.tag AS INT64), %d) AS batch,
    SUBSTR(s.op, 1, 1) AS op, %s,
    CAST(s.version AS INT64) AS version, s.exact,
    %s
  FROM %s AS s JOIN %s AS p ON p.tag = s.tag`,
		a.FirstRow, record.MaxParts, head, strings.Join(casts, ",\n    "), a.Staging, inline([]string{"tag", "earlier"}, offsets))
}
