package cdc

import (
	"sort"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// touched gathers where changed rows lie, so that BigQuery reads only those partitions.
type touched struct {
	shape  schema.Table
	axis   schema.Axis
	cursor int
	bounds []int64
	// extents holds, for each window, the span from its lowest touched position to its highest.
	extents          []batch.Span
	null, everywhere bool
}

func newTouched(shape schema.Table, windows batch.Windows) touched {
	bounds := batch.Bounds(windows.Spans())
	return touched{
		shape:   shape,
		axis:    shape.Axis(),
		cursor:  shape.Index(shape.Cursor),
		bounds:  bounds,
		extents: make([]batch.Span, len(bounds)+1),
	}
}

func (t *touched) add(fields [][]byte) {
	if t.everywhere || t.cursor < 0 {
		t.everywhere = true
		return
	}
	if fields[t.cursor] == nil {
		t.null = true
		return
	}
	position, ok := t.axis.Parse(string(fields[t.cursor]))
	if !ok || !t.axis.Holds(position) || !t.axis.Holds(position+1) {
		t.everywhere = true
		return
	}
	extent := &t.extents[sort.Search(len(t.bounds), func(i int) bool { return t.bounds[i] > position })]
	if extent.From == extent.To {
		extent.From = position
		extent.To = position + 1
	}
	extent.From = min(extent.From, position)
	extent.To = max(extent.To, position+1)
}

func (t *touched) spans() []batch.Span {
	if t.everywhere {
		return batch.Everything(t.shape)
	}
	spans := []batch.Span{}
	if t.null {
		spans = append(spans, batch.Span{Null: true})
	}
	for _, extent := range t.extents {
		if extent.From != extent.To {
			spans = append(spans, extent)
		}
	}
	return spans
}
