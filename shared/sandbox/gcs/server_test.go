package gcs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
	api "google.golang.org/api/storage/v1"

	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/gcs"
	"waybill.invalid/shared/sandbox/project"
)

const chunk = 256 << 10

// One request carries the first; the second takes a session of four chunks.
var uploadSizes = map[string]int{"multipart": 100, "resumable": 3*chunk + 100}

type fixture struct {
	*storage.BucketHandle
	server *httptest.Server
	faults *faults.Injector
	events atomic.Int32
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB) *fixture {
	t.Helper()
	f := &fixture{faults: faults.New()}
	server, err := gcs.New("b", func(*api.Object) { f.events.Add(1) })
	must(t, err)
	f.server = httptest.NewServer(f.faults.Wrap(faults.Storage, server))
	t.Cleanup(f.server.Close)
	client, err := storage.NewClient(t.Context(), option.WithEndpoint(f.server.URL+"/storage/v1/"), option.WithoutAuthentication())
	must(t, err)
	f.BucketHandle = client.Bucket("b")
	return f
}

func noise(size int) []byte {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(rand.Uint32())
	}
	return content
}

func send(w *storage.Writer, content []byte) (*storage.ObjectAttrs, error) {
	w.ChunkSize = chunk
	if _, err := w.Write(content); err != nil {
		return nil, err
	}
	err := w.Close()
	return w.Attrs(), err
}

func put(t *testing.T, object *storage.ObjectHandle, content []byte) int64 {
	t.Helper()
	attrs, err := send(object.NewWriter(t.Context()), content)
	must(t, err)
	return attrs.Generation
}

func wantContent(t *testing.T, object *storage.ObjectHandle, want []byte) {
	t.Helper()
	reader, err := object.NewReader(t.Context())
	must(t, err)
	got, err := io.ReadAll(reader)
	must(t, errors.Join(err, reader.Close()))
	if !bytes.Equal(got, want) {
		t.Errorf("%s holds %d bytes that are not the %d written", object.ObjectName(), len(got), len(want))
	}
}

func wantStatus(t *testing.T, what string, err error, status int) {
	t.Helper()
	if refusal, ok := errors.AsType[*googleapi.Error](err); !ok || refusal.Code != status {
		t.Errorf("%s: got %v, want status %d", what, err, status)
	}
}

func eachUpload(t *testing.T, test func(t *testing.T, f *fixture, size int)) {
	t.Helper()
	for name, size := range uploadSizes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t), size)
		})
	}
}

func TestOneOfManyConditionalWritersWins(t *testing.T) {
	eachUpload(t, func(t *testing.T, f *fixture, size int) {
		object, condition := f.Object("a dir/ü+%2F?.gz"), storage.Conditions{DoesNotExist: true}
		for round := range 3 {
			var writers sync.WaitGroup
			var won storage.Conditions
			var kept []byte
			for range 8 {
				writers.Go(func() {
					content := noise(size)
					attrs, err := send(object.If(condition).NewWriter(t.Context()), content)
					if err != nil {
						wantStatus(t, "loser", err, http.StatusPreconditionFailed)
						return
					}
					won.GenerationMatch, kept = attrs.Generation, content
				})
			}
			writers.Wait()
			if got := int(f.events.Load()); got != round+1 {
				t.Fatalf("%d objects written in %d rounds", got, round+1)
			}
			wantContent(t, object, kept)
			condition = won
		}
	})
}

func TestWrongChecksumStoresNothing(t *testing.T) {
	eachUpload(t, func(t *testing.T, f *fixture, size int) {
		content := noise(size)
		sum := crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli))
		declaring := func(sum uint32) (*storage.ObjectAttrs, error) {
			w := f.Object("o").NewWriter(t.Context())
			w.CRC32C, w.SendCRC32C = sum, true
			return send(w, content)
		}
		_, err := declaring(sum + 1)
		wantStatus(t, "wrong checksum", err, http.StatusBadRequest)
		if _, err := f.Object("o").Attrs(t.Context()); !errors.Is(err, storage.ErrObjectNotExist) || f.events.Load() != 0 {
			t.Errorf("after a refused upload: %v, %d events", err, f.events.Load())
		}
		attrs, err := declaring(sum)
		must(t, err)
		if attrs.CRC32C != sum || attrs.Size != int64(size) {
			t.Errorf("stored checksum %d and size %d, want %d and %d", attrs.CRC32C, attrs.Size, sum, size)
		}
	})
}

func TestAbandonedUploadLeavesNothing(t *testing.T) {
	for _, chunkSize := range []int{0, chunk} {
		f := start(t)
		ctx, abandon := context.WithCancel(t.Context())
		w := f.Object("o").NewWriter(ctx)
		w.ChunkSize = chunkSize
		_, err := w.Write(noise(3*chunk + 100))
		must(t, err)
		abandon()
		// The client learns of it in its own time, and would until then take Close for the object's end.
		for err == nil {
			_, err = w.Write(noise(chunk))
		}
		err = w.Close()
		f.server.Close() // waits for the request
		if err == nil || f.events.Load() != 0 {
			t.Errorf("chunk size %d: Close gave %v, and %d objects were written", chunkSize, err, f.events.Load())
		}
	}
}

