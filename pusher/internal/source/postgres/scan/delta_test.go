package scan

import (
	"slices"
	"testing"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
)

// tenRows is a window as it was last stamped, and later is a snapshot since.
var (
	tenRows = batch.Window{
		Stamp:      batch.Stamp{Rows: 10, Versions: 500, Hash: 1, Keys: 2},
		Checkpoint: batch.Checkpoint{Xmin: 90, Xmax: 100},
	}
	later = batch.Checkpoint{Xmin: 190, Xmax: 200}
)

// These are what may have become of tenRows.
var (
	untouched = Stamped{Stamp: tenRows.Stamp, Unchanged: tenRows.Stamp}
	twoAdded  = Stamped{
		Stamp:     batch.Stamp{Rows: 12, Versions: 800, Hash: 3, Keys: 4},
		Unchanged: tenRows.Stamp,
		Recent:    2,
	}
	oneUpdated = Stamped{
		Stamp:     batch.Stamp{Rows: 10, Versions: 600, Hash: 5, Keys: tenRows.Keys},
		Unchanged: batch.Stamp{Rows: 9, Hash: 6},
		Recent:    1,
	}
	oneDeleted = Stamped{
		Stamp:     batch.Stamp{Rows: 9, Versions: 450, Hash: 6, Keys: 7},
		Unchanged: batch.Stamp{Rows: 9, Hash: 6},
	}
	// A transaction that was open at the stamp has deleted one row and inserted another.
	oneSwappedLate = Stamped{
		Stamp:     batch.Stamp{Rows: 10, Versions: 545, Hash: 8, Keys: 9},
		Unchanged: batch.Stamp{Rows: 10, Hash: 8},
		Recent:    1,
	}
	allReplaced = Stamped{Stamp: batch.Stamp{Rows: 10, Versions: 1500, Hash: 10, Keys: 11}, Recent: 10}
)

func TestWhatStampsProve(t *testing.T) {
	keyed := judge{now: later, keyed: true, steady: true}
	keyless := judge{now: later, steady: true}
	unsteady := judge{now: later, keyed: true}
	attached := keyed
	attached.now.Partitions = "one more"

	for name, c := range map[string]struct {
		judge    judge
		now      Stamped
		change   source.Change
		keysLeft bool
	}{
		"untouched":                {keyed, untouched, source.Same, false},
		"added":                    {keyed, twoAdded, source.Added, false},
		"updated":                  {keyed, oneUpdated, source.Updated, false},
		"deleted":                  {keyed, oneDeleted, source.KeysGone, true},
		"swapped by a late commit": {keyed, oneSwappedLate, source.KeysGone, true},
		"all replaced":             {keyed, allReplaced, source.Unknown, true},
		"emptied":                  {keyed, Stamped{}, source.Unknown, true},

		"no key, added":   {keyless, twoAdded, source.Added, false},
		"no key, updated": {keyless, oneUpdated, source.Unknown, true},
		"no key, deleted": {keyless, oneDeleted, source.Unknown, true},

		"unsteady, updated": {unsteady, oneUpdated, source.Updated, false},
		"unsteady, deleted": {unsteady, oneDeleted, source.Unknown, true},

		"new partition, untouched": {attached, untouched, source.Same, false},
		"new partition, added":     {attached, twoAdded, source.Added, false},
		"new partition, updated":   {attached, oneUpdated, source.Unknown, false},
	} {
		got := c.judge.delta(tenRows, c.now)
		if got.Change != c.change || got.KeysLeft != c.keysLeft {
			t.Errorf("%s: got change %d and keys left %t, want %d and %t", name, got.Change, got.KeysLeft, c.change, c.keysLeft)
		}
	}
}

func TestAnEmptyWindowCanOnlyGainRows(t *testing.T) {
	got := judge{now: later}.delta(batch.Window{}, allReplaced)
	if got.Change != source.Added || got.Added != 10 || got.KeysLeft {
		t.Errorf("got %+v, want 10 rows added", got)
	}
}

func TestXminUsable(t *testing.T) {
	const xmax = 2 * batch.MaxXminAge
	j := judge{now: batch.Checkpoint{Xmax: xmax, Partitions: "a"}}
	for name, c := range map[string]struct {
		xmin       uint64
		partitions string
		pending    batch.Pending
		want       bool
	}{
		"recent":                       {xmax - 1, "a", "", true},
		"not known":                    {0, "a", "", false},
		"nearly too old":               {xmax - batch.MaxXminAge + 1, "a", "", true},
		"too old":                      {xmax - batch.MaxXminAge, "a", "", false},
		"other partitions":             {xmax - 1, "b", "", false},
		"other partitions, in repair":  {xmax - 1, "b", batch.PendingRepair, false},
		"other partitions, first load": {xmax - 1, "b", batch.PendingFirstLoad, true},
	} {
		old := batch.Window{Pending: c.pending, Checkpoint: batch.Checkpoint{Xmin: c.xmin, Partitions: c.partitions}}
		if j.xminUsable(old) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

func TestCTIDsServeOnlyIfTheyAreAllTheChangedRows(t *testing.T) {
	both := []string{"(0,1)", "(0,2)"}
	for name, c := range map[string]struct {
		ctids      []string
		partitions string
		want       []string
	}{
		"all":                {both, "", both},
		"only some":          {both[:1], "", nil},
		"xmin is not usable": {both, "one more", nil},
	} {
		j := judge{now: later, keyed: true, steady: true}
		j.now.Partitions = c.partitions
		now := twoAdded
		now.CTIDs = c.ctids
		got := j.delta(tenRows, now).RowIDs
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
