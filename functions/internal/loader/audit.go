package loader

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"waybill.invalid/functions/internal/bqsql"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
	"waybill.invalid/shared/store"
)

// answerLife is how long an answer is kept. The pusher may not delete it.
const answerLife = 7 * 24 * time.Hour

// Audit answers an audit. It only reads the final table, so it needs no claim.
// Its jobs' IDs are fixed and the first answer stands, so its event may come twice.
func (l *Loader) Audit(ctx context.Context, ref batch.AuditRef) error {
	if _, err := l.Bucket.Stat(ctx, ref.Answer()); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	request, generation, err := l.Bucket.Audit(ctx, ref)
	if generation == store.Absent {
		return err
	}
	a := auditor{table: &table{Loader: l, target: ref.Target}, request: request}
	if err != nil {
		err = &fault{cause: "the audit cannot be used: " + err.Error()}
	} else {
		err = a.compare(ctx)
	}
	var f *fault
	if errors.As(err, &f) && ctx.Err() == nil {
		a.answer, err = batch.Answer{Error: f.cause, Transient: f.remedy == batch.Wait || f.remedy == batch.Replace}, nil
	}
	if err != nil {
		return err
	}
	a.answer.Version = batch.Version
	if _, err := store.Save(ctx, l.Bucket, ref.Answer(), store.Absent, a.answer); err != nil && !errors.Is(err, store.ErrChanged) {
		return err
	}
	if err := a.tidy(ctx); err != nil {
		l.Log.WarnContext(ctx, "an audit's leavings are not cleared", "table", ref.Target, "cause", err.Error())
	}
	return nil
}

// auditor is one invocation's work on one audit.
type auditor struct {
	*table
	request batch.Audit
	answer  batch.Answer
	// spent are the staging tables that are of no use once there is an answer.
	spent []bqsql.Table
}

// jobID starts the IDs of an audit's jobs, and the names of its staging tables.
func (a *auditor) jobID(audit string) string {
	digest := sha256.Sum256([]byte(a.Warehouse.Final(a.target).String()))
	return fmt.Sprintf("waybill_%x_audit_%s", digest[:6], audit)
}

func (a *auditor) compare(ctx context.Context) error {
	var err error
	if a.progress, _, err = store.Get[batch.Progress](ctx, a.Bucket, batch.ProgressName(a.target)); err != nil {
		return err
	}
	r := a.request
	if a.progress.Lineage != r.Lineage || a.progress.Applied < r.Batch {
		return &fault{cause: fmt.Sprintf("batch %d is not applied to %s", r.Batch, a.target)}
	}
	shape, err := a.findColumns(ctx)
	if err != nil || a.answer.Broken != "" {
		return err
	}
	query := bqsql.Audit{Shape: shape, Request: r, Held: a.Warehouse.Staging(a.jobID(cmp.Or(r.Held, r.ID)) + "_held")}
	if r.Hold {
		return a.hold(ctx, query)
	}
	if r.Held != "" {
		a.spent = append(a.spent, query.Held)
	}
	if len(r.Parts) > 0 {
		s, err := a.stage(ctx, a.jobID(r.ID), r.Table, r.Parts)
		query.Staging, a.spent, a.answer.BytesBilled = s.name, append(a.spent, s.name), s.bytesBilled
		if err != nil {
			return err
		}
		if len(s.flaws) > 0 {
			return &fault{cause: s.flaws[slices.Max(slices.Collect(maps.Keys(s.flaws)))], remedy: batch.Replace}
		}
	}
	rows, billed, err := warehouse.Rows[auditRow](ctx, a.Warehouse, a.jobID(r.ID)+"_compare", query.SQL())
	if err != nil {
		return explain(err)
	}
	a.answer.Windows = comparisons(r.Spans(), rows)
	a.answer.BytesBilled += billed
	if r.Totals {
		return a.count(ctx)
	}
	return nil
}

func (a *auditor) hold(ctx context.Context, query bqsql.Audit) error {
	if err := a.Warehouse.Create(ctx, query.Held, warehouse.Table{Columns: query.HeldColumns(), Expires: time.Now().Add(stagingLife)}); err != nil {
		return explain(err)
	}
	job, err := a.Warehouse.Run(ctx, a.jobID(a.request.ID)+"_hold", query.Hold())
	a.answer.BytesBilled = job.BytesBilled
	return explain(cmp.Or(err, job.Failure))
}

