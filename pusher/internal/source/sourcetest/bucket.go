package sourcetest

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/csv"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dgryski/go-farm"
	storageapi "google.golang.org/api/storage/v1"

	"waybill.invalid/pusher/internal/part"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/sandbox/gcs"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/store"
)

// BucketName is that of every test's bucket.
const BucketName = "acme"

// Bucket is the sandbox's Cloud Storage, within the test's process.
type Bucket struct {
	*store.Bucket
	intercept atomic.Pointer[Interceptor]
}

// Interceptor answers a request in the service's place. It may pass the request on.
type Interceptor func(w http.ResponseWriter, r *http.Request, service http.Handler)

// NewBucket returns an empty bucket. It sets the environment, so the test cannot be parallel.
func NewBucket(t testing.TB) *Bucket {
	t.Helper()
	service, err := gcs.New(BucketName, func(*storageapi.Object) {})
	Must(t, err)
	b := &Bucket{}
	b.Intercept(nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(*b.intercept.Load())(w, r, service)
	}))
	t.Cleanup(server.Close)
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	b.Bucket, err = store.Open(t.Context(), BucketName)
	Must(t, err)
	t.Cleanup(func() { Must(t, b.Close()) })
	return b
}

// Intercept has every request from now on go through i. Nil ends that.
func (b *Bucket) Intercept(i Interceptor) {
	if i == nil {
		i = func(w http.ResponseWriter, r *http.Request, service http.Handler) { service.ServeHTTP(w, r) }
	}
	b.intercept.Store(&i)
}

// NewParts returns an empty set of parts.
func (b *Bucket) NewParts() *part.Set {
	return &part.Set{Bucket: b.Bucket, Ref: batch.Ref{Target: "t", Batch: 1}, ManifestID: rand.Text()}
}

// Record is one record of a part. A run of keys counts as one for each.
type Record struct {
	Op      record.Op
	Version int64
	Row
}

// Records reads parts, and holds each to its count and its checksum.
func (b *Bucket) Records(t testing.TB, shape schema.Table, parts []batch.Part) []Record {
	t.Helper()
	var records []Record
	for _, p := range parts {
		data, _, err := b.Read(t.Context(), p.Name, p.Size)
		Must(t, err)
		unzipped, err := gzip.NewReader(bytes.NewReader(data))
		Must(t, err)
		lines, err := csv.NewReader(unzipped).ReadAll()
		Must(t, err)
		var checksum uint64
		for _, fields := range lines {
			checksum += fingerprint(fields[1:])
			records = append(records, parseRecord(shape, fields)...)
		}
		if int64(len(lines)) != p.Records || checksum != p.Checksum {
			t.Fatalf("%s has %d records with the checksum %d, but is described as %+v", p.Name, len(lines), checksum, p)
		}
	}
	return records
}

func fingerprint(fields []string) uint64 {
	return farm.Fingerprint64([]byte(strings.Join(fields, record.Separator)))
}

// parseRecord reads a tag, an op, a version and the shape's columns.
func parseRecord(shape schema.Table, fields []string) []Record {
	integer := func(text string) int64 {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return Null
		}
		return n
	}
	column := func(name string) string {
		if shape.Index(name) < 0 {
			return ""
		}
		return fields[3+shape.Index(name)]
	}
	r := Record{
		Op:      record.Op(fields[1][0]),
		Version: integer(fields[2]),
		Row:     Row{ID: integer(column("id")), Place: integer(column("place")), Note: column("note")},
	}
	records := []Record{r}
	for range integer(fields[1][1:]) {
		if r.Op != record.Keep {
			break
		}
		r.ID++
		records = append(records, r)
	}
	return records
}
