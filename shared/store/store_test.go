package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	api "google.golang.org/api/storage/v1"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/faults"
	"waybill.invalid/shared/sandbox/gcs"
	"waybill.invalid/shared/store"
)

func want(t *testing.T, got, wanted error) {
	t.Helper()
	if !errors.Is(got, wanted) {
		t.Fatalf("got error %v, want %v", got, wanted)
	}
}

func open(t *testing.T) (*store.Bucket, *faults.Injector) {
	t.Helper()
	objects, err := gcs.New("b", func(*api.Object) {})
	want(t, err, nil)
	injector := faults.New()
	server := httptest.NewServer(injector.Wrap(faults.Storage, objects))
	t.Cleanup(server.Close)
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	bucket, err := store.Open(t.Context(), "b")
	want(t, err, nil)
	t.Cleanup(func() { want(t, bucket.Close(), nil) })
	return bucket, injector
}

var passingFaults = []faults.Effect{faults.Refuse, faults.RateLimit, faults.LoseReply}

func TestSwapHasOneWinnerThroughPassingFaults(t *testing.T) {
	bucket, injector := open(t)
	generation := store.Absent
	for _, effect := range passingFaults {
		want(t, injector.Add(faults.Rule{Method: http.MethodPost, Effect: effect}), nil)
		written, err := bucket.Swap(t.Context(), "o", generation, []byte(effect))
		want(t, err, nil)
		_, err = bucket.Swap(t.Context(), "o", generation, []byte("loser"))
		want(t, err, store.ErrChanged)
		data, current, err := bucket.Read(t.Context(), "o", 100)
		if err != nil || string(data) != string(effect) || current != written || injector.Stats().Injected[effect] != 1 {
			t.Fatalf("after %s: %q at %d, want generation %d (%v)", effect, data, current, written, err)
		}
		generation = written
	}
	want(t, bucket.Delete(t.Context(), "o"), nil)
	want(t, bucket.Delete(t.Context(), "o"), nil)
	_, err := bucket.Swap(t.Context(), "o", generation, []byte("late"))
	want(t, err, store.ErrChanged)
}

func TestUploadSurvivesAFaultInEachRequest(t *testing.T) {
	bucket, injector := open(t)
	for size, requests := range map[int]int{100: 1, 5 << 20: 3} {
		data := bytes.Repeat([]byte("0123456789"), size/10)
		for skip := range requests {
			for _, effect := range passingFaults {
				name, before := fmt.Sprint(size, effect, skip), injector.Stats().Injected[effect]
				want(t, injector.Add(faults.Rule{Match: "/upload/", Skip: skip, Effect: effect}), nil)
				upload := bucket.Upload(t.Context(), name)
				_, err := upload.Write(data)
				want(t, err, nil)
				_, err = upload.Commit(t.Context())
				want(t, err, nil)
				stored, _, err := bucket.Read(t.Context(), name, int64(size))
				if err != nil || !bytes.Equal(stored, data) || injector.Stats().Injected[effect] != before+1 {
					t.Fatalf("%s: %d bytes are stored (%v), or the fault was not met", name, len(stored), err)
				}
			}
		}
	}
}

func TestUploadStoresNothingButItsOwnWholeObject(t *testing.T) {
	bucket, _ := open(t)
	abandoned := bucket.Upload(t.Context(), "o")
	_, err := abandoned.Write(make([]byte, 5<<20))
	want(t, err, nil)
	abandoned.Abandon()
	_, err = bucket.Stat(t.Context(), "o")
	want(t, err, store.ErrNotFound)

	want(t, bucket.Put(t.Context(), "o", []byte("theirs")), nil)
	second := bucket.Upload(t.Context(), "o")
	_, err = second.Write([]byte("ours!!"))
	want(t, err, nil)
	if _, err := second.Commit(t.Context()); err == nil {
		t.Fatal("another's object was taken for the upload")
	}
}

func TestGetTellsAbsentInvalidAndUnreadableApart(t *testing.T) {
	bucket, injector := open(t)
	get := func() (int64, error) {
		_, generation, err := store.Get[batch.Receipt](t.Context(), bucket, "o")
		return generation, err
	}
	if generation, err := get(); generation != store.Absent || err != nil {
		t.Fatalf("an absent document gives %d, %v", generation, err)
	}
	for text, cause := range map[string]error{
		"{": store.ErrInvalid, `{"version":99}`: batch.ErrTooNew, string(make([]byte, batch.MaxDocumentBytes+1)): store.ErrTooLarge,
	} {
		want(t, bucket.Put(t.Context(), "o", []byte(text)), nil)
		generation, err := get()
		if generation == store.Absent || !errors.Is(err, store.ErrInvalid) || !errors.Is(err, cause) {
			t.Fatalf("got generation %d and %v, want the object's and %v", generation, err, cause)
		}
	}
	want(t, injector.Add(faults.Rule{Effect: faults.Refuse, Status: http.StatusForbidden}), nil)
	if _, err := get(); err == nil || errors.Is(err, store.ErrInvalid) {
		t.Fatalf("a refusal gives %v", err)
	}
}

func TestListsGoPastTheFirstPage(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	bucket, _ := open(t)
	const stored = 1010
	for number := range int64(stored) {
		want(t, bucket.Put(t.Context(), batch.Ref{Target: "t", Batch: number + 1}.Manifest(), nil), nil)
	}
	for _, target := range []string{"t2", "no.table"} {
		want(t, bucket.Put(t.Context(), batch.HeartbeatName(target), nil), nil)
	}
	objects, err := bucket.List(t.Context(), batch.BatchesPrefix("t"), batch.Ref{Target: "t", Batch: 3}.Manifest())
	if err != nil || len(objects) != stored-2 {
		t.Errorf("listed %d objects (%v), want %d", len(objects), err, stored-2)
	}
	if targets, err := bucket.Targets(t.Context()); err != nil || !slices.Equal(targets, []string{"t", "t2"}) {
		t.Errorf("got targets %q (%v)", targets, err)
	}
}