// findColumns names the audit's columns in the final table, or notes what has been dropped.
func (a *auditor) findColumns(ctx context.Context) (bqsql.Shape, error) {
	shape := bqsql.Shape{Final: a.Warehouse.Final(a.target), Table: a.request.Table}
	needed, placed := slices.Clone(finalColumns), a.progress.ColumnMaps[a.target].Columns
	for _, c := range shape.Columns {
		i := slices.IndexFunc(placed, func(p batch.MappedColumn) bool { return p.Is(c) && !p.Mirror && p.Type == c.Type })
		if i < 0 {
			return shape, &fault{cause: fmt.Sprintf("a later batch is changing column %q: see `waybill status`", c.Name), remedy: batch.Wait}
		}
		shape.Names, needed = append(shape.Names, placed[i].Name), append(needed, placed[i].Column)
	}
	stored, err := a.Warehouse.Get(ctx, shape.Final)
	if err != nil {
		return shape, explain(err)
	}
	if stored == nil {
		a.answer.Broken = "the final table was dropped"
		a.answer.Totals = &batch.Totals{RecordedUnmarked: a.progress.Rows - a.progress.Marked, RecordedMarked: a.progress.Marked}
		return shape, nil
	}
	if i := slices.IndexFunc(needed, func(c schema.Column) bool {
		found := stored.Column(c.Name)
		return found == nil || found.Type != c.Type
	}); i >= 0 {
		a.answer.Broken = fmt.Sprintf("column %q of the final table was dropped, renamed or retyped", needed[i].Name)
	}
	return shape, nil
}

type totalsRow struct {
	Unmarked         int64 `bigquery:"unmarked"`
	Marked           int64 `bigquery:"marked"`
	RecordedUnmarked int64 `bigquery:"recorded_unmarked"`
	RecordedMarked   int64 `bigquery:"recorded_marked"`
}

func (a *auditor) count(ctx context.Context) error {
	sql := a.ledger(a.request.Lineage).Totals(a.Warehouse.Final(a.target), a.progress.Ledgered)
	rows, billed, err := warehouse.Rows[totalsRow](ctx, a.Warehouse, a.jobID(a.request.ID)+"_totals", sql)
	if err != nil {
		return explain(err)
	}
	if len(rows) == 0 {
		return &fault{cause: fmt.Sprintf("%s does not record batch %d: run `waybill push --full` on the table", bqsql.LedgerTable, a.progress.Ledgered)}
	}
	a.answer.Totals = new(batch.Totals(rows[0]))
	a.answer.BytesBilled += billed
	return nil
}

type auditRow struct {
	Slot           int    `bigquery:"slot"`
	Kind           string `bigquery:"kind"`
	Sample         string `bigquery:"sample"`
	Source         int64  `bigquery:"sourced"`
	Stored         int64  `bigquery:"stored"`
	Versions       int64  `bigquery:"versions"`
	Unpushed       int64  `bigquery:"unpushed"`
	Early          int64  `bigquery:"unpushed_early"`
	EarlyDifferent int64  `bigquery:"different_early"`
	Gone           int64  `bigquery:"gone"`
	Missing        int64  `bigquery:"missing"`
	Extra          int64  `bigquery:"extra"`
	Doubled        int64  `bigquery:"doubled"`
	Different      int64  `bigquery:"different"`
}

func comparisons(spans []batch.Span, rows []auditRow) []batch.Comparison {
	all, bySlot, bounds := make([]batch.Comparison, len(spans)), map[int]*batch.Comparison{}, batch.Bounds(spans)
	for i, span := range spans {
		first, _ := span.Bins(bounds)
		bySlot[first] = &all[i]
	}
	for _, r := range rows {
		c := bySlot[r.Slot]
		c.Source, c.Stored, c.Versions = c.Source+r.Source, c.Stored+r.Stored, c.Versions+r.Versions
		c.Unpushed, c.Gone = c.Unpushed+r.Unpushed, c.Gone+r.Gone
		c.Early, c.EarlyDifferent = c.Early+r.Early, c.EarlyDifferent+r.EarlyDifferent
		for i, count := range []int64{r.Missing, r.Extra, r.Doubled, r.Different} {
			finding := c.Findings()[i]
			if finding.Rows += count; r.Sample != "" && r.Kind == batch.DamageKinds[i] {
				finding.Keys = append(finding.Keys, r.Sample)
				slices.Sort(finding.Keys)
			}
		}
	}
	return all
}

// tidy comes after the answer, since a second invocation would take a dropped staging table for an empty one.
func (a *auditor) tidy(ctx context.Context) error {
	answers, err := a.Bucket.List(ctx, batch.AnswersPrefix(a.target), "")
	for _, old := range answers {
		if time.Since(old.Created) > answerLife {
			err = errors.Join(err, a.Bucket.Delete(ctx, old.Name))
		}
	}
	for _, name := range a.spent {
		err = errors.Join(err, a.Warehouse.Drop(ctx, name))
	}
	return err
}
