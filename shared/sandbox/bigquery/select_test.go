package bigquery_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestSelect(t *testing.T) {
	s := start(t)
	s.create("t", "id INT64, kind STRING, tags STRING, größe-#1 FLOAT64")
	s.exec(`INSERT INTO d.t VALUES (1, 'a', '["3","1"]', 1.5), (2, 'a', '[]', CAST('nan' AS FLOAT64)), (3, NULL, NULL, NULL)`)
	for _, c := range [][2]string{
		{"SELECT * EXCEPT (tags, `größe-#1`) FROM test-project-1.d.t ORDER BY KIND, id DESC", "3 NULL; 2 a; 1 a"},
		{"SELECT x.* FROM `test-project-1.d.t` x ORDER BY `größe-#1` LIMIT 1 OFFSET 1", "2 a [] NaN"},
		{"SELECT kind AS k, COUNT(*) AS n, SUM(id) AS id FROM `d`.`t` GROUP BY k HAVING SUM(id) > 0 AND n > 0 ORDER BY 1 DESC", "a 2 3; NULL 1 3"},
		{"SELECT MOD(id, 2), COUNTIF(kind = 'a') FROM d.t GROUP BY MOD(id, 2) ORDER BY MOD(id, 2)", "0 1; 1 1"},
		{"SELECT SUM(id), COUNT(*), COUNTIF(TRUE), MAX(kind), LOGICAL_OR(TRUE) FROM d.t WHERE FALSE", "NULL 0 0 NULL NULL"},
		{"SELECT COUNT(DISTINCT kind), STRING_AGG(CAST(id AS STRING), '+' ORDER BY id DESC), MIN(`größe-#1`), ANY_VALUE(kind) FROM d.t", "1 3+2+1 NaN a"},
		{"SELECT CAST(SUM(CAST(n AS NUMERIC)) AS STRING) FROM UNNEST([9223372036854775807, 9223372036854775807]) AS n", "18446744073709551614"},
		{"SELECT CAST(SUM(n) AS STRING) FROM UNNEST([BIGNUMERIC '1e38', BIGNUMERIC '-1e-38']) AS n", strings.Repeat("9", 38) + "." + strings.Repeat("9", 38)},
		{"SELECT CAST(n AS STRING) FROM UNNEST([BIGNUMERIC '10', -2, 0.5, -1e30]) AS n WHERE n > -3 ORDER BY n", "-2; 0.5; 10"},
		{"WITH a AS (SELECT id FROM d.t), b AS (SELECT id + 1 AS id FROM a) SELECT a.id, b.id FROM a FULL JOIN b ON a.id = b.id ORDER BY 1", "NULL 4; 1 NULL; 2 2; 3 3"},
		{"SELECT x.id, y.id FROM d.t AS x LEFT JOIN d.t AS y ON x.id = y.id + 1 AND x.kind = 'a' ORDER BY x.id", "1 NULL; 2 1; 3 NULL"},
		{"SELECT x.id, y.id FROM d.t AS x FULL JOIN d.t AS y ON x.id = y.id AND x.id > 1 AND y.kind = 'a' ORDER BY 1, 2", "NULL 1; NULL 3; 1 NULL; 2 2; 3 NULL"},
		{"SELECT COUNT(y.id) FROM d.t AS x LEFT JOIN d.t AS y ON x.kind = y.kind OR (x.kind IS NULL AND y.kind IS NULL)", "5"},
		{"SELECT COUNT(*), COUNT(y.id) FROM d.t AS x LEFT JOIN d.t AS y ON x.id = y.id AND FALSE", "3 0"},
		{"SELECT NULL AS x UNION ALL SELECT DATE '2020-01-01' UNION ALL SELECT '2019-01-01' ORDER BY x", "NULL; 2019-01-01; 2020-01-01"},
		{"SELECT DISTINCT kind FROM d.t ORDER BY kind NULLS LAST", "a; NULL"},
		{"SELECT id FROM d.t AS x WHERE EXISTS (SELECT 1 FROM d.t AS y WHERE y.id = x.id + 1) AND id NOT IN (SELECT 1)", "2"},
		{"SELECT (SELECT MAX(y.id) FROM d.t AS y WHERE y.kind = x.kind) FROM d.t AS x ORDER BY id", "2; 2; NULL"},
		{"SELECT id FROM d.t WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY kind ORDER BY id DESC) = 1 ORDER BY id", "2; 3"},
		{"SELECT LAG(id) OVER (ORDER BY id), LEAD(id, 1, 0) OVER (ORDER BY id), SUM(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM d.t ORDER BY id", "NULL 2 1; 1 3 3; 2 0 5"},
		{"SELECT w.a, b FROM UNNEST([STRUCT(1 AS a, NULL AS b), STRUCT(2, 'x')]) AS w ORDER BY a", "1 NULL; 2 x"},
		{"SELECT id, n FROM d.t CROSS JOIN UNNEST(GENERATE_ARRAY(2, id)) AS n ORDER BY id, n", "2 2; 3 2; 3 3"},
		{"SELECT e, o FROM d.t, UNNEST(JSON_VALUE_ARRAY(tags)) AS e WITH OFFSET AS o ORDER BY o", "3 0; 1 1"},
		{"SELECT ARRAY(SELECT CAST(e AS INT64) * 10 + o FROM UNNEST(JSON_VALUE_ARRAY(tags)) AS e WITH OFFSET AS o ORDER BY o) FROM d.t ORDER BY id", "[30 11]; []; []"},
		{"SELECT ARRAY(SELECT e FROM UNNEST(JSON_VALUE_ARRAY(tags)) AS e ORDER BY e) FROM d.t ORDER BY id", "[1 3]; []; []"},
		{"SELECT ERROR('no') FROM (SELECT COUNT(*) AS n FROM d.t) AS c WHERE n != 3", ""},
		{"SELECT id, COUNT(*) FROM d.t WHERE id = 1 GROUP BY id; SELECT 'last' -- comment", "last"},
	} {
		s.want(c[0], c[1])
	}
}

