package push

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// fixture pushes from a fake database, whose table t starts with thirty rows.
type fixture struct {
	*testing.T
	db       *sourcetest.Fake
	bucket   *sourcetest.Bucket
	config   config.Config
	replicas map[string]*sourcetest.Replica
}

// modes holds the settings of a table in each mode.
var modes = map[string]string{"incremental": "cursor: place", "snapshot": "mode: snapshot", "cdc": "mode: cdc"}

func inEachMode(t *testing.T, test func(*fixture)) {
	for _, mode := range slices.Sorted(maps.Keys(modes)) {
		t.Run(mode, func(t *testing.T) { test(newFixture(t, modes[mode])) })
	}
}

func newFixture(t *testing.T, settings string) *fixture {
	f := &fixture{T: t, db: newShop("shop"), bucket: sourcetest.NewBucket(t), replicas: map[string]*sourcetest.Replica{}}
	f.configure(settings)
	return f
}

func newShop(name string) *sourcetest.Fake {
	db := sourcetest.NewFake(name)
	db.Create("t")
	sourcetest.Put(db, "t", sourcetest.Rows(1, 30)...)
	return db
}

func (f *fixture) configure(settings string) { f.configureAll("tables: {t: {" + settings + "}}") }

func (f *fixture) configureAll(yaml string) {
	f.config = sourcetest.Config(f, yaml)
	f.config.BatchRows = 20
}

func (f *fixture) update(id int64) {
	sourcetest.Put(f.db, "t", sourcetest.Row{ID: id, Place: 10 * id, Note: "updated"})
}

func (f *fixture) entries() []selection.Entry {
	f.Helper()
	entries, err := Entries(f.Context(), f.config.Tables, f.db.Engine(), f.bucket.Bucket)
	sourcetest.Must(f, err)
	return entries
}

func (f *fixture) pusher() *Pusher { return New(f.config, f.db.Engine(), f.bucket.Bucket) }

func (f *fixture) run(options Options) []Result {
	return f.pusher().Run(f.Context(), f.entries(), options)
}

// push runs, and returns the first table's result, which must have the given outcome.
func (f *fixture) push(options Options, want Outcome) Result {
	f.Helper()
	result := f.run(options)[0]
	if result.Outcome != want {
		f.Fatalf("the outcome is %q, want %q: %+v", result.Outcome, want, result)
	}
	return result
}

// wantRefused runs, and wants an error with some text, and no batch.
func (f *fixture) wantRefused(options Options, text string) {
	f.Helper()
	before := f.state("t").Last
	if result := f.push(options, Failed); !strings.Contains(result.Error, text) || f.state("t").Last != before {
		f.Fatalf("want %q and no batch, got %+v", text, result)
	}
}

func (f *fixture) replica(target string) *sourcetest.Replica {
	if f.replicas[target] == nil {
		f.replicas[target] = &sourcetest.Replica{}
	}
	return f.replicas[target]
}

// load applies a target's waiting batches, and returns them.
func (f *fixture) load(target string) []batch.Manifest {
	f.Helper()
	return f.replica(target).CatchUp(f, f.bucket, target)
}

// copy pushes and loads t, wants it equal to its source, and returns the batches.
func (f *fixture) copy(options Options) []batch.Manifest {
	f.Helper()
	f.push(options, Shipped)
	batches := f.load("t")
	f.wantCopied("t")
	return batches
}

func (f *fixture) wantCopied(table string) {
	f.Helper()
	if diff := cmp.Diff(f.db.Rows(table), f.replica(table).Rows()); diff != "" {
		f.Fatalf("%s (-source +replica):\n%s", table, diff)
	}
}

func (f *fixture) state(target string) state.State {
	f.Helper()
	s, err := state.Load(f.Context(), f.bucket.Bucket, target)
	sourcetest.Must(f, err)
	return s
}

func (f *fixture) objects(prefix string) []store.Object {
	f.Helper()
	objects, err := f.bucket.List(f.Context(), prefix, "")
	sourcetest.Must(f, err)
	return objects
}

// block has the function give up on t's next batch.
func (f *fixture) block(remedy batch.Remedy) {
	f.Helper()
	s := f.state("t")
	next := batch.Ref{Target: "t", Batch: s.Progress.Applied + 1}
	manifest, err := f.bucket.Stat(f.Context(), next.Manifest())
	sourcetest.Must(f, err)
	s.Progress.Version = batch.Version
	s.Progress.Failure = &batch.Failure{Batch: next.Batch, Generation: manifest.Generation, Tried: s.Last, Cause: "broken", Remedy: remedy, Final: true}
	data, err := json.Marshal(s.Progress)
	sourcetest.Must(f, err)
	sourcetest.Must(f, f.bucket.Put(f.Context(), batch.ProgressName("t"), data))
}

func shippedRows(batches []batch.Manifest) (rows int64) {
	for _, m := range batches {
		rows += m.ShippedRows
	}
	return rows
}
