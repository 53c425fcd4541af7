package status

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	api "google.golang.org/api/storage/v1"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/gcs"
	"waybill.invalid/shared/store"
)

const (
	fleetSize = 300
	// aYear is the batches of a table that changes between any two pushes.
	aYear = 365 * 24 * 4
)

// fleet is a bucket of busy tables, behind a server that counts and delays.
type fleet struct {
	bucket                       *store.Bucket
	configured                   []config.Table
	requests, lists, connections atomic.Int64
	latency                      atomic.Int64
}

func newFleet(tb testing.TB) *fleet {
	tb.Helper()
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	storage, err := gcs.New("fleet", func(*api.Object) {})
	must(err)
	f := &fleet{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requests.Add(1)
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/o") {
			f.lists.Add(1)
		}
		time.Sleep(time.Duration(f.latency.Load()))
		storage.ServeHTTP(w, r)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			f.connections.Add(1)
		}
	}
	server.Start()
	tb.Cleanup(server.Close)
	tb.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	f.bucket, err = store.Open(tb.Context(), "fleet")
	must(err)
	tb.Cleanup(func() { must(f.bucket.Close()) })

	for i := range fleetSize {
		name := fmt.Sprintf("t%03d", i)
		f.configured = append(f.configured, config.Table{Name: "public." + name, Schema: "public", Relation: name})
	}
	must(Each(tb.Context(), fleetSize, func(i int) {
		c, now := f.configured[i], time.Now()
		put(tb, f.bucket, batch.HeartbeatName(c.Relation), batch.Heartbeat{
			Version: 1, Name: c.Name, Schema: c.Schema, Relation: c.Relation, At: now, Batch: aYear, Through: now, Checked: make([]int64, 365),
		})
		put(tb, f.bucket, batch.ProgressName(c.Relation), batch.Progress{
			Version: 1, Applied: aYear, Rows: 7, Receipts: []batch.Receipt{{Version: 1, Batch: aYear, State: batch.Success}},
		})
	}))
	f.requests.Store(0)
	return f
}

func put[T any](tb testing.TB, bucket *store.Bucket, name string, document T) {
	data, err := json.Marshal(document)
	if err == nil {
		err = bucket.Put(tb.Context(), name, data)
	}
	if err != nil {
		tb.Error(err)
	}
}

func TestAYearOfBatchesCostsThreeRequestsATable(t *testing.T) {
	f := newFleet(t)
	tables, err := Read(t.Context(), f.bucket, Query{Configured: f.configured})
	if err != nil || len(tables) != fleetSize {
		t.Fatalf("%d tables, error %v", len(tables), err)
	}
	for _, table := range tables {
		if table.Condition != batch.Idle || table.Last != aYear || table.LastState != batch.Success || table.Rows() != 7 {
			t.Fatalf("%+v", table.Summarize(nil))
		}
	}
	if requests, lists := f.requests.Swap(0), f.lists.Load(); requests != 1+3*fleetSize || lists != 1 {
		t.Fatalf("%d requests with %d lists, want %d with only the list of tables", requests, lists, 1+3*fleetSize)
	}

	histories, err := Histories(t.Context(), f.bucket, tables[:1], 10)
	if err != nil || len(histories[0]) != 10 || histories[0][9].Batch != aYear-9 || histories[0][9].State != Unknown {
		t.Fatalf("history %+v, error %v", histories, err)
	}
	if requests, lists := f.requests.Swap(0), f.lists.Load(); requests != 9 || lists != 1 {
		t.Fatalf("ten batches took %d requests and %d lists, want one request for each receipt that the progress lacks", requests, lists-1)
	}
	if _, err := Histories(t.Context(), f.bucket, tables, aYear); err == nil || f.requests.Load() != 0 {
		t.Fatalf("ten million batches: error %v after %d requests, want a refusal at once", err, f.requests.Load())
	}
}

// BenchmarkRead reports round-trips/op: the time of a read as a multiple of one request's latency.
func BenchmarkRead(b *testing.B) {
	f := newFleet(b)
	for _, latency := range []time.Duration{0, 50 * time.Millisecond, 100 * time.Millisecond} {
		b.Run("latency="+latency.String(), func(b *testing.B) {
			f.latency.Store(int64(latency))
			f.connections.Store(0)
			for b.Loop() {
				// A command starts with no connection open.
				bucket, err := store.Open(b.Context(), "fleet")
				if err != nil {
					b.Fatal(err)
				}
				if _, err := Read(b.Context(), bucket, Query{Configured: f.configured}); err != nil {
					b.Fatal(err)
				}
				if err := bucket.Close(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(f.connections.Load())/float64(b.N), "connections/op")
			if latency > 0 {
				b.ReportMetric(float64(b.Elapsed())/float64(latency)/float64(b.N), "round-trips/op")
			}
		})
	}
}