func TestRepeatedChunksAreStoredOnce(t *testing.T) {
	f, content := start(t), noise(uploadSizes["resumable"])
	lost := faults.Rule{Match: "upload_id", Effect: faults.LoseReply, Skip: 1}
	must(t, f.faults.Add(lost))
	lost.Skip = 3 // the last chunk
	must(t, f.faults.Add(lost))
	put(t, f.Object("o").If(storage.Conditions{DoesNotExist: true}), content)
	wantContent(t, f.Object("o"), content)
	if lost := f.faults.Stats().Injected[faults.LoseReply]; lost != 2 || f.events.Load() != 1 {
		t.Errorf("%d replies lost and %d objects written, want 2 and 1", lost, f.events.Load())
	}
}

func TestGenerationsGuardReadsCopiesAndDeletes(t *testing.T) {
	f, ctx := start(t), t.Context()
	object := f.Object("dir/o")
	old := put(t, object, []byte("old"))
	live := put(t, object, []byte("new"))
	stale := object.If(storage.Conditions{GenerationMatch: old})

	if _, err := object.Generation(old).NewReader(ctx); !errors.Is(err, storage.ErrObjectNotExist) {
		t.Errorf("read of a replaced generation: %v", err)
	}
	_, err := stale.NewReader(ctx)
	wantStatus(t, "read", err, http.StatusPreconditionFailed)
	_, err = stale.Attrs(ctx)
	wantStatus(t, "attrs", err, http.StatusPreconditionFailed)
	wantStatus(t, "delete", stale.Delete(ctx), http.StatusPreconditionFailed)
	_, err = stale.CopierFrom(object).Run(ctx)
	wantStatus(t, "copy over", err, http.StatusPreconditionFailed)
	_, err = f.Object("copy").CopierFrom(stale).Run(ctx)
	wantStatus(t, "copy from", err, http.StatusPreconditionFailed)

	copied, err := object.If(storage.Conditions{GenerationMatch: live}).CopierFrom(object).Run(ctx)
	must(t, err)
	if copied.Generation == live || f.events.Load() != 3 {
		t.Errorf("a copy onto itself kept generation %d, or raised no event: %d in all", live, f.events.Load())
	}
	wantContent(t, object.Generation(copied.Generation), []byte("new"))
	must(t, object.If(storage.Conditions{GenerationMatch: copied.Generation}).Delete(ctx))
	if err := object.Delete(ctx); !errors.Is(err, storage.ErrObjectNotExist) {
		t.Errorf("second delete: %v", err)
	}
}

func TestListing(t *testing.T) {
	f := start(t)
	for _, name := range []string{"t/a/1", "t/a/2.json", "t/b", "t/c/1.json", "t/d.json", "t/e/1", "u"} {
		put(t, f.Object(name), nil)
	}
	for _, c := range []struct {
		query storage.Query
		want  []string
	}{
		{storage.Query{Prefix: "t/", Delimiter: "/"}, []string{"t/a/", "t/b", "t/c/", "t/d.json", "t/e/"}},
		{storage.Query{StartOffset: "t/b", EndOffset: "t/e/1"}, []string{"t/b", "t/c/1.json", "t/d.json"}},
		{storage.Query{MatchGlob: "t/*/*.json"}, []string{"t/a/2.json", "t/c/1.json"}},
		{storage.Query{Prefix: "none"}, nil},
	} {
		for _, pageSize := range []int{1, 2, 100} {
			objects := f.Objects(t.Context(), &c.query)
			objects.PageInfo().MaxSize = pageSize
			entries, err := project.Collect(objects.Next)
			must(t, err)
			var got []string
			for _, entry := range entries {
				got = append(got, entry.Prefix+entry.Name)
			}
			slices.Sort(got)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%+v in pages of %d (-want +got):\n%s", c.query, pageSize, diff)
			}
		}
	}
}

func TestAPageHoldsAThousand(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	f := start(t)
	for i := range 1001 {
		w := f.Object(fmt.Sprint(i)).NewWriter(t.Context())
		w.ChunkSize = 0
		must(t, w.Close())
	}
	var page []*storage.ObjectAttrs
	_, err := iterator.NewPager(f.Objects(t.Context(), nil), 5000, "").NextPage(&page)
	must(t, err)
	if requests := f.faults.Stats().Requests[faults.Storage][http.MethodGet]; len(page) != 1001 || requests != 2 {
		t.Errorf("%d objects in %d requests, want 1001 in 2", len(page), requests)
	}
}

func TestWhatIsNotKnownIsRefused(t *testing.T) {
	f := start(t)
	_, err := send(f.Object("line\nbreak").NewWriter(t.Context()), nil)
	wantStatus(t, "bad name", err, http.StatusBadRequest)
	_, err = send(f.Object("o").If(storage.Conditions{MetagenerationMatch: 1}).NewWriter(t.Context()), nil)
	wantStatus(t, "metageneration", err, http.StatusBadRequest)
	_, err = f.Object("o").ComposerFrom(f.Object("p")).Run(t.Context())
	wantStatus(t, "compose", err, http.StatusBadRequest)
}

func BenchmarkUpload(b *testing.B) {
	f, content := start(b), noise(256<<20)
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		w := f.Object("o").NewWriter(b.Context())
		_, err := w.Write(content)
		must(b, errors.Join(err, w.Close()))
	}
}
