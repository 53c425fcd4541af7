package check

import (
	"context"
	"errors"
	"fmt"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/estimate"
	"waybill.invalid/pusher/internal/plan"

	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source"
	"waybill.invalid/pusher/internal/source/postgres"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/pusher/internal/source/postgres/projection"
	"waybill.invalid/pusher/internal/source/postgres/scan"
	"waybill.invalid/pusher/internal/state"
	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/schema"
)

// tableCheck collects the findings on one table.
type tableCheck struct {
	*checker
	entry     selection.Entry
	state     state.State
	rows      int64
	findings  []Finding
	notCopied []string
}

func (t *tableCheck) problem(message, fix string) {
	t.findings = append(t.findings, newProblem(t.entry.Name, message, fix))
}

func (t *tableCheck) advise(message, fix string) {
	t.findings = append(t.findings, newAdvice(t.entry.Name, message, fix))
}

func (t *tableCheck) refuse(err error) { t.problem(problem.Split(err)) }

func (t *tableCheck) run(ctx context.Context) {
	e := t.entry
	if e.Paused {
		t.advise("the table is paused, so it is neither pushed nor checked", "remove `paused` to resume it")
		return
	}
	retired := t.readState(ctx)
	var obstacles []Finding
	if e.Listed != nil {
		obstacles = t.role.Obstacles(*e.Listed)
	}
	t.findings = append(t.findings, obstacles...)
	vanished := errors.Is(e.Err, selection.ErrVanished)
	switch {
	case vanished && retired:
		return
	case vanished && t.state.Previous != nil:
		t.problem("the table has vanished from the source", "restore it or, if it was meant to go, run `waybill push --confirm "+e.Name+"`")
	case vanished:
		t.problem("no such table or view in this database", "correct the name, or the database that `source` names")
	case e.Err != nil:
		t.refuse(e.Err)
	}
	if (e.Listed != nil || e.Query != "") && len(obstacles) == 0 {
		earlier := t.findings
		err := t.db.WithSnapshot(ctx, projection.ToLock(e), func(ctx context.Context, s *pg.Snapshot) error {
			// A try that meets a lock is followed by another.
			t.findings = earlier
			t.notCopied = nil
			return t.inspect(ctx, s)
		})
		if err != nil {
			t.refuse(err)
		}
	}
	t.findings = append(t.findings, checkPromise(t.config, e, t.rows)...)
}

// readState finds the table's last manifest, and reports whether the table is retired.
func (t *tableCheck) readState(ctx context.Context) bool {
	if t.bucket == nil || t.entry.Target == "" {
		return false
	}
	s, err := state.Load(ctx, t.bucket, t.entry.Target)
	if err != nil {
		t.problem(err.Error(), BucketFix(err))
	}
	if err := s.CheckOwner(t.source, t.entry.Name); err != nil {
		// The rest of the state is about the other database's table.
		if !s.Heartbeat.Retired || t.entry.Listed != nil {
			t.refuse(err)
		}
		return s.Heartbeat.Retired
	}
	f := s.Progress.Blocked()
	if f != nil {
		t.advise(fmt.Sprintf("batch %d is ERROR: %s", f.Batch, f.Cause), f.Remedy.Advice())
	}
	cause := s.Heartbeat.Error
	if cause != "" {
		t.advise("the last push failed: "+cause, "once the cause is gone, run `waybill push`")
	}
	t.state = s
	return s.Heartbeat.Retired
}

func (t *tableCheck) inspect(ctx context.Context, s *pg.Snapshot) error {
	sel, err := projection.Select(ctx, s, t.entry, t.state.Previous)
	if err != nil {
		return err
	}
	for _, c := range sel.Origin.Columns {
		if c.ValueDigest == "" {
			t.notCopied = append(t.notCopied, t.entry.Name+"."+c.Name)
		}
	}
	t.adviseKeyAndCursor(sel)
	t.adviseTypes(sel)
	t.adviseCredentials(sel)
	t.adviseVariables()
	table := postgres.NewTable(scan.New(sel, s), t.state.Previous)
	if t.state.Target != "" {
		if err := t.pusher.Guard(ctx, t.entry, t.state, table); err != nil {
			t.refuse(err)
		}
	}
	if err := t.measure(ctx, table); err != nil {
		return err
	}
	if err := table.CheckKey(ctx); err != nil {
		t.refuse(pg.Explain(err))
		return nil
	}
	size, err := estimate.MeasureRows(ctx, table, batch.Everything(sel.Shape), t.rows)
	if size.Unfit > 0 {
		t.advise("some sampled values do not fit their BigQuery type: the nearest value lands, and the exact text in "+schema.ExactColumn,
			"none is needed; to have the exact text in the column itself, set `types: {COLUMN: STRING}`")
	}
	return err
}

// maxPartitions is BigQuery's limit.
const maxPartitions = 10_000

// measure estimates the table's rows, and sees that its partitions are within BigQuery's limits.
func (t *tableCheck) measure(ctx context.Context, table source.Table) error {
	description := table.Describe()
	column := description.PartitionColumn
	if column == "" && t.entry.Mode == config.Snapshot {
		return nil
	}
	sample, err := table.Sample(ctx, column)
	if err != nil {
		return err
	}
	t.rows = sample.Rows
	shape := description.Shape
	extent := sample.Extent()
	shape.Partition = plan.Partition(description, t.entry.PartitionBy.Unit, sample)
	if err := shape.Validate(); err != nil {
		t.refuse(err)
		return nil
	}
	axis, _ := schema.AxisOf(shape.TypeOf(column))
	if !axis.Timed() || extent == nil || t.entry.PartitionBy.Unit == "" {
		return nil
	}
	// The outermost values are left out, since an infinite date takes only one partition.
	inner := sample.Quantiles[len(sample.Quantiles)/20 : len(sample.Quantiles)*19/20+1]
	n := (inner[len(inner)-1] - inner[0]) / shape.Partition.Width(axis)
	if min(n, sample.Rows) > maxPartitions {
		t.problem(fmt.Sprintf("by %s, %q spans over %d partitions, and a table may have %d",
			t.entry.PartitionBy.Unit, column, n, maxPartitions), "choose a longer unit in `partition_by`")
	}
	return nil
}
