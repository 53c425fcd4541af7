// Package functiontest stands in for the pusher and for a person, in tests of the functions.
package functiontest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"

	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/store"
)

// Deployment holds the functions' clients for a sandbox.
type Deployment struct {
	Bucket    *store.Bucket
	Warehouse *warehouse.Warehouse
	Log       *slog.Logger

	t   testing.TB
	log *logBuffer
}

// The storage client learns of a sandbox only from the environment, which it reads as it opens.
var environment sync.Mutex

// Open connects to the sandbox that the KEY=VALUE lines describe.
func Open(t testing.TB, vars []string) *Deployment {
	t.Helper()
	env := map[string]string{}
	for _, line := range vars {
		name, value, _ := strings.Cut(line, "=")
		env[name] = value
	}
	const storageHost = "STORAGE_EMULATOR_HOST"
	if env[storageHost] == "" || env["BIGQUERY_ENDPOINT"] == "" {
		t.Fatal("without the sandbox's addresses, the clients would call Google")
	}
	d := &Deployment{t: t, log: &logBuffer{}}
	d.Log = logs.New(d.log)

	environment.Lock()
	defer environment.Unlock()
	// t.Setenv would forbid parallel tests.
	d.Must(os.Setenv(storageHost, env[storageHost]))
	var err error
	d.Bucket, err = store.Open(t.Context(), env["WAYBILL_BUCKET"])
	d.Must(err)
	t.Cleanup(func() { d.Must(d.Bucket.Close()) })
	d.Warehouse, err = warehouse.Open(t.Context(), warehouse.Config{
		Project:        env["BIGQUERY_PROJECT"],
		Dataset:        env["BIGQUERY_DATASET"],
		StagingDataset: env["BIGQUERY_STAGING_DATASET"],
		Location:       env["BIGQUERY_LOCATION"],
		Endpoint:       env["BIGQUERY_ENDPOINT"],
	})
	d.Must(err)
	return d
}

// Must ends the test on an error.
func (d *Deployment) Must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// Get reads a document, which is zero if it is not stored.
func (d *Deployment) Get[T any](name string) T {
	d.t.Helper()
	document, _, err := store.Get[T](d.t.Context(), d.Bucket, name)
	d.Must(err)
	return document
}

// Put stores a document over whatever is there.
func (d *Deployment) Put[T any](name string, document T) {
	d.t.Helper()
	data, err := json.Marshal(document)
	d.Must(err)
	d.Must(d.Bucket.Put(d.t.Context(), name, data))
}

// Exec runs SQL as a person would.
func (d *Deployment) Exec(sql string) {
	d.t.Helper()
	job, err := d.Warehouse.Run(d.t.Context(), "test_"+rand.Text(), sql)
	d.Must(err)
	d.Must(job.Failure)
}

// Query returns the values of a query's one STRING column, s, joined by spaces.
func (d *Deployment) Query(sql string) string {
	d.t.Helper()
	rows, _, err := d.Warehouse.Rows[struct{ S string }](d.t.Context(), "test_"+rand.Text(), sql)
	d.Must(err)
	var values []string
	for _, row := range rows {
		values = append(values, row.S)
	}
	return strings.Join(values, " ")
}

// Logged counts the log lines with one of the events of package logs.
func (d *Deployment) Logged(event string) int {
	d.log.mu.Lock()
	defer d.log.mu.Unlock()
	return strings.Count(d.log.lines.String(), `"`+logs.Event+`":"`+event+`"`)
}

type logBuffer struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lines.Write(line)
}
