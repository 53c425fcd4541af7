package loader

import (
	"slices"
	"testing"

	"waybill.invalid/shared/batch"
)

func TestProgressNamesTheNewestWaitingReplacements(t *testing.T) {
	most := []int64{12, 13, 14, 15, 16, 17, 18, 19}
	for name, c := range map[string]struct {
		before  []int64
		number  int64
		want    []int64
		changed bool
	}{
		"new":             {nil, 12, []int64{12}, true},
		"known":           {[]int64{12}, 12, []int64{12}, false},
		"applied":         {nil, 10, nil, false},
		"out of order":    {[]int64{9, 14}, 12, []int64{12, 14}, true},
		"one too many":    {most, 20, append(slices.Clone(most[1:]), 20), true},
		"older than most": {most, 11, most, false},
	} {
		p := batch.Progress{Applied: 10, Replacements: c.before}
		changed := noteReplacement(&p, c.number)
		if changed != c.changed || !slices.Equal(p.Replacements, c.want) {
			t.Errorf("%s: got %v and %t, want %v and %t", name, p.Replacements, changed, c.want, c.changed)
		}
	}
}
