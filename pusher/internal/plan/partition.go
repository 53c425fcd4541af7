package plan

import (
	"strings"
	"time"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// Partition sizes a new final table's partitions from a sample of its partition column. Unit is the config's, if any.
func Partition(table source.Description, unit string, sample source.Sample) *schema.Partition {
	p := &schema.Partition{Column: table.PartitionColumn, Unit: strings.ToUpper(unit)}
	axis, _ := schema.AxisOf(table.Shape.TypeOf(p.Column))
	switch {
	case p.Column == "":
		return nil
	case p.Column == schema.HashColumn:
		p.End = schema.HashRange
		p.Interval = schema.HashRange / 256
	case axis.Type == schema.Int64:
		p.Start, p.End, p.Interval = integerRanges(sample.Extent())
	case p.Unit == "":
		p.Unit = timeUnit(axis, sample, table.Moment.Taken)
	}
	return p
}

// integerRanges has room for ten times the present extent. Rows past the end share one partition, which costs but is not wrong.
func integerRanges(extent *batch.KeyRange) (start, end, interval int64) {
	const (
		ranges   = schema.MaxPartitions - 100
		smallest = 100_000
		farthest = 1 << 61
	)
	if extent == nil {
		extent = &batch.KeyRange{}
	}
	low := min(max(extent.Min, -farthest), farthest)
	high := min(max(extent.Max, -farthest), farthest)
	interval = min(max(smallest, (high-low)/(ranges/10)), farthest/ranges)
	start = low - interval - low%interval
	return start, start + ranges*interval, interval
}

// timeUnit chooses days for a table that is large, and young enough to last. Months can never exceed BigQuery's limits.
func timeUnit(axis schema.Axis, sample source.Sample, now time.Time) string {
	const (
		worthDays = 100_000
		oldest    = 2000 * 24 * time.Hour
	)
	extent := sample.Extent()
	if sample.Rows < worthDays || extent == nil || !axis.Timed() {
		return "MONTH"
	}
	first := axis.Time(extent.Min)
	if now.Sub(first) >= oldest || axis.Time(extent.Max).Sub(first) >= oldest {
		return "MONTH"
	}
	return "DAY"
}
