package state

import (
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	api "google.golang.org/api/storage/v1"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/sandbox/gcs"
	"waybill.invalid/shared/store"
)

func TestLateHeartbeatTakesNothingBack(t *testing.T) {
	storage, err := gcs.New("bucket", func(*api.Object) {})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(storage)
	defer server.Close()
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	bucket, err := store.Open(t.Context(), "bucket")
	if err != nil {
		t.Fatal(err)
	}
	beat := func(number int64, lsn uint64, acknowledged int64) batch.Heartbeat {
		b := batch.Heartbeat{Version: batch.Version, Batch: number, Acknowledged: acknowledged}
		if lsn > 0 {
			b.Offset = &batch.Offset{LSN: lsn}
		}
		return b
	}
	for target, c := range map[string]struct{ stored, late, want batch.Heartbeat }{
		"older_position":      {beat(2, 20, 0), beat(2, 10, 0), beat(2, 20, 0)},
		"older_batch":         {beat(2, 20, 0), beat(1, 30, 0), beat(2, 20, 0)},
		"no_position":         {beat(2, 20, 0), beat(2, 0, 0), beat(2, 20, 0)},
		"newer_position":      {beat(2, 20, 1), beat(2, 30, 0), beat(2, 30, 1)},
		"restored_source":     {beat(2, 20, 0), beat(3, 10, 0), beat(3, 10, 0)},
		"late_acknowledgment": {beat(2, 20, 0), beat(2, 10, 1), beat(2, 20, 1)},
	} {
		for _, b := range []batch.Heartbeat{c.stored, c.late} {
			if err := SaveHeartbeat(t.Context(), bucket, target, b); err != nil {
				t.Fatal(err)
			}
		}
		got, err := bucket.Standing(t.Context(), target)
		if diff := cmp.Diff(c.want, got.Heartbeat); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", target, err, diff)
		}
	}
}
