package sourcetest

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
)

// Suite tests what the pusher needs of every engine. Open returns a new, empty database.
func Suite(t *testing.T, open func(*testing.T) Database) {
	tests := map[string]func(*fixture){
		"describes a table":                    describesATable,
		"leaves an excluded column out":        leavesAnExcludedColumnOut,
		"keeps a snapshot still":               keepsASnapshotStill,
		"finds a late commit":                  findsALateCommit,
		"stamps a window as it is read":        stampsAWindowAsItIsRead,
		"samples":                              samples,
		"finds the windows that hold keys":     findsTheWindowsThatHoldKeys,
		"sketches the keys that remain":        sketchesTheKeysThatRemain,
		"refuses a key that repeats":           refusesAKeyThatRepeats,
		"sums up a whole table":                sumsUpAWholeTable,
		"notices a truncation":                 noticesATruncation,
		"follows its own history":              followsItsOwnHistory,
		"dates the rows of an audit":           datesTheRowsOfAnAudit,
		"streams each change once":             streamsEachChangeOnce,
		"keeps the changes that a table needs": keepsTheChangesThatATableNeeds,
	}
	for _, c := range changeCases {
		tests["tells "+c.name] = c.test
	}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, db: open(t), bucket: NewBucket(t)}
			f.db.Create("t")
			Put(f.db, "t", Rows(1, 10)...)
			tests[name](f)
		})
	}
}

// fixture starts with ten rows in the table t.
type fixture struct {
	*testing.T
	db     Database
	bucket *Bucket
}

var allValues = batch.Span{From: batch.Lowest, To: batch.Highest}

// with opens t under some settings, in a new snapshot.
func (f *fixture) with(settings string, previous *batch.Manifest, use func(context.Context, source.Table)) {
	f.Helper()
	e := Entry(f, f.db.Engine(), "t", settings)
	Must(f, f.db.Engine().WithSnapshot(f.Context(), e, func(ctx context.Context, s source.Snapshot) error {
		table, err := s.Open(ctx, e, previous)
		if err == nil {
			use(ctx, table)
		}
		return err
	}))
}

func (f *fixture) diff(ctx context.Context, table source.Differ, w batch.Window) source.Delta {
	f.Helper()
	deltas, err := table.Diff(ctx, batch.Windows{w})
	Must(f, err)
	return deltas[w.Span]
}

// firstBatch returns the manifest of a batch that has shipped all of t as one window.
func (f *fixture) firstBatch(settings string) (m batch.Manifest) {
	f.Helper()
	f.with(settings, nil, func(ctx context.Context, table source.Table) {
		d := table.Describe()
		w := batch.Window{Span: allValues, Content: batch.AllRows}
		delta := f.diff(ctx, table, w)
		_, totals := f.read(ctx, table, source.Shipment{Window: w, Content: batch.AllRows, Rows: delta.Rows})
		w.Stamp = delta.Stamp
		w.Checkpoint = d.Checkpoint
		m = batch.Manifest{Table: d.Shape, Origin: d.Origin, Windows: batch.Windows{w}, Witness: totals.Witness}
	})
	return m
}

func (f *fixture) read(ctx context.Context, table source.Table, s source.Shipment) ([]Record, source.Totals) {
	f.Helper()
	parts := f.bucket.NewParts()
	totals, err := table.Read(ctx, source.Export{Shipments: []source.Shipment{s}}, parts)
	Must(f, err)
	return f.bucket.Records(f, table.Describe().Shape, parts.Stored()), totals
}

// rowsOf returns the rows of the records, in order, and leaves out listed keys.
func rowsOf(records []Record) []Row {
	replica := Replica{Stored: slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Op == record.Keep })}
	return replica.Rows()
}

func want[T any](f *fixture, what string, got, wanted T) {
	f.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
