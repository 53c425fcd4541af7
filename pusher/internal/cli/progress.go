package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// progressBar is one bar for all tables, with the rate and the time left. Lines written to it appear above it.
type progressBar struct {
	*mpb.Progress

	mu      sync.Mutex
	bar     *mpb.Bar
	done    int64
	pending map[string]int64
}

// newProgressBar draws on a terminal, from the first row that is expected.
func newProgressBar(terminal io.Writer) *progressBar {
	return &progressBar{Progress: mpb.New(mpb.WithOutput(terminal), mpb.WithWidth(40)), pending: map[string]int64{}}
}

// Expect sets how many rows a table has yet to ship.
func (b *progressBar) Expect(target string, rows int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending[target] = rows
	b.draw()
}

// Add counts rows as shipped.
func (b *progressBar) Add(target string, rows int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.done += rows
	b.pending[target] = max(0, b.pending[target]-rows)
	b.draw()
}

func (b *progressBar) draw() {
	total := b.done
	for _, rows := range b.pending {
		total += rows
	}
	if b.bar == nil {
		started := time.Now()
		counts := decor.CountersNoUnit("%d of %d rows")
		speed := decor.Any(func(s decor.Statistics) string { return pace(s.Current, s.Total, time.Since(started)) })
		b.bar = b.AddBar(0, mpb.BarRemoveOnComplete(), mpb.PrependDecorators(counts), mpb.AppendDecorators(speed))
	}
	b.bar.SetTotal(total, false)
	b.bar.SetCurrent(b.done)
}

func pace(done, total int64, spent time.Duration) string {
	if done == 0 {
		return ""
	}
	rate := float64(done) / spent.Seconds()
	left := time.Duration(float64(total-done) / rate * float64(time.Second))
	return fmt.Sprintf("%.0f rows/s, %s left", rate, left.Round(time.Second))
}

// Close takes the bar away.
func (b *progressBar) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bar == nil {
		// Lines that wait to be printed go out only with a bar's last frame.
		b.draw()
	}
	b.bar.SetTotal(-1, true)
	b.Wait()
}
