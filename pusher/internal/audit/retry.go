package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
)

var (
	// errTransient marks trouble after which a chunk is worth trying again.
	errTransient = errors.New("this may pass")
	// errNotYet is a moment at which a table cannot be compared. It passes too.
	errNotYet = errors.New("the table is being loaded")
)

const mostAttempts = 5

// setback is a chunk's failure, with what has come before it.
type setback struct {
	err error
	// attempts counts the failures in a row, and timedOut says that they have lasted longer than Options.Timeout.
	attempts int
	timedOut bool
	// blocked is the failed batch that the table waits behind, or nil.
	blocked *batch.Failure
}

// final returns the error that ends the audit, or nil if the chunk is to be tried again.
func (s setback) final() error {
	notYet := errors.Is(s.err, errNotYet)
	transient := errors.Is(s.err, errTransient) || errors.Is(s.err, source.ErrInterrupted)
	switch {
	case notYet && s.timedOut:
		return problem.New("pushes kept changing the windows while they were compared", "audit between pushes, or raise --timeout")
	case notYet && s.attempts >= mostAttempts && s.blocked != nil:
		return state.BlockedError{Failure: *s.blocked}
	case notYet || (transient && s.attempts < mostAttempts):
		return nil
	default:
		return s.err
	}
}

// nextWithRetries is next, tried again for as long as that may help.
func (p *pass) nextWithRetries(ctx context.Context) (more bool, err error) {
	started := time.Now()
	pauses := gax.Backoff{Initial: 200 * time.Millisecond, Max: time.Minute}
	for attempts := 1; ; attempts++ {
		more, err := p.next(ctx)
		if ctx.Err() != nil {
			return false, errors.New("stopped before it was done")
		}
		if err == nil {
			return more, nil
		}
		s := setback{err: err, attempts: attempts, timedOut: time.Since(started) > p.options.Timeout, blocked: p.blocked}
		if err := s.final(); err != nil {
			return false, err
		}
		p.auditor.Log.InfoContext(ctx, "comparing again", "table", p.entry.Name, "cause", err.Error())
		_ = gax.Sleep(ctx, pauses.Pause()) // the next attempt notices a signal
	}
}

func refusal(answer batch.Answer) error {
	if answer.Transient {
		return fmt.Errorf("%s (%w)", answer.Error, errTransient)
	}
	return errors.New(answer.Error)
}
