package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/store"
)

// strayAge is when a request counts as left behind by an audit that was killed.
const strayAge = 7 * 24 * time.Hour

var errNoAnswer = problem.New("no answer came in time", "see that the function is deployed and up to date, or raise --timeout")

// ask stores a request, waits for its answer, and deletes it.
func (p *pass) ask(ctx context.Context, request batch.Audit) (batch.Answer, error) {
	var answer batch.Answer
	ref := batch.AuditRef{Target: request.Target, ID: request.ID}
	if err := request.Validate(ref); err != nil {
		return answer, err
	}
	data, err := json.Marshal(request)
	if err != nil {
		return answer, fmt.Errorf("encode the audit: %w", err)
	}
	defer p.tidy(ctx, func(ctx context.Context) error { return p.auditor.Bucket.Delete(ctx, ref.Request()) })

	waiting, cancel := context.WithTimeout(ctx, p.options.Timeout)
	defer cancel()
	// Each upload raises an event, in case the last was lost. A second invocation joins the first one's jobs.
	var due time.Time
	pause := min(p.options.Timeout/16, time.Minute)
	err = state.Poll(waiting, func() (bool, error) {
		found, generation, err := store.Get[batch.Answer](waiting, p.auditor.Bucket, ref.Answer())
		answer = found
		answered := generation != store.Absent
		if err != nil || answered || time.Now().Before(due) {
			return answered, err
		}
		due = time.Now().Add(pause)
		pause *= 2
		return false, p.auditor.Bucket.Put(waiting, ref.Request(), data)
	})
	p.billed += answer.BytesBilled
	compared := err == nil && answer.Error == "" && answer.Broken == "" && !request.Hold
	switch {
	case err != nil && waiting.Err() != nil:
		return answer, errNoAnswer
	case compared && len(answer.Windows) != len(request.Windows):
		return answer, fmt.Errorf("%s has %d windows, but %d were asked about", ref.Answer(), len(answer.Windows), len(request.Windows))
	default:
		return answer, err
	}
}

// discard deletes a chunk's parts. The sweeper clears any that stay.
func (p *pass) discard(ctx context.Context, c *chunk) { p.tidy(ctx, c.parts.Discard) }

func (p *pass) clearStrays(ctx context.Context) {
	p.tidy(ctx, func(ctx context.Context) error {
		requests, err := p.auditor.Bucket.List(ctx, batch.AuditsPrefix(p.entry.Target), "")
		for _, request := range requests {
			if time.Since(request.Created) > strayAge {
				err = errors.Join(err, p.auditor.Bucket.Delete(ctx, request.Name))
			}
		}
		return err
	})
}

// tidy runs even after a signal, and its failure does not fail the audit.
func (p *pass) tidy(ctx context.Context, remove func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	if err := remove(ctx); err != nil {
		p.auditor.Log.WarnContext(ctx, "an audit's objects are left in the bucket for now", "table", p.entry.Name, "cause", err.Error())
	}
}
