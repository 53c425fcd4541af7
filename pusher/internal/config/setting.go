package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// setting is one key of the mapping that fills a T.
type setting[T any] struct {
	name  string
	shape *shape
	// read checks a value and returns the step that stores it.
	read         func(*node) (store func(*T), off bool, err error)
	builtIn      func(*T)
	modes        []Mode // nil for all
	notInDefault bool
}

// choice is a setting's value as a file gives it.
type choice[T any] struct {
	line  int
	store func(*T) // nil if the value was refused
	off   bool     // it is false, which contradicts no mode
}

func (c choice[T]) applyTo(target *T) {
	if c.store != nil {
		c.store(target)
	}
}

// choices holds a mapping's values by their settings' names.
type choices[T any] map[string]choice[T]

func define[T, V any](name, about string, kind valueKind[V], field func(*T) *V) setting[T] {
	described := *kind.shape
	described.Description = about
	return setting[T]{name: name, shape: &described, read: func(n *node) (func(*T), bool, error) {
		value, err := kind.read(n)
		if err != nil {
			return nil, false, err
		}
		return func(target *T) { *field(target) = value }, kind.isOff != nil && kind.isOff(value), nil
	}}
}

func (s setting[T]) in(modes ...Mode) setting[T] {
	s.modes = modes
	return s
}

func (s setting[T]) ownOnly() setting[T] {
	s.notInDefault = true
	return s
}

func (s setting[T]) preset(text string) setting[T] {
	store, _, err := s.read(&node{kind: scalar, text: text})
	if err != nil {
		panic(fmt.Sprintf("default of %s: %v", s.name, err))
	}
	s.builtIn = store
	s.shape.Description += " Default: " + text + "."
	return s
}

func (s setting[T]) appliesTo(mode Mode) bool {
	return s.modes == nil || slices.Contains(s.modes, mode)
}

// match reads a mapping's pairs as settings.
func match[T any](r *reader, settings []setting[T], n *node) choices[T] {
	given := choices[T]{}
	for _, p := range n.pairs {
		name := strings.ToLower(strings.TrimSpace(p.key))
		i := slices.IndexFunc(settings, func(s setting[T]) bool { return s.name == name })
		if i < 0 {
			r.refuse(p.line, "unknown setting %s: %s", show(p.key), advise(p, settingNames(settings)))
			continue
		}
		if earlier, repeated := given[name]; repeated {
			r.refuse(p.line, "%s is already set on line %d: keep one", name, earlier.line)
			continue
		}
		store, off, err := settings[i].read(p.value)
		given[name] = choice[T]{p.line, store, off}
		r.refuseValue(p.line, name, err)
	}
	return given
}

// refuseValue reports each of the errors that err joins.
func (r *reader) refuseValue(line int, name string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			r.refuseValue(line, name, one)
		}
	} else if placed, ok := errors.AsType[lineError](err); ok {
		r.refuse(placed.line, "%s: %v", name, placed.error)
	} else if err != nil {
		r.refuse(line, "%s: %v", name, err)
	}
}

// lineError is an error on a line below its setting's.
type lineError struct {
	error
	line int
}

func apply[T any](settings []setting[T], target *T, given choices[T]) {
	for _, s := range settings {
		if s.builtIn != nil {
			s.builtIn(target)
		}
		given[s.name].applyTo(target)
	}
}

func settingNames[T any](settings []setting[T]) []string {
	names := make([]string, len(settings))
	for i, s := range settings {
		names[i] = s.name
	}
	return names
}
