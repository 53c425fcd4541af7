package problem

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestSplit(t *testing.T) {
	typed := New("no key", "add one")
	for _, c := range []struct {
		err        error
		cause, fix string
	}{
		{typed, "no key", "add one"},
		{fmt.Errorf("orders: %w", typed), "orders: no key", "add one"},
		{Wrap(typed, "or skip it"), "no key: add one", "or skip it"},
		{errors.Join(typed, io.EOF), "no key: add one\nEOF", ""},
		{errors.New(`column "a: use b" is missing`), `column "a: use b" is missing`, ""},
	} {
		cause, fix := Split(c.err)
		if cause != c.cause || fix != c.fix {
			t.Errorf("Split(%q) = %q, %q, want %q, %q", c.err, cause, fix, c.cause, c.fix)
		}
	}
}

func TestWrapKeepsTheCause(t *testing.T) {
	if !errors.Is(Wrap(io.EOF, "try again"), io.EOF) {
		t.Error("the cause is lost")
	}
}
