package audit

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"waybill.invalid/pusher/internal/push"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

const (
	table  = "orders"
	target = "public_orders"
)

// rig is a real pusher and auditor, between a fake database and a fake function.
type rig struct {
	t        *testing.T
	db       *sourcetest.Fake
	bucket   *sourcetest.Bucket
	function *function
	entry    selection.Entry
	// batchRows, if set, limits the rows that an audit compares at once.
	batchRows int64
	// large keeps a push from counting a cdc table, which would find damage before the audit does.
	large bool
	// onSnapshot, if set, runs in each snapshot that an audit reads.
	onSnapshot func()
	// pushes holds the options of each push that an audit has asked for.
	pushes []push.Options
}

// newRig starts with a table of the rows from 1 to 20, which is not pushed yet.
func newRig(t *testing.T, settings string) *rig {
	r := &rig{t: t, db: sourcetest.NewFake("shop"), bucket: sourcetest.NewBucket(t)}
	r.function = newFunction(t, r.bucket)
	r.db.Create(table)
	r.insert(1, 20)
	r.configure(settings)
	return r
}

func newPushedRig(t *testing.T, settings string) *rig {
	r := newRig(t, settings)
	r.push(push.Options{})
	return r
}

func (r *rig) configure(settings string) {
	r.entry = sourcetest.Entry(r.t, r.db.Engine(), table, settings)
	r.entry.Target = target
}

func (r *rig) insert(first, last int64) { sourcetest.Put(r.db, table, sourcetest.Rows(first, last)...) }

func (r *rig) update(key int64) {
	sourcetest.Put(r.db, table, sourcetest.Row{ID: key, Place: 10 * key, Note: "updated"})
}

func (r *rig) newPusher() *push.Pusher {
	c := sourcetest.Config(r.t, "tables: ["+table+"]")
	if r.large {
		c.RecheckAllBelow = 0
	}
	return push.New(c, r.db.Engine(), r.bucket.Bucket)
}

func (r *rig) push(options push.Options) {
	r.t.Helper()
	sourcetest.Must(r.t, r.newPusher().Run(r.t.Context(), []selection.Entry{r.entry}, options)[0].Err)
}

func (r *rig) newAuditor(options Options) *Auditor {
	options.Timeout = cmp.Or(options.Timeout, time.Minute)
	pusher := r.newPusher()
	a := &Auditor{
		Config:    pusher.Config,
		Engine:    pusher.Engine,
		Bucket:    pusher.Bucket,
		Log:       slog.New(slog.DiscardHandler),
		Throttles: pusher.Throttles,
		Options:   options,
	}
	a.Config.BatchRows = cmp.Or(r.batchRows, a.Config.BatchRows)
	a.Push = func(ctx context.Context, options push.Options, e selection.Entry) push.Result {
		r.pushes = append(r.pushes, options)
		return pusher.Run(ctx, []selection.Entry{e}, options)[0]
	}
	a.CheckLeaks = func(ctx context.Context, e selection.Entry, s state.State, opened source.Table) error {
		if r.onSnapshot != nil {
			r.onSnapshot()
		}
		return pusher.CheckLeaks(ctx, e, s, opened)
	}
	return a
}

// audit also checks that nothing is left in the bucket, whatever the outcome.
func (r *rig) audit(options Options) Result {
	r.t.Helper()
	result := r.newAuditor(options).Run(r.t.Context(), []selection.Entry{r.entry})[0]
	r.wantNoRequests()
	r.wantNoAuditParts()
	return result
}

func (r *rig) wantNoRequests() {
	r.t.Helper()
	requests, err := r.bucket.List(r.t.Context(), batch.AuditsPrefix(target), "")
	sourcetest.Must(r.t, err)
	for _, request := range requests {
		r.t.Errorf("%s is left in the bucket", request.Name)
	}
}

func (r *rig) wantNoAuditParts() {
	r.t.Helper()
	parts, err := r.bucket.List(r.t.Context(), batch.PartsPrefix(target), "")
	sourcetest.Must(r.t, err)
	for _, part := range parts {
		if strings.Contains(part.Name, "-audit") {
			r.t.Errorf("%s is left in the bucket", part.Name)
		}
	}
}

// edit changes one of the bucket's documents, or makes it.
func edit[T any](r *rig, name string, change func(*T)) {
	r.t.Helper()
	document, generation, err := store.Get[T](r.t.Context(), r.bucket.Bucket, name)
	sourcetest.Must(r.t, err)
	change(&document)
	_, err = store.Save(r.t.Context(), r.bucket.Bucket, name, generation, document)
	sourcetest.Must(r.t, err)
}

// summary gives a result's outcome and those of its counts that are not zero, as in "differs, 19 rows, 1 missing, not OK".
func summary(r Result) string {
	words := []string{string(r.Outcome)}
	add := func(count int64, name string) {
		if count != 0 {
			words = append(words, fmt.Sprintf("%d %s", count, name))
		}
	}
	add(r.Rows, "rows")
	for i, finding := range r.Findings() {
		add(finding.Rows, batch.DamageKinds[i])
	}
	add(r.Unpushed, "unpushed")
	if !r.OK {
		words = append(words, "not OK")
	}
	return strings.Join(words, ", ")
}

// wantResult checks a result's summary, and that each text is in one of its notes.
func wantResult(t *testing.T, r Result, want string, notes ...string) {
	t.Helper()
	if got := summary(r); got != want {
		t.Errorf("result = %q, want %q (notes %q, error %v)", got, want, r.Notes, r.Err)
	}
	for _, text := range notes {
		if !slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, text) }) {
			t.Errorf("notes = %q, want one with %q", r.Notes, text)
		}
	}
}

func wantFailure(t *testing.T, r Result, text string) {
	t.Helper()
	if r.Outcome != Failed || r.OK || r.Err == nil || !strings.Contains(r.Error, text) {
		t.Errorf("result = %q with error %q, want a failure with %q", summary(r), r.Error, text)
	}
}

func (r *rig) wantRequests(want int) {
	r.t.Helper()
	if got := len(r.function.requests); got != want {
		r.t.Errorf("the function got %d requests, want %d", got, want)
	}
}
