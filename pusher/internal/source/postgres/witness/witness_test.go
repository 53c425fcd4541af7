package witness

import (
	"strconv"
	"strings"
	"testing"

	"waybill.invalid/shared/batch"
)

type row struct {
	version uint32
	value   []byte
}

func collect(of batch.Witness, rows []row) batch.Witness {
	collector := New(of, []int{0})
	share := collector.Share()
	for _, r := range rows {
		share.Add(r.version, [][]byte{r.value})
	}
	share.Close()
	return collector.Witness()
}

func written(version uint32, prefix string, n int) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{version, []byte(prefix + strconv.Itoa(i))}
	}
	return rows
}

func TestOnlyARowThatWasNotShippedContradicts(t *testing.T) {
	const wrap = 1 << 32
	transactions := batch.Witness{From: wrap - 10, To: wrap + 10}
	long := strings.Repeat("x", 1000)
	many := written(5, "a", 1000)
	for name, c := range map[string]struct {
		was, now    []row
		contradicts bool
	}{
		"the same rows":             {many, many, false},
		"some rows have left":       {many, many[:700], false},
		"all rows have left":        {many, nil, false},
		"one other value":           {many, append(written(5, "b", 1), many[1:]...), true},
		"other values, and fewer":   {many, written(5, "b", 990), true},
		"another long value":        {written(5, long+"a", 1), written(5, long+"b", 1), true},
		"empty text for NULL":       {[]row{{5, nil}}, []row{{5, []byte{}}}, true},
		"before the wraparound":     {written(wrap-3, "a", 1), written(wrap-3, "b", 1), true},
		"a transaction from before": {many, append(written(wrap-11, "b", 1), many...), false},
		"a transaction after xmin":  {written(50, "a", 1), written(50, "b", 1), true},
	} {
		was := collect(transactions, c.was)
		got := Contradicts(collect(was, c.now), was)
		if got != c.contradicts {
			t.Errorf("%s: contradicts is %t", name, got)
		}
	}
}

func TestLaterTransactionsAreBounded(t *testing.T) {
	var rows []row
	for version := range uint32(1000) {
		rows = append(rows, row{100 + version, nil})
	}
	got := collect(batch.Witness{From: 10, To: 20}, rows)
	if len(got.Later) != mostLater || got.Rows() != mostLater {
		t.Errorf("%d transactions and %d rows, want %d of each", len(got.Later), got.Rows(), mostLater)
	}
}
