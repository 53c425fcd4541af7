package state

import (
	"testing"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

func TestNoteHoldsOnlyForItsOwnUploads(t *testing.T) {
	stored := note(batch.Backlog{Batches: 2}, []upload{{5, 50}, {6, 60}})
	for name, c := range map[string]struct {
		uploads []upload
		want    int
	}{
		"unchanged":      {[]upload{{5, 50}, {6, 60}}, 2},
		"grown":          {[]upload{{5, 50}, {6, 60}, {7, 70}}, 2},
		"partly applied": {[]upload{{6, 60}, {7, 70}}, 0},
		"applied":        {nil, 0},
		"uploaded again": {[]upload{{5, 51}, {6, 60}}, 0},
		"one deleted":    {[]upload{{5, 50}, {6, store.Absent}}, 0},
	} {
		if got := noted(stored, c.uploads).Batches; got != c.want {
			t.Errorf("%s: the note stands for %d batches, want %d", name, got, c.want)
		}
	}
}

func TestFailureIsAnsweredByAnUploadOrAnUntriedReplacement(t *testing.T) {
	failure := batch.Failure{Batch: 5, Generation: 50, Tried: 6}
	for name, c := range map[string]struct {
		generation, replacement int64
		want                    bool
	}{
		"nothing new":       {50, 0, false},
		"uploaded again":    {51, 0, true},
		"deleted":           {store.Absent, 0, false},
		"replacement tried": {50, 6, false},
		"new replacement":   {50, 7, true},
	} {
		uploads := []upload{{5, c.generation}, {6, 60}, {7, 70}}
		if got := answers(batch.Backlog{Replacement: c.replacement}, uploads, failure); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
