package bigquery_test

import (
	"fmt"
	"strings"
	"testing"
)

const largestBigNumeric = "578960446186580977117854925043439539266.34992332820282019728792003956564819967"

func TestExpressions(t *testing.T) {
	s := start(t)
	for _, c := range [][2]string{
		{`1 + 2 * 3, 7 / 2, DIV(-7, 2), MOD(-7, 2), ABS(-3), 0xff & 0x0f, -9223372036854775808`, "7 3.5 -3 -1 3 15 -9223372036854775808"},
		{`'a\'b\x41\u00e9\\', "it's", LENGTH('é\000'), LENGTH(b'\xff\x00')`, `a'bAé\ it's 2 2`},
		{`CONCAT('a', NULL), 'a' || 'b', SUBSTR('héllo', 2, 2), SUBSTR('hello', -2), SUBSTR('hello', 0), STARTS_WITH('~x', '~')`, "NULL ab él lo hello true"},
		{`REGEXP_EXTRACT('u9@8', '@([0-9]+)'), REGEXP_EXTRACT('u9', '@([0-9]+)'), REGEXP_EXTRACT('u9@8', '[0-9]')`, "8 NULL 9"},
		{`IF(NULL, 1, 2), IFNULL(NULL, 'x'), COALESCE(NULL, 1, 2.5), NULLIF(1, 1), CASE 2 WHEN 1 THEN 'a' WHEN 2 THEN 'b' END`, "2 x 1 NULL b"},
		{`IF(TRUE, 1, ERROR('no')), IF(TRUE, 'a', ERROR('no')), IF(FALSE, DIV(1, 0), 3)`, "1 a 3"},
		{`1 IN (2, NULL), 1 NOT IN (2, 3), 2 IN UNNEST([1, 2]), NULL IN UNNEST([]), 2 BETWEEN 1 AND 3, 'a_c' LIKE 'a\\_%'`, "NULL true true false true true"},
		{`NULL IS DISTINCT FROM 1, NULL IS NOT DISTINCT FROM NULL, NULL IS TRUE, 1 IS NOT NULL`, "true true false true"},
		{`CAST('nan' AS FLOAT64) = CAST('NaN' AS FLOAT64), CAST('nan' AS FLOAT64) > 1, CAST('-Infinity' AS FLOAT64)`, "false false -Inf"},
		{`LEAST(1, NULL), GREATEST(1, 3, 2), LEAST('b', 'a'), CAST(GREATEST(NUMERIC '-1', 0.5) AS STRING)`, "NULL 3 a 0.5"},
		{`FARM_FINGERPRINT('hello'), TO_HEX(MD5('')), SUBSTR(TO_HEX(SHA256('')), 1, 8)`, "-5436999610281751320 d41d8cd98f00b204e9800998ecf8427e e3b0c442"},
		{`CAST(FROM_BASE64('w6k=') AS STRING), TO_BASE64(b'\xff'), SAFE_CAST(b'\xff' AS STRING)`, "é /w== NULL"},
		{`ARRAY_TO_STRING(['a', NULL, ''], '|', '~'), ARRAY_TO_STRING(['a', NULL, 'b'], '|')`, "a|~| a|b"},
		{`RANGE_BUCKET(20, [10, 20, 30]), RANGE_BUCKET(NULL, [1]), RANGE_BUCKET('b', ['a', 'c']), RANGE_BUCKET(DATE '2020-01-01', [DATE '2021-01-01'])`, "2 NULL 1 0"},
		{`UNIX_MICROS(TIMESTAMP '1970-01-01 01:00:00.5+01'), DATE(TIMESTAMP_MICROS(-1)), DATE '2020-01-01' < '2020-1-2'`, "500000 1969-12-31 true"},
		{`CAST(0.1 + 0.2 AS STRING), CAST(2.5 AS INT64), CAST(NUMERIC '-2.5' AS INT64), CAST(NUMERIC '1' / 3 AS STRING)`, "0.30000000000000004 3 -3 0.333333333"},
		{`CAST(MOD(NUMERIC '-18446744073709551617', NUMERIC '18446744073709551616') AS STRING), CAST(CAST(-5 AS NUMERIC) AS STRING)`, "-1 -5"},
		{`PARSE_JSON('{"b": 1.50, "a": [1e2], "b": 2}'), PARSE_JSON('0.12345678901234567890', wide_number_mode => 'round')`, `{"a":[100],"b":1.5} 0.12345678901234568`},
		{`JSON_VALUE('{"a": {"b c": [1, "x\\n"]}}', '$.a."b c"[0]'), JSON_VALUE('[1]'), JSON_VALUE('{', '$'), JSON_VALUE_ARRAY('["a", 1]')`, "1 NULL NULL [a 1]"},
		{`ST_GEOGFROM('point (1 2)'), ST_GEOGFROM('0101000000000000000000F03F0000000000000040'), SAFE.ST_GEOGFROM('POINT(0 91)')`, "POINT(1 2) POINT(1 2) NULL"},
		{`ST_GEOGFROM('{"type":"MultiPolygon","coordinates":[[[[0,0],[1,0],[1,1],[0,0]]]]}')`, "MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))"},
		{`SAFE.ST_GEOGFROM('0101000020E6100000000000000000F03F0000000000000040'), SAFE.ST_GEOGFROM('POLYGON((0 0, 1 0, 1 1, 2 2))')`, "NULL NULL"},
		{`LENGTH(GENERATE_UUID()), GENERATE_UUID() = GENERATE_UUID()`, "36 false"},
		{
			`TO_JSON_STRING(STRUCT(9007199254740993 AS a, 'x"\n' AS b, NULL AS c, NUMERIC '1.50' AS d, b'a' AS e, [1.5] AS f, TIMESTAMP '2020-01-02 03:04:05' AS g))`,
			`{"a":"9007199254740993","b":"x\"\n","c":null,"d":"1.5","e":"YQ==","f":[1.5],"g":"2020-01-02T03:04:05Z"}`,
		},
	} {
		s.want("SELECT "+c[0], c[1])
	}
}