func repeat(n int, format, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

func TestLargeStatements(t *testing.T) {
	slow(t)
	s := start(t)
	s.want("SELECT COUNT(*), SUM(b) FROM UNNEST(["+repeat(5000, "STRUCT(%d AS a, %[1]d AS b)", ", ")+"]) AS w", "5000 12497500")
	s.want("SELECT SUM(RANGE_BUCKET(n, ["+repeat(5000, "%d", ", ")+"])) FROM UNNEST(GENERATE_ARRAY(0, 4999)) AS n", "12502500")
	s.want("SELECT COUNT(*) FROM UNNEST(GENERATE_ARRAY(0, 4999)) AS n WHERE "+repeat(2000, "(n >= %d AND n <= %[1]d)", " OR "), "2000")

	s.create("wide", repeat(1600, "c%d INT64", ", "))
	s.exec("INSERT d.wide SELECT " + repeat(1600, "n + %d", ", ") + " FROM UNNEST([1, 2]) AS n")
	s.want("SELECT COUNT(DISTINCT TO_JSON_STRING(STRUCT("+repeat(1600, "c%d AS f%[1]d", ", ")+"))) FROM d.wide", "2")
}

func TestEveryTypeIsStoredExactly(t *testing.T) {
	s := start(t)
	s.create("t", "b BOOL, i INT64, f FLOAT64, n NUMERIC, big BIGNUMERIC, s STRING, y BYTES, d DATE, tm TIME, dt DATETIME, ts TIMESTAMP, j JSON, g GEOGRAPHY, a STRING[]")
	s.exec(`INSERT d.t VALUES (TRUE, -1, 1e300, -1.5, BIGNUMERIC '1e-38', 'more than twelve bytes\000', b'\xff', '0001-01-01', '23:59:59.999',
		'9999-12-31 23:59:59.999999', '1969-12-31 23:59:59.999999', JSON 'null', ST_GEOGFROM('POINT(1 2)'), ['', 'more than twelve bytes']);
		INSERT d.t (b) VALUES (NULL)`)
	const want = "true -1 1e+300 -3/2 1/100000000000000000000000000000000000000 more than twelve bytes\x00 [255] 0001-01-01 23:59:59.999000000 " +
		"9999-12-31T23:59:59.999999000 1969-12-31 23:59:59.999999 +0000 UTC null POINT(1 2) [ more than twelve bytes]; " +
		"NULL NULL NULL NULL NULL NULL NULL NULL NULL NULL NULL NULL NULL []"
	s.want("SELECT * FROM d.t ORDER BY b DESC", want)
	if got, err := printRows(s.table("t").Read(t.Context())); err != nil || got != want {
		t.Errorf("tabledata.list = %q, %v; want %q", got, err, want)
	}
}

// slow skips a test that takes seconds, under -short.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow")
	}
}
