package bigquery_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A mistyped statement must run or be refused, and never break the sandbox.
func TestMutatedStatementsDoNoHarm(t *testing.T) {
	slow(t)
	statements := []string{
		"SELECT i , SUM( n ) , MIN( f ) , STRING_AGG( s , 'x' ORDER BY f ) FROM d.t WHERE i IN ( 1 , NULL ) GROUP BY 1 HAVING COUNT( DISTINCT b ) > 0 ORDER BY 2",
		"SELECT ARRAY( SELECT CAST( e AS STRING ) FROM UNNEST( a ) AS e WITH OFFSET AS o ORDER BY o ) , LAG( b , 1 , NULL ) OVER ( ORDER BY i ) FROM d.t",
		"SELECT TO_JSON_STRING( STRUCT( j , a ) ) , ABS( n ) / GREATEST( b , 1 ) , IF( i IN UNNEST( a ) , s , ERROR( s ) ) , RANGE_BUCKET( i , [ 1 ] ) FROM d.t",
		"MERGE d.t USING ( SELECT 1 AS k UNION ALL SELECT NULL ) ON i = k WHEN MATCHED THEN UPDATE SET a = [ k ] WHEN NOT MATCHED BY SOURCE AND FALSE THEN DELETE",
	}
	values := strings.Fields("i f n b s j a 0 1 NULL 'x' 1.5 TRUE [] [NULL] COUNT(*) ERROR('x') (SELECT(1))")
	operands := slices.Concat(values, strings.Fields("* , ( ) -"))
	s, random := start(t), rand.New(rand.NewPCG(3, 4))
	s.create("t", "i INT64, f FLOAT64, n NUMERIC, b BIGNUMERIC, s STRING, j JSON, a INT64[]")
	s.exec("INSERT d.t VALUES (1, 1, 1, 1, 's', JSON '1', [1]), (NULL, NULL, NULL, NULL, NULL, NULL, NULL)")
	ran := 0
	for range 600 {
		words := strings.Fields(statements[random.IntN(len(statements))])
		at := random.IntN(len(words))
		for random.IntN(20) > 0 && !slices.Contains(values, words[at]) { // Mostly keep the syntax sound.
			at = random.IntN(len(words))
		}
		words[at] = operands[random.IntN(len(operands))]
		sql := strings.Join(words, " ")
		status, err := s.finish(s.Query(sql).Run(t.Context()))
		if err == nil {
			ran++
		} else if status == nil || strings.Contains(strings.ToLower(err.Error()), "internal") {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	if ran < 100 {
		t.Errorf("only %d statements ran", ran)
	}
}