func TestCastFromString(t *testing.T) {
	s := start(t)
	for typ, cases := range map[string]map[string]string{
		"BOOL":    {"TRUE": "true", "t": "NULL", "1": "NULL"},
		"INT64":   {"-0x1F": "-31", "+7": "7", "010": "10", "1.0": "NULL", "1_0": "NULL", "9223372036854775808": "NULL", "": "NULL"},
		"FLOAT64": {"1e-2": "0.01", "-INF": "-inf", "NaN": "nan", "0x1p2": "NULL", "1e999": "NULL"},
		"NUMERIC": {
			"1.0000000005": "1.000000001", "-.5e1": "-5", "4e-10": "0", "1e29": "NULL", "NaN": "NULL",
			"99999999999999999999999999999.999999999": "99999999999999999999999999999.999999999", "99999999999999999999999999999.9999999995": "NULL",
		},
		"BIGNUMERIC": {largestBigNumeric: largestBigNumeric, "-1e-38": "-0.00000000000000000000000000000000000001", "6e38": "NULL", "1e999999999": "NULL"},
		"DATE":       {"0001-1-1": "0001-01-01", "2023-02-29": "NULL", "10000-01-01": "NULL", "infinity": "NULL", "2020-01-01 00:00:00": "NULL"},
		"TIME":       {"1:2:3.5": "01:02:03.500", "24:00:00": "NULL", "01:02:03.1234567": "NULL"},
		"DATETIME":   {"2020-01-01T01:02:03.000004": "2020-01-01 01:02:03.000004", "2020-01-01": "2020-01-01 00:00:00", "2020-01-01 00:00:00+00": "NULL"},
		"TIMESTAMP": {
			"2020-01-01 00:00:00-01:30": "2020-01-01 01:30:00+00", "2020-01-01 23:59:60Z": "2020-01-02 00:00:00+00",
			"9999-12-31 23:59:59-01": "NULL", "2020-01-01 00:00:00+00:00:30": "NULL", "0044-03-15 00:00:00+00 BC": "NULL",
		},
	} {
		for text, want := range cases {
			s.want(fmt.Sprintf("SELECT CAST(SAFE_CAST(x AS %s) AS STRING) FROM UNNEST([%q]) AS x", typ, text), want)
		}
	}
}

