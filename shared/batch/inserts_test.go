package batch

import "testing"

func TestOnlyNewRowsThatMatchNoMarkAreMerelyInserted(t *testing.T) {
	added := Windows{{Content: AddedRows}, {}}
	for name, c := range map[string]struct {
		manifest Manifest
		hasMarks bool
		want     bool
	}{
		"added rows":              {Manifest{Deletes: Mark, Windows: added}, false, true},
		"beside marked rows":      {Manifest{Deletes: Mark, Windows: added}, true, false},
		"marks that stay unused":  {Manifest{Deletes: Apply, Windows: added}, true, true},
		"an accepted table":       {Manifest{Deletes: Mark, Windows: added, AcceptTable: true}, false, false},
		"changed rows":            {Manifest{Windows: Windows{{Content: AddedRows}, {Content: ChangedRows}}}, false, false},
		"keys that may have left": {Manifest{Windows: added, ExtraScanSpans: []Span{{Null: true}}}, false, false},
		"a repair":                {Manifest{Windows: added, Repair: true}, false, false},
		"refills":                 {Manifest{Windows: added, Refills: true}, false, false},
		"captured inserts":        {Manifest{Windows: Windows{{Content: ChangedRows}}, Changes: &Changes{OnlyAdds: true}}, false, true},
		"captured updates":        {Manifest{Windows: added, Changes: &Changes{}}, false, false},
		"a captured truncation":   {Manifest{Changes: &Changes{OnlyAdds: true, Truncations: []int64{1}}}, false, false},
	} {
		if got := c.manifest.OnlyInserts(c.hasMarks); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
