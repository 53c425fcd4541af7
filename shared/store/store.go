// Package store reads and writes the bucket.
//
// Every write has a precondition or writes a whole document, so the client may
// retry any of them. A call that hangs ends at a deadline.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

// The outcomes that callers act on.
var (
	ErrNotFound = errors.New("no such object")
	ErrChanged  = errors.New("someone else wrote it first")
	ErrTooLarge = errors.New("too large")
)

// Absent is the generation of an object that does not exist.
const Absent int64 = 0

const (
	callTimeout = time.Minute
	pageSize    = 1000
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Bucket is one Cloud Storage bucket.
type Bucket struct {
	client *storage.Client
	handle *storage.BucketHandle
}

// Object describes a stored object.
type Object struct {
	Name       string
	Size       int64
	CRC32C     uint32
	Generation int64
	Created    time.Time
}

// Open connects with the default credentials or, under STORAGE_EMULATOR_HOST, with none.
func Open(ctx context.Context, name string) (*Bucket, error) {
	client, err := storage.NewClient(ctx, storage.WithJSONReads(), storage.WithDisabledClientMetrics())
	if err != nil {
		return nil, fmt.Errorf("connect to Cloud Storage (is GOOGLE_APPLICATION_CREDENTIALS set?): %w", err)
	}
	backoff := gax.Backoff{Initial: 100 * time.Millisecond, Max: 5 * time.Second, Multiplier: 2}
	client.SetRetry(storage.WithPolicy(storage.RetryAlways), storage.WithBackoff(backoff))
	return &Bucket{client, client.Bucket(name)}, nil
}

// Close releases the client.
func (b *Bucket) Close() error { return b.client.Close() }

// Name returns the bucket's name.
func (b *Bucket) Name() string { return b.handle.BucketName() }

// Read returns an object and its generation. With ErrTooLarge it still returns the generation.
func (b *Bucket) Read(ctx context.Context, name string, limit int64) ([]byte, int64, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	r, err := b.handle.Object(name).NewReader(ctx)
	if err != nil {
		return nil, Absent, b.wrap("read", name, err)
	}
	defer func() { _ = r.Close() }()
	if r.Attrs.Size > limit {
		return nil, r.Attrs.Generation, fmt.Errorf("%s is %w: %d bytes, over the limit of %d", name, ErrTooLarge, r.Attrs.Size, limit)
	}
	data, err := io.ReadAll(io.LimitReader(r, limit))
	return data, r.Attrs.Generation, b.wrap("read", name, err)
}

// Swap stores data only over the given generation, and returns the new one.
// It gives ErrChanged only if the object holds something else.
func (b *Bucket) Swap(ctx context.Context, name string, generation int64, data []byte) (int64, error) {
	condition := storage.Conditions{GenerationMatch: generation, DoesNotExist: generation == Absent}
	written, err := b.write(ctx, b.handle.Object(name).If(condition), data)
	if !errors.Is(err, ErrChanged) {
		return written, err
	}
	// A retry after a lost reply is refused because of its own first try.
	stored, current, readErr := b.Read(ctx, name, int64(len(data)))
	switch {
	case readErr == nil && bytes.Equal(stored, data):
		return current, nil
	case readErr == nil || errors.Is(readErr, ErrTooLarge) || errors.Is(readErr, ErrNotFound):
		return Absent, err
	default:
		return Absent, readErr
	}
}

// Put stores data over whatever is there.
func (b *Bucket) Put(ctx context.Context, name string, data []byte) error {
	_, err := b.write(ctx, b.handle.Object(name), data)
	return err
}

func (b *Bucket) write(ctx context.Context, object *storage.ObjectHandle, data []byte) (int64, error) {
	ctx, abandon := context.WithTimeout(ctx, callTimeout)
	defer abandon()
	w := object.NewWriter(ctx)
	w.ContentType = "application/json"
	w.CacheControl = "no-store"
	// The client retries only what it has buffered, and its default buffer is 16 MiB.
	w.ChunkSize = len(data) + 1
	// Sent up front, the checksum makes the server refuse damaged bytes before they fire an event.
	w.CRC32C = crc32.Checksum(data, castagnoli)
	w.SendCRC32C = true
	if _, err := w.Write(data); err != nil {
		return Absent, b.wrap("write", object.ObjectName(), err)
	}
	if err := w.Close(); err != nil {
		return Absent, b.wrap("write", object.ObjectName(), err)
	}
	return w.Attrs().Generation, nil
}

// Stat describes an object.
func (b *Bucket) Stat(ctx context.Context, name string) (Object, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	attrs, err := b.handle.Object(name).Attrs(ctx)
	if err != nil {
		return Object{}, b.wrap("look up", name, err)
	}
	return describe(attrs), nil
}

// Delete removes an object if it exists.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := b.wrap("delete", name, b.handle.Object(name).Delete(ctx)); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// List describes the objects under prefix whose names are not below start, in order.
func (b *Bucket) List(ctx context.Context, prefix, start string) ([]Object, error) {
	var objects []Object
	err := b.each(ctx, &storage.Query{Prefix: prefix, StartOffset: start}, func(attrs *storage.ObjectAttrs) {
		objects = append(objects, describe(attrs))
	})
	return objects, err
}

// Folders returns the names that follow prefix up to the next slash, without listing what they hold.
func (b *Bucket) Folders(ctx context.Context, prefix string) ([]string, error) {
	var names []string
	err := b.each(ctx, &storage.Query{Prefix: prefix, Delimiter: "/"}, func(attrs *storage.ObjectAttrs) {
		if attrs.Prefix != "" {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(attrs.Prefix, prefix), "/"))
		}
	})
	return names, err
}

// each gives every page a deadline of its own, so that a long list can end and a dead link is soon noticed.
func (b *Bucket) each(ctx context.Context, query *storage.Query, visit func(*storage.ObjectAttrs)) error {
	var token string
	for {
		var page []*storage.ObjectAttrs
		call, cancel := context.WithTimeout(ctx, callTimeout)
		next, err := iterator.NewPager(b.handle.Objects(call, query), pageSize, token).NextPage(&page)
		cancel()
		for _, attrs := range page {
			visit(attrs)
		}
		if err != nil || next == "" {
			return b.wrap("list", query.Prefix, err)
		}
		token = next
	}
}

func describe(attrs *storage.ObjectAttrs) Object {
	return Object{attrs.Name, attrs.Size, attrs.CRC32C, attrs.Generation, attrs.Created}
}

func (b *Bucket) wrap(action, name string, err error) error {
	reply, isReply := errors.AsType[*googleapi.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, storage.ErrObjectNotExist):
		err = ErrNotFound
	case isReply && reply.Code == http.StatusPreconditionFailed:
		err = ErrChanged
	}
	return fmt.Errorf("%s gs://%s/%s: %w", action, b.Name(), name, err)
}
