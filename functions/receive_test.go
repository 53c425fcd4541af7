package functions

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
)

type requestID struct{}

func delivery(ctx context.Context, id string) *http.Request {
	r := httptest.NewRequestWithContext(context.WithValue(ctx, requestID{}, id), http.MethodPost, "/", strings.NewReader("{}"))
	r.Header = http.Header{
		"Content-Type": {"application/json"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {id}, "Ce-Type": {finalized}, "Ce-Source": {"test"},
	}
	return r
}

func TestEachEventRunsInItsOwnRequest(t *testing.T) {
	serve := receive(func(ctx context.Context, e event.Event) error {
		if ctx.Value(requestID{}) != e.ID() {
			return errRedeliver
		}
		return nil
	})
	var requests sync.WaitGroup
	for i := range 500 {
		requests.Go(func() {
			reply := httptest.NewRecorder()
			serve(reply, delivery(t.Context(), strconv.Itoa(i)))
			if reply.Code != http.StatusOK {
				t.Errorf("event %d ran under another request's context: status %d", i, reply.Code)
			}
		})
	}
	requests.Wait()
}

func TestUnfinishedEventsAreNotAcknowledged(t *testing.T) {
	serve := receive(func(context.Context, event.Event) error { return errRedeliver })
	for want, request := range map[int]*http.Request{
		http.StatusInternalServerError: delivery(t.Context(), "1"),
		http.StatusBadRequest:          httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("{}")),
	} {
		reply := httptest.NewRecorder()
		serve(reply, request)
		if reply.Code != want {
			t.Errorf("status %d, want %d", reply.Code, want)
		}
	}
}
