package audit

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"

	"waybill.invalid/pusher/internal/source/sourcetest"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// function stands in for the cloud function and BigQuery, for one table with a key.
//
// It works on the goroutine that serves an upload, before the upload is acknowledged, so no test has to wait for it.
type function struct {
	t      *testing.T
	bucket *sourcetest.Bucket
	final  sourcetest.Replica
	// stopped keeps batches from being applied, and requests from being answered.
	stopped bool
	dropped bool
	// beforeAnswer, if set, sees each request and may change its answer. Requests are numbered from 1.
	beforeAnswer func(number int, answer *batch.Answer)

	// answering lets a test that does not wait for its answer outlast it.
	answering sync.WaitGroup
	requests  []batch.Audit
	held      map[string][]sourcetest.Record
	// writtenBy holds, by key, the last batch that wrote the row.
	writtenBy map[int64]int64
}

// bytesPerAnswer is what each comparison bills.
const bytesPerAnswer = 100

func newFunction(t *testing.T, bucket *sourcetest.Bucket) *function {
	f := &function{t: t, bucket: bucket, held: map[string][]sourcetest.Record{}, writtenBy: map[int64]int64{}}
	bucket.Intercept(func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		service.ServeHTTP(w, r)
		if r.Method != http.MethodPost {
			return
		}
		name := r.URL.Query().Get("name")
		if _, ok := batch.ParseRef(name); ok && !f.stopped {
			f.applyBatches()
		}
		if ref, ok := batch.ParseAuditRef(name); ok && !f.stopped {
			f.answer(ref)
		}
	})
	return f
}

func (f *function) applyBatches() {
	for _, m := range f.final.CatchUp(f.t, f.bucket, target) {
		f.dropped = false
		for _, r := range f.bucket.Records(f.t, m.Table, m.Parts) {
			f.writtenBy[r.ID] = m.Batch
		}
	}
}

func (f *function) answer(ref batch.AuditRef) {
	f.answering.Add(1)
	defer f.answering.Done()
	ctx := f.t.Context()
	request, _, err := f.bucket.Audit(ctx, ref)
	sourcetest.Must(f.t, err)
	f.requests = append(f.requests, request)
	answer := f.compare(request)
	answer.Version = batch.Version
	if f.beforeAnswer != nil {
		f.beforeAnswer(len(f.requests), &answer)
	}
	_, err = store.Save(ctx, f.bucket.Bucket, ref.Answer(), store.Absent, answer)
	sourcetest.Must(f.t, err)
}

func (f *function) compare(request batch.Audit) batch.Answer {
	if f.dropped {
		return batch.Answer{Broken: "the final table was dropped", Totals: f.totals()}
	}
	stored := slices.Clone(f.final.Stored)
	switch {
	case request.Hold:
		f.held[request.ID] = stored
		return batch.Answer{}
	case request.Held != "":
		stored = f.held[request.Held]
	case request.IgnoreLater:
		stored = slices.DeleteFunc(stored, func(r sourcetest.Record) bool { return f.writtenBy[r.ID] > request.Batch })
	}
	sent := f.bucket.Records(f.t, request.Table, request.Parts)
	answer := batch.Answer{BytesBilled: bytesPerAnswer}
	for _, w := range request.Windows {
		answer.Windows = append(answer.Windows, compareWindow(request, w, sent, stored))
	}
	if request.Totals {
		answer.Totals = f.totals()
	}
	return answer
}

func (f *function) totals() *batch.Totals {
	progress, _, err := store.Get[batch.Progress](f.t.Context(), f.bucket.Bucket, batch.ProgressName(target))
	sourcetest.Must(f.t, err)
	return &batch.Totals{
		Unmarked:         int64(len(f.final.Stored)),
		Marked:           int64(len(f.final.Marked)),
		RecordedUnmarked: progress.Rows - progress.Marked,
		RecordedMarked:   progress.Marked,
	}
}

// sides holds one key's row in the source, if it has one, and its copies in the final table.
type sides struct {
	sent   *sourcetest.Record
	stored []sourcetest.Record
}

// compareWindow follows the rules of the function's query, bqsql.Audit.
func compareWindow(request batch.Audit, w batch.AuditWindow, sent, stored []sourcetest.Record) batch.Comparison {
	var c batch.Comparison
	byKey := map[int64]sides{}
	for _, r := range sent {
		if r.In(request.Table, w.Span) {
			c.Source++
			byKey[r.ID] = sides{sent: &r}
		}
	}
	for _, r := range stored {
		if r.In(request.Table, w.Span) {
			c.Stored++
			c.Versions += r.Version
			s := byKey[r.ID]
			s.stored = append(s.stored, r)
			byKey[r.ID] = s
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		s := byKey[key]
		for range len(s.stored) - 1 {
			addKey(&c.Doubled, key)
		}
		switch {
		case s.sent != nil:
			compareRow(&c, request, w, s)
		case w.Kept:
			addKey(&c.Extra, key)
		default:
			c.Gone++
		}
	}
	return c
}

func compareRow(c *batch.Comparison, request batch.Audit, w batch.AuditWindow, s sides) {
	row := *s.sent
	sameVersion := func(r sourcetest.Record) bool { return !request.Unversioned && r.Version == row.Version }
	equal := func(r sourcetest.Record) bool { return r.Row == row.Row && (request.Unversioned || sameVersion(r)) }
	unchanged := int64(uint32(row.Version)-w.Since) >= w.Recent
	var early int64
	if request.Before != nil && row.In(request.Table, batch.Span{From: batch.Lowest, To: *request.Before}) {
		early = 1
	}
	switch {
	case slices.ContainsFunc(s.stored, equal):
	case len(s.stored) == 0 && (unchanged || w.Closed):
		addKey(&c.Missing, row.ID)
	case len(s.stored) > 0 && (unchanged || slices.ContainsFunc(s.stored, sameVersion)):
		addKey(&c.Different, row.ID)
		c.EarlyDifferent += early
	default:
		c.Unpushed++
		c.Early += early
	}
}

func addKey(finding *batch.Finding, key int64) {
	finding.Rows++
	if len(finding.Keys) < batch.SampleKeys {
		finding.Keys = append(finding.Keys, fmt.Sprintf("id=%d", key))
	}
}

// The ways in which someone can damage the final table.

func (f *function) row(key int64) *sourcetest.Record {
	return &f.final.Stored[slices.IndexFunc(f.final.Stored, func(r sourcetest.Record) bool { return r.ID == key })]
}

func (f *function) deleteRow(key int64) {
	f.final.Stored = slices.DeleteFunc(f.final.Stored, func(r sourcetest.Record) bool { return r.ID == key })
}

func (f *function) insertRow(key int64) {
	f.final.Stored = append(f.final.Stored, sourcetest.Record{Row: sourcetest.Row{ID: key, Note: "forged"}})
}

func (f *function) doubleRow(key int64) { f.final.Stored = append(f.final.Stored, *f.row(key)) }

func (f *function) changeRow(key int64) { f.row(key).Note = "forged" }

func (f *function) dropTable() {
	f.final = sourcetest.Replica{}
	f.dropped = true
}
