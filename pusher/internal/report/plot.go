package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"waybill.invalid/pusher/internal/format"
	"waybill.invalid/shared/batch"
)

// maxBars bounds the steps that a plot's time is cut into.
const maxBars = 60

// steps are the spans of time that a bar may stand for. Beyond them it doubles.
var steps = []time.Duration{
	time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 24 * time.Hour,
}

// plot is a bar chart over time. Path draws it in a box that is 10 wide for each of Bars, and 100 high.
type plot struct {
	Title, Unit, Top, Path string
	Bars                   int
	From, To               time.Time
}

// Width is that of the box.
func (p plot) Width() int { return 10 * p.Bars }

// plots charts the batches that were taken from one time to another. Without any it returns nil.
func plots(batches []Batch, from, to time.Time) []plot {
	batches = slices.DeleteFunc(slices.Clone(batches), func(b Batch) bool { return b.TakenAt.IsZero() || b.TakenAt.Before(from) })
	if len(batches) == 0 {
		return nil
	}
	from = slices.MinFunc(batches, func(a, b Batch) int { return a.TakenAt.Compare(b.TakenAt) }).TakenAt
	step := stepFor(to.Sub(from))
	from = from.Truncate(step)
	bars := int(max(0, to.Sub(from))/step) + 1
	lag := make([]int64, bars)
	rows := make([]int64, bars)
	billed := make([]int64, bars)
	for _, b := range batches {
		i := min(bars-1, int(b.TakenAt.Sub(from)/step))
		lag[i] = max(lag[i], int64(b.delay(to)))
		rows[i] += b.ShippedRows
		billed[i] += b.BytesBilled
	}
	draw := func(title, unit string, values []int64, formatValue func(int64) string) plot {
		return plot{title, unit + " " + formatStep(step), formatValue(slices.Max(values)), path(values), bars, from, to}
	}
	return []plot{
		draw("Lag, snapshot to proof", "longest in each", lag, func(n int64) string { return format.Duration(time.Duration(n)) }),
		draw("Rows shipped", "in each", rows, humanize.Comma),
		draw("Bytes billed", "in each", billed, format.Size),
	}
}

// delay is how long the batch's rows took to be proven, or have waited so far.
func (b Batch) delay(now time.Time) time.Duration {
	if b.State == batch.Success || (b.ReplacedBy > 0 && !b.FinishedAt.IsZero()) {
		return b.FinishedAt.Sub(b.TakenAt)
	}
	return now.Sub(b.TakenAt)
}

func stepFor(span time.Duration) time.Duration {
	step := steps[0]
	for i := 1; span/step >= maxBars; i++ {
		if i < len(steps) {
			step = steps[i]
		} else {
			step *= 2
		}
	}
	return step
}

func formatStep(step time.Duration) string {
	switch {
	case step < time.Hour:
		return fmt.Sprintf("%.0f min", step.Minutes())
	case step <= 24*time.Hour:
		return fmt.Sprintf("%.0f h", step.Hours())
	default:
		return fmt.Sprintf("%.0f days", step.Hours()/24)
	}
}

func path(values []int64) string {
	var d strings.Builder
	top := float64(slices.Max(values))
	for i, value := range values {
		if value > 0 {
			fmt.Fprintf(&d, "M%d 100V%dh8V100z", 10*i+1, min(98, 100-int(100*float64(value)/top)))
		}
	}
	return d.String()
}
