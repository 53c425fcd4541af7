package batch_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/shared/batch"
)

func TestBacklogSumsItsBatchesInOrder(t *testing.T) {
	low, high := batch.Span{From: 0, To: 10}, batch.Span{From: 10, To: 20}
	adding := &batch.Manifest{Windows: batch.Windows{{Span: low, Content: batch.AddedRows}, {Span: high}}}
	losing := &batch.Manifest{Windows: batch.Windows{{Span: low}, {Span: high, Content: batch.ListedKeys, MayHaveDeletes: true}}}
	replacing := &batch.Manifest{Batch: 7, Replaces: 6, AcceptTable: true}
	both := []batch.Span{{From: 0, To: 20}}
	for name, c := range map[string]struct {
		manifests []*batch.Manifest
		want      batch.Backlog
	}{
		"rows go before the first": {[]*batch.Manifest{losing, adding}, batch.Backlog{Batches: 2, Shipped: both, MayHaveDeletes: []batch.Span{high}}},
		"rows go after the first": {
			[]*batch.Manifest{adding, losing}, batch.Backlog{Batches: 2, Shipped: both, MayHaveDeletes: []batch.Span{high}, DeletesBetween: true},
		},
		"unreadable, then replaced": {[]*batch.Manifest{nil, replacing}, batch.Backlog{Batches: 2, Replacement: 7, AcceptTable: true}},
		"replaced, then unreadable": {[]*batch.Manifest{replacing, nil}, batch.Backlog{Batches: 2, Replacement: 7, AcceptTable: true, Unreadable: true}},
	} {
		var got batch.Backlog
		for _, m := range c.manifests {
			got = got.Then(batch.BacklogOf(m))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
