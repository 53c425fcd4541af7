package check

import (
	"context"
	"strings"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/cdc"
)

// checkCapture reports what `mode: cdc` still lacks.
func (k *checker) checkCapture(ctx context.Context, entries []selection.Entry) {
	setup, err := cdc.Inspect(ctx, k.db, k.config.Bucket, entries)
	if err != nil {
		k.add(newProblem("cdc", err.Error(), ConnectionFix(err)))
		return
	}
	for _, refusal := range setup.Problems {
		message, fix := problem.Split(refusal)
		k.add(newProblem("cdc", message, fix))
	}
	var needed, advisable []string
	for _, statement := range setup.Statements {
		if statement.Optional {
			advisable = append(advisable, statement.SQL)
		} else {
			needed = append(needed, statement.SQL)
		}
	}
	const runSetup = "run that SQL as the tables' owner; `waybill cdc setup` prints it"
	switch {
	case len(needed) > 0 && len(setup.Problems) > 0:
		k.add(newProblem("cdc", "replication is not set up", "fix the other problems, then run `waybill cdc setup`"))
	case len(needed) > 0:
		k.add(newProblem("cdc", "replication is not set up: "+strings.Join(cdc.Texts(setup.Statements), "; "), runSetup))
	case len(advisable) > 0:
		k.add(newAdvice("cdc", "a partition sends no old rows, so a changelog has only part of an update or delete, "+
			"and `where` or a computed key has windows copied again: "+strings.Join(advisable, "; "), runSetup))
	}
}

func (k *checker) checkSlot(ctx context.Context, entries []selection.Entry) {
	exists, lost, err := cdc.SlotState(ctx, k.db, k.config.Bucket)
	switch {
	case err != nil:
		k.add(newProblem("cdc", err.Error(), ConnectionFix(err)))
	case exists && len(selection.Captured(entries)) == 0:
		k.add(newAdvice("cdc", "the bucket's replication slot keeps WAL, and no table of this config reads it",
			"unless another host's config does, run `waybill cdc teardown`"))
	case lost:
		k.add(newProblem("cdc", "the replication slot has lost WAL, and the changes in it",
			"run `waybill push`, which makes a new slot and copies the tables again"))
	}
}
