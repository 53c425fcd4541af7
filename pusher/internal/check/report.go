// Package check finds what would stop or slow a push, before one is run.
//
// It only reads, and one problem never hides another: each side and each table is looked at alone.
package check

import (
	"slices"

	"waybill.invalid/pusher/internal/problem"
)

// Level says how much a finding matters.
type Level string

// A Problem stops a table or breaks a quota. Advice does neither.
const (
	Problem Level = "problem"
	Advice  Level = "advice"
)

// Finding is one thing that is wrong, and its fix.
type Finding struct {
	Level Level `json:"level"`
	// Subjects are tables, or one of "source", "bucket", "schedule", "cdc" and "config".
	Subjects []string `json:"subjects"`
	Message  string   `json:"message"`
	// Fix is empty if none is known apart from what the message says.
	Fix string `json:"fix"`
}

func newProblem(subject, message, fix string) Finding {
	return Finding{Problem, []string{subject}, message, fix}
}

func newAdvice(subject, message, fix string) Finding {
	return Finding{Advice, []string{subject}, message, fix}
}

// Report is all that a check has found.
type Report struct {
	// Passed describes what was reached and works.
	Passed   []string  `json:"passed"`
	Findings []Finding `json:"findings"`
	// TablesNotCopied are in the database but not in the config. ColumnsNotCopied are schema.table.column.
	TablesNotCopied  []string `json:"tables_not_copied"`
	ColumnsNotCopied []string `json:"columns_not_copied"`
}

func newReport() Report {
	return Report{Passed: []string{}, TablesNotCopied: []string{}, ColumnsNotCopied: []string{}}
}

// NotStarted returns the report of a check that an error has stopped, such as one in the config.
func NotStarted(err error) Report {
	cause, fix := problem.Split(err)
	r := newReport()
	r.Findings = []Finding{newProblem("config", cause, fix)}
	return r
}

// Count returns the number of findings at a level.
func (r Report) Count(level Level) int {
	n := 0
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// gather puts problems first, and makes one finding of those that differ only in their subjects.
func gather(findings []Finding) []Finding {
	type text struct{ message, fix string }
	gathered := []Finding{}
	indexes := map[text]int{}
	for _, level := range []Level{Problem, Advice} {
		for _, f := range findings {
			if f.Level != level {
				continue
			}
			key := text{f.Message, f.Fix}
			if i, seen := indexes[key]; seen {
				gathered[i].Subjects = slices.Compact(append(gathered[i].Subjects, f.Subjects...))
				continue
			}
			indexes[key] = len(gathered)
			gathered = append(gathered, f)
		}
	}
	return gathered
}
