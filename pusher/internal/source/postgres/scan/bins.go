package scan

import (
	"fmt"
	"strconv"
	"strings"

	"waybill.invalid/shared/batch"
)

// bins tells apart the rows of several windows. See batch.Span.Bins.
type bins struct {
	windows batch.Windows
	bounds  []int64
}

func binsOf(windows batch.Windows) bins { return bins{windows, batch.Bounds(windows.Spans())} }

func (b bins) of(w batch.Window) int {
	first, _ := w.Bins(b.bounds)
	return first
}

// bin returns SQL for a row's bin.
func (t *Table) bin(b bins) string {
	if len(b.windows) == 1 {
		return strconv.Itoa(b.of(b.windows[0]))
	}
	axis := t.Shape.Axis()
	texts := make([]string, len(b.bounds))
	for i, position := range b.bounds {
		texts[i] = `"` + axis.Text(position) + `"`
	}
	return fmt.Sprintf("coalesce(width_bucket(%s::%s, '{%s}'::%[2]s[]), %[4]d)",
		t.axisValue(t.Shape.Cursor), sqlTypes[axis.Type], strings.Join(texts, ","), batch.NullBin)
}

// each returns SQL for a number that depends on the window of the row in the given bin.
func (b bins) each(bin string, value func(batch.Window) int32) string {
	values := make([]string, len(b.bounds)+2)
	for i := range values {
		values[i] = "0"
	}
	first := value(b.windows[0])
	uniform := true
	for _, w := range b.windows {
		values[b.of(w)-batch.NullBin] = strconv.Itoa(int(value(w)))
		uniform = uniform && value(w) == first
	}
	if uniform {
		return fmt.Sprintf("(%d)", first)
	}
	return fmt.Sprintf("('{%s}'::int4[])[%s + %d]", strings.Join(values, ","), bin, 1-batch.NullBin)
}
