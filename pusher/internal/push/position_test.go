package push

import (
	"slices"
	"testing"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/shared/batch"
)

func TestTargetsOf(t *testing.T) {
	tables := []config.Table{
		{Name: "public.orders", Mode: config.CDC, Target: "sales"},
		{Name: "public.other", Mode: config.CDC},
		{Name: "public.*"},
	}
	for name, c := range map[string]struct {
		entry config.Table
		want  []string
	}{
		"its own":          {config.Table{Target: "sales"}, []string{"sales"}},
		"with a changelog": {config.Table{Target: "sales", Changelog: true}, []string{"sales", "sales__changelog"}},
		"lost in a clash":  {config.Table{Schema: "public", Relation: "orders"}, []string{"sales"}},
	} {
		if got := slotTargets(selection.Entry{Table: c.entry}, tables); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOweRepairCountsOnlyWhatItAdds(t *testing.T) {
	window := func(from, rows int64, owed batch.Pending) batch.Window {
		return batch.Window{Span: batch.Span{From: from, To: from + 10}, Stamp: batch.Stamp{Rows: rows}, Pending: owed}
	}
	windows := batch.Windows{window(0, 1, ""), window(10, 2, ""), window(20, 4, batch.PendingFirstLoad)}
	if rows := oweRepair(windows, []batch.Span{{From: 19, To: 21}}); rows != 2 {
		t.Errorf("%d rows, want 2", rows)
	}
	for i, want := range []batch.Pending{"", batch.PendingRepair, batch.PendingRepair} {
		if windows[i].Pending != want {
			t.Errorf("window %d owes %q, want %q", i, windows[i].Pending, want)
		}
	}
}
