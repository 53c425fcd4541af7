package bill

import "testing"

func TestBytesBilled(t *testing.T) {
	const million = 1_000_000
	// A row is 100 bytes once stored, of which the check of windows reads 24.
	row := RowSize{Text: 150, Typed: 68, Key: 8}
	for name, c := range map[string]struct {
		work Work
		want int64
	}{
		"a small insert": {Work{Row: row, Rows: 1, Batches: 1, Reached: 1, OnlyInserts: true}, 10 * minimumBytes},
		"a small update": {Work{Row: row, Rows: 1, Batches: 1, Reached: 1}, 15 * minimumBytes},
		"an update of one row in a million": {
			Work{Row: row, Rows: 1, Batches: 1, Reached: million},
			11*minimumBytes + (3*100+24)*million,
		},
		"a first load by partition": {
			Work{Row: row, Rows: 3 * million, Batches: 3, Reached: 3 * million, FirstLoad: true, Pruned: true, OnlyInserts: true},
			3 * (4*minimumBytes + (2*150+3*100+24)*million),
		},
		"a first load that reads the growing table": {
			Work{Row: row, Rows: 3 * million, Batches: 3, Reached: 3 * million, FirstLoad: true, OnlyInserts: true},
			3*(4*minimumBytes+(2*150+2*100)*million) + (1+2+3)*(100+24)*million,
		},
	} {
		if got := c.work.Bytes(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestDollars(t *testing.T) {
	if got := Dollars(2 << 40); got != 12.5 {
		t.Errorf("two TiB cost %v, want 12.5", got)
	}
}
