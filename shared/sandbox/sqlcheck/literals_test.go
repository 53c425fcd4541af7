//go:build googlesql

package sqlcheck

import (
	"fmt"
	"math/big"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	sql "github.com/goccy/go-googlesql"

	"waybill.invalid/shared/sandbox/recording"
)

// literalsFile has one form a line: a type, a tab and the text. The encoder's tests keep it current.
const literalsFile = "../../../pusher/internal/source/postgres/encode/testdata/literals.tsv"

var layouts = map[string]string{
	"DATE": time.DateOnly, "TIME": time.TimeOnly, "DATETIME": time.DateTime, "TIMESTAMP": time.DateTime + "-07",
}

// castKeeps has the analyzer fold CAST(text AS typ), and compares the value with what Go reads in text.
func (a *analyzer) castKeeps(typ, text string) error {
	output, err := a.analyze(recording.Statement{SQL: fmt.Sprintf("SELECT CAST(%q AS %s)", text, typ)})
	if err != nil {
		return err
	}
	scan := must(must(output.ResolvedStatement()).(*sql.ResolvedQueryStmt).Query()).(*sql.ResolvedProjectScan)
	literal, folded := must(must(scan.ExprList2(0)).Expr()).(*sql.ResolvedLiteral)
	if !folded {
		return fmt.Errorf("the analyzer gives no value for CAST(%q AS %s)", text, typ)
	}
	got := must(must(literal.Value()).DebugString(false))
	if must(meaning(typ, got)) != must(meaning(typ, text)) {
		return fmt.Errorf("CAST(%q AS %s) is %s", text, typ, got)
	}
	return nil
}

// meaning is equal for two spellings of one value.
func meaning(typ, text string) (string, error) {
	if layout, ok := layouts[typ]; ok {
		moment, err := time.Parse(layout, text)
		return moment.UTC().String(), err
	}
	if typ == "FLOAT64" {
		number, err := strconv.ParseFloat(text, 64)
		if number == 0 {
			// The cast drops the sign of zero, which is why the pusher keeps -0 as an unfit value.
			return "0", err
		}
		return fmt.Sprint(number), err
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return "", fmt.Errorf("cannot read %q as %s", text, typ)
	}
	return number.String(), nil
}

func TestPushersLiteralsKeepTheirValues(t *testing.T) {
	lines := strings.Split(strings.TrimSuffix(string(must(os.ReadFile(literalsFile))), "\n"), "\n")
	a := newAnalyzer(t)
	for _, line := range lines {
		typ, text, _ := strings.Cut(line, "\t")
		if err := a.castKeeps(typ, text); err != nil {
			t.Error(err)
		}
	}
	t.Logf("%d literal forms", len(lines))
}

func TestLiteralsThatDoNotFitAreNoticed(t *testing.T) {
	a := newAnalyzer(t)
	for _, form := range [][2]string{
		{"DATE", "infinity"}, {"TIME", "24:00:00"}, {"TIMESTAMP", "10000-01-01 00:00:00+00"},
		{"NUMERIC", "NaN"}, {"NUMERIC", "0.0000000001"}, {"INT64", "9223372036854775808"},
	} {
		if a.castKeeps(form[0], form[1]) == nil {
			t.Errorf("%q passed as %s", form[1], form[0])
		}
	}
}
