package push

import (
	"slices"
	"testing"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
)

func TestCapturedTargets(t *testing.T) {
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
		if got := capturedTargets(selection.Entry{Table: c.entry}, tables); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
