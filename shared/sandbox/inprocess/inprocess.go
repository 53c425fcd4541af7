// Package inprocess serves the sandbox's Cloud Storage and BigQuery inside a test's own process.
//
// It needs no built program and no PostgreSQL. It delivers no events: the test calls the code that would get them.
package inprocess

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	storageapi "google.golang.org/api/storage/v1"

	"waybill.invalid/shared/sandbox/bigquery"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/gcs"
	"waybill.invalid/shared/sandbox/project"
	"waybill.invalid/shared/sandbox/reply"
)

// Cloud is an empty project on loopback, which lasts until its test ends.
type Cloud struct {
	project.Env
	Faults *faults.Injector

	mu     sync.Mutex
	writes int
	broken Break
}

// Break refuses one request that is not a GET, to either service, with an error that clients do not retry.
type Break struct {
	// Write numbers the request, from 1.
	Write int
	// AfterEffect carries the request out first.
	AfterEffect bool
	// BeforeReply, if set, can end the caller as a crash would.
	BeforeReply func()
}

// Start serves a new project.
func Start(t testing.TB) *Cloud {
	t.Helper()
	c := &Cloud{
		Env:    project.Env{Bucket: "waybill-sandbox", ID: "sandbox", Dataset: "waybill", StagingDataset: "waybill_staging", Location: "US"},
		Faults: faults.New(),
	}
	storage, err := gcs.New(c.Bucket, func(*storageapi.Object) {})
	if err != nil {
		t.Fatal(err)
	}
	warehouse, err := bigquery.New(bigquery.Config{
		Dir:      t.TempDir(),
		Project:  c.ID,
		Location: c.Location,
		Datasets: []string{c.Dataset, c.StagingDataset},
		Open:     storage.Open,
		JobFault: c.jobFault,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := warehouse.Close(); err != nil {
			t.Error(err)
		}
	})
	c.StorageURL = c.serve(t, faults.Storage, storage)
	c.BigQueryURL = c.serve(t, faults.BigQuery, warehouse)
	return c
}

func (c *Cloud) jobFault(id string) bigquery.JobFault {
	rule := c.Faults.Job(id)
	return bigquery.JobFault{Delay: rule.Delay, Linger: rule.Linger, Reason: rule.Reason, Message: rule.Message, AfterEffect: rule.AfterEffect}
}

func (c *Cloud) serve(t testing.TB, service faults.Service, handler http.Handler) string {
	handler = c.Faults.Wrap(service, handler)
	server := httptest.NewServer(reply.Handler(func(w http.ResponseWriter, r *http.Request) error {
		broken, due := c.count(r)
		if !due {
			handler.ServeHTTP(w, r)
			return nil
		}
		if broken.AfterEffect {
			handler.ServeHTTP(httptest.NewRecorder(), r)
		}
		if broken.BeforeReply != nil {
			broken.BeforeReply()
		}
		return &reply.Error{Status: http.StatusForbidden, Reason: "accessDenied", Message: "Write broken by the sandbox."}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// count reports whether r is the write to break.
func (c *Cloud) count(r *http.Request) (Break, bool) {
	if r.Method == http.MethodGet {
		return Break{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes++
	return c.broken, c.writes == c.broken.Write
}

// BreakWrite counts writes afresh, and returns how many there were since the last call. The zero Break breaks none.
func (c *Cloud) BreakWrite(b Break) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	writes := c.writes
	c.writes = 0
	c.broken = b
	return writes
}
