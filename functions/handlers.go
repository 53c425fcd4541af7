package functions

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"waybill.invalid/shared/batch"
)

const finalized = "google.cloud.storage.object.v1.finalized"

// workTime ends an invocation before the platform does at 540 seconds. Its
// BigQuery job goes on, and the redelivered event joins it.
const workTime = 500 * time.Second

// errRedeliver stands in for an error that has been logged, and is the body of the reply.
var errRedeliver = errors.New("not finished: deliver the event again")

// writtenObject is an event's data.
type writtenObject struct {
	Bucket string `json:"bucket"`
	Name   string `json:"name"`
	// Google's samples give the generation both as a string and as a number.
	Generation json.Number `json:"generation"`
}

// Load applies a table's waiting batches when one of its manifests is written, and answers audits.
func Load(ctx context.Context, e event.Event) error {
	var object writtenObject
	if e.Type() != finalized || json.Unmarshal(e.Data(), &object) != nil {
		log.WarnContext(ctx, "ignoring an event that is not a finalized object's", "type", e.Type())
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, workTime)
	defer cancel()
	if err := dispatch(ctx, object); err != nil {
		log.WarnContext(ctx, "event not finished", "object", object.Name, "cause", err.Error())
		return errRedeliver
	}
	return nil
}

func dispatch(ctx context.Context, object writtenObject) error {
	d, err := deployed()
	if err != nil || object.Bucket != d.bucketName {
		return err
	}
	if ref, isAudit := batch.ParseAuditRef(object.Name); isAudit {
		return d.auditor.Answer(ctx, ref)
	}
	generation, _ := object.Generation.Int64() // it only labels the receipt of a stray manifest
	return d.loader.Arrived(ctx, object.Name, generation)
}

// Sweep tends every table and reports those that need a person.
func Sweep(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), workTime)
	defer cancel()
	d, err := deployed()
	if err == nil {
		err = d.sweeper.Sweep(ctx)
	}
	if err != nil {
		log.ErrorContext(ctx, "sweep failed", "cause", err.Error())
		w.WriteHeader(http.StatusInternalServerError)
	}
}
