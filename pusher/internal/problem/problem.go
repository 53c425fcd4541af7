// Package problem keeps an error's fix apart from its cause, so that no caller has to parse a message.
package problem

import (
	"errors"
	"strings"
)

// Error is a failure that a person can do something about.
type Error struct {
	Cause error
	Fix   string
}

func (e Error) Error() string { return e.Cause.Error() + ": " + e.Fix }

func (e Error) Unwrap() error { return e.Cause }

// New returns an error that reads "cause: fix".
func New(cause, fix string) error { return Error{Cause: errors.New(cause), Fix: fix} }

// Wrap adds a fix to an error.
func Wrap(cause error, fix string) error { return Error{Cause: cause, Fix: fix} }

// Split returns an error's cause, with the context that callers have put before it, and its fix.
// An error that does not end in an Error's fix is returned whole, with no fix.
func Split(err error) (cause, fix string) {
	typed, ok := errors.AsType[Error](err)
	if !ok {
		return err.Error(), ""
	}
	cause, ok = strings.CutSuffix(err.Error(), ": "+typed.Fix)
	if !ok {
		return cause, ""
	}
	return cause, typed.Fix
}