func TestRefusedQueries(t *testing.T) {
	s := start(t)
	s.create("t", "id INT64, f FLOAT64, j JSON, a INT64[], g GEOGRAPHY, t STRING")
	s.exec("INSERT d.t (id) VALUES (9223372036854775807), (1)")
	for sql, message := range map[string]string{
		"SELECT id + 1 FROM d.t":                                   "overflow",
		"SELECT SUM(id) FROM d.t":                                  "int64 overflow",
		"SELECT ABS(-9223372036854775808)":                         "overflow",
		"SELECT SUM(n) FROM UNNEST([NUMERIC '-6e28', -4e28]) AS n": "numeric overflow",
		"SELECT 1 / 0":                                             "division by zero",
		"SELECT CAST('x' AS INT64) FROM d.t WHERE FALSE":           "Could not cast literal",
		"SELECT 1 = '1'":                                           "No matching signature",
		"SELECT CONCAT('a', 1)":                                    "No matching signature",
		"SELECT TIMESTAMP '2020-01-01' = DATE '2020-01-01'":        "No matching signature",
		"SELECT j = j FROM d.t":                                    "not defined",
		"SELECT a IS DISTINCT FROM a FROM d.t":                     "not defined",
		"SELECT DISTINCT g FROM d.t":                               "not defined",
		"SELECT CAST(j AS STRING) FROM d.t":                        "Invalid cast",
		"SELECT ROW_NUMBER() OVER (PARTITION BY f) FROM d.t":       "FLOAT64 is not allowed",
		"SELECT id, COUNT(*) FROM d.t":                             `"id" must appear`,
		"SELECT t FROM d.t":                                        "whole row",
		"SELECT nope FROM d.t":                                     "Unrecognized name: nope",
		"SELECT id AS n FROM d.t WHERE n = 1":                      "Unrecognized name: n",
		"SELECT id FROM d.t AS x, d.t AS y":                        "ambiguous",
		"SELECT 1 FROM d.T":                                        "Not found: Table",
		"SELECT 1 FROM t":                                          "must be qualified",
		"SELECT 1 FROM d.t AS x FULL JOIN d.t AS y ON x.id<y.id":   "FULL OUTER JOIN",
		"SELECT (SELECT id FROM d.t)":                              "More than one row",
		"SELECT [1, NULL]":                                         "null element",
		"SELECT 1 AS rows":                                         "Syntax error",
		"SELECT 1 WHERE TRUE":                                      "without FROM",
		"SELECT 1 UNION SELECT 2":                                  "Syntax error",
		"SELECT 1::INT":                                            "Syntax error",
		`SELECT '\d'`:                                              "Illegal escape",
		"SELECT version()":                                         "Function not found",
		"SELECT PARSE_JSON('0.12345678901234567890')":              "round-trip",
		"SELECT RANGE_BUCKET(1, [2, 1])":                           "ascending",
		"SELECT GENERATE_ARRAY(1, 1048576)":                        "too many elements",
		"DELETE FROM d.t":                                          "WHERE",
		"ASSERT TRUE":                                              "Syntax error",
		"SELECT " + strings.Repeat("(", 10_000):                    "Nested more than",
		"SELECT '" + strings.Repeat("x", 1024*1024) + "'":          "too large",
		"SELECT ERROR(CONCAT('lost: ', CAST(n AS STRING))) FROM (SELECT COUNT(*) AS n FROM d.t) AS c WHERE n != 3": "lost: 2",
	} {
		s.refuses(sql, message)
	}
}
