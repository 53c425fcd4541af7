package plan

import (
	"math"
	"testing"
	"time"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

func TestPartitionsFitTheTable(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	day := now.Unix() / 86400
	table := source.Description{Moment: source.Moment{Taken: now}, Shape: schema.Table{Columns: []schema.Column{
		{Name: "id", Type: schema.Int64},
		{Name: "day", Type: schema.Date},
		{Name: schema.HashColumn, Type: schema.Int64},
	}}}
	const ranges = schema.MaxPartitions - 100
	for name, c := range map[string]struct {
		column, unit string
		sample       source.Sample
		want         schema.Partition
	}{
		"a large young table": {"day", "", source.Sample{Rows: 1e6, Quantiles: []int64{day - 100, day}}, schema.Partition{Unit: "DAY"}},
		"a small one":         {"day", "", source.Sample{Rows: 1e3, Quantiles: []int64{day - 100, day}}, schema.Partition{Unit: "MONTH"}},
		"an old one":          {"day", "", source.Sample{Rows: 1e6, Quantiles: []int64{day - 3000, day}}, schema.Partition{Unit: "MONTH"}},
		"the config's unit":   {"day", "year", source.Sample{}, schema.Partition{Unit: "YEAR"}},
		"no integer yet":      {"id", "", source.Sample{}, schema.Partition{Start: -1e5, End: (ranges - 1) * 1e5, Interval: 1e5}},
		"a hash":              {schema.HashColumn, "", source.Sample{}, schema.Partition{End: 65536, Interval: 256}},
	} {
		table.PartitionColumn = c.column
		c.want.Column = c.column
		if got := Partition(table, c.unit, c.sample); *got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, *got, c.want)
		}
	}
}

func TestIntegerRangesDoNotOverflow(t *testing.T) {
	start, end, interval := integerRanges(&batch.KeyRange{Min: math.MinInt64, Max: math.MaxInt64})
	if start >= end || interval <= 0 || (end-start)/interval > schema.MaxPartitions {
		t.Errorf("from %d to %d by %d", start, end, interval)
	}
}
