package loader

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/shared/batch"
)

// prepare stages the claimed batches, readies the tables, and stores the step's script.
func (t *table) prepare(ctx context.Context, waiting queue) error {
	step, replaced := t.progress.Step, waiting.replacement()
	group := waiting[:min(len(waiting), len(step.Receipts))]
	if !slices.EqualFunc(group, step.Receipts, func(e entry, r batch.Receipt) bool {
		return e.generation == r.Generation && r.ReplacedBy == replaced.batch
	}) {
		// A manifest was uploaded again, or replaced, since the claim.
		return t.release(ctx)
	}
	var parts []batch.Part
	for _, e := range group {
		parts = append(parts, e.Parts...)
	}
	s, err := t.stage(ctx, step.ID, group[0].Table, parts)
	if err != nil {
		return err
	}
	if len(s.flaws) > 0 && replaced.batch == 0 {
		return &fault{cause: s.flaws[slices.Max(slices.Collect(maps.Keys(s.flaws)))], remedy: batch.Replace}
	}
	last := group[len(group)-1]
	if err := t.noteDamage(ctx, group, waiting); err != nil {
		return err
	}
	for _, d := range t.destinations(last.Manifest) {
		if err := t.conform(ctx, d); err != nil {
			return err
		}
	}
	if err := t.createLedger(ctx); err != nil {
		return err
	}
	apply := t.describe(group, s.name, waiting.rebases())
	flawed := func(p batch.Part) bool { return s.flaws[p.Tag] != "" }
	apply.Parts = slices.DeleteFunc(slices.Clone(parts), flawed)
	if replaced.batch > 0 {
		// The rows of a replaced batch may be the only copy left, but its stamps prove nothing any more.
		apply.OnlyInserts, apply.Listings, apply.Verify, apply.History = false, nil, nil, nil
		step.Loss = lossOf(last, replaced, slices.DeleteFunc(parts, func(p batch.Part) bool { return !flawed(p) }))
	} else {
		apply.Ledger.Unmarked = last.unmarked()
		billed, err := t.readSketch(ctx, group[0].Manifest, &apply)
		if err != nil {
			return err
		}
		s.bytesBilled += billed
	}
	script := apply.Script()
	if len(script) > bqsql.MaxLength {
		return &fault{remedy: batch.Retry, refused: true, cause: fmt.Sprintf(
			"the merge of %d columns and %d windows takes %d characters of SQL, over BigQuery's limit of %d: copy fewer columns, or set a `key:`",
			len(apply.Columns), len(apply.Verify), len(script), bqsql.MaxLength)}
	}
	step.Script = script
	for i := range step.Receipts {
		step.Receipts[i].Jobs = append(slices.Clone(s.jobs), applyJob(step))
	}
	step.Receipts[len(group)-1].BytesBilled = s.bytesBilled
	return t.save(ctx)
}

// describe turns a group of batches into the transaction that applies them.
func (t *table) describe(group queue, staging bqsql.Table, rebase bool) bqsql.Apply {
	first, step := group[0], t.progress.Step
	hasMarks := t.progress.Marked > 0 || rebase
	a := bqsql.Apply{
		Shape:      t.shape(first.Manifest),
		Staging:    staging,
		Ledger:     t.ledger(first.Lineage),
		Deletes:    first.Deletes,
		FirstRow:   step.FirstRow,
		Written:    group.written(),
		Verify:     group.proof(),
		Unsent:     group.unsent(),
		ByContent:  !t.matchesByKey(first.Table),
		Comparable: t.comparable(first.Table),
		Mend:       first.Repair,
		DropMarked: first.DropMarked && first.Deletes == batch.Apply,
		MayReturn:  first.MayMatchMarked(hasMarks),
	}
	a.Spread = t.progress.Failure != nil && strings.HasPrefix(t.progress.Failure.Cause, tooManyPartitions)
	a.Ledger.Step, a.Ledger.Entries, a.Ledger.Rebase = step.ID, step.Receipts, rebase
	a.Ledger.Predecessor, a.Ledger.Marked = t.progress.Ledgered, t.progress.Marked
	a.OnlyInserts = !slices.ContainsFunc(group, func(e entry) bool { return !e.OnlyInserts(hasMarks) })
	for _, e := range group {
		a.Reach = append(a.Reach, e.ExtraScanSpans...)
		a.Refills = a.Refills || e.Refills
		for _, span := range batch.Union(e.Windows.Where(func(w batch.Window) bool { return w.Content.Lists() }).Spans()) {
			a.Listings = append(a.Listings, bqsql.Listing{Span: span, Batch: e.Batch})
		}
		if e.Changes != nil {
			for _, number := range e.Changes.Truncations {
				for _, span := range batch.Everything(e.Table) {
					a.Listings = append(a.Listings, bqsql.Listing{Span: span, Batch: e.Batch, Number: number})
				}
			}
		}
	}
	// Within one step, a row can go and then return.
	a.MayReturn = a.MayReturn || (first.Deletes == batch.Mark && (len(group) > 1 || first.Changes != nil || a.Refills) && !a.OnlyInserts)

	for i, placed := range t.progress.ColumnMaps[t.target].Columns {
		source := slices.IndexFunc(first.Table.Columns, placed.Is)
		switch {
		case placed.Mirror && source >= 0:
			a.Mirror = &bqsql.Mirror{Name: placed.Name, Type: placed.Type, Column: source}
		case placed.CopyFrom != "" && source == i:
			a.Copies = append(a.Copies, bqsql.Copy{From: placed.CopyFrom, Column: i})
		}
	}
	if first.History != nil {
		dated := t.destinations(first.Manifest)[1].name
		a.History = &bqsql.History{
			Table: dated, Names: t.names(dated.Name, first.Manifest), TakenAt: first.TakenAt, Retention: first.History.Retention.Duration(),
		}
	}
	return a
}

func (t *table) shape(m batch.Manifest) bqsql.Shape {
	return bqsql.Shape{Final: t.Warehouse.Final(t.target), Table: m.Table, Names: t.names(t.target, m)}
}

// names returns what a destination calls each of a batch's columns.
func (t *table) names(destination string, m batch.Manifest) []string {
	names := make([]string, len(m.Table.Columns))
	for i := range names {
		names[i] = t.progress.ColumnMaps[destination].Columns[i].Name
	}
	return names
}

// release gives up a step whose script cannot run, or has run.
func (t *table) release(ctx context.Context, receipts ...batch.Receipt) error {
	step := t.progress.Step
	t.progress.Step = nil
	if err := t.save(ctx, receipts...); err != nil || step == nil || step.Alters != "" {
		return err
	}
	if err := t.Warehouse.Drop(ctx, t.Warehouse.Staging(step.ID)); err != nil {
		t.Log.WarnContext(ctx, "a staging table is left to expire", "table", t.target, "cause", err.Error())
	}
	return nil
}
