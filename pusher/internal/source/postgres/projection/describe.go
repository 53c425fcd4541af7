package projection

import (
	"context"
	"fmt"
	"strings"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/selection"
	"waybill.invalid/pusher/internal/source/postgres/pg"
	"waybill.invalid/shared/batch"
)

// ToLock returns what a snapshot of the entry must lock.
func ToLock(e selection.Entry) *catalog.Listed {
	if e.Query != "" {
		return pg.AnyQuery
	}
	return e.Listed
}

// describe reads the definition of the relation or the query, and tries the filter.
func (p *Projection) describe(ctx context.Context, snapshot *pg.Snapshot) error {
	var err error
	if p.Query != "" {
		// The line breaks end a trailing comment.
		p.From = "(\n" + strings.TrimRight(p.Query, "; \t\r\n") + "\n) AS " + pg.Ident(p.Table.Relation)
		p.Relation.Columns, err = snapshot.DescribeQuery(ctx, "SELECT * FROM "+p.From)
		if err != nil {
			return fmt.Errorf("query: %w", err)
		}
	} else if err := p.describeRelation(ctx, snapshot); err != nil {
		return err
	}
	if p.Where == "" {
		return nil
	}
	p.Filter = "(\n" + p.Where + "\n)"
	if _, err := snapshot.DescribeQuery(ctx, "SELECT FROM "+p.From+" WHERE "+p.Filter); err != nil {
		return problem.Wrap(fmt.Errorf("where: %w", err), "correct the condition")
	}
	return nil
}

func (p *Projection) describeRelation(ctx context.Context, snapshot *pg.Snapshot) error {
	var err error
	p.From = pg.Name(*p.Listed)
	p.Relation, err = snapshot.Describe(ctx, *p.Listed)
	if err != nil {
		return err
	}
	p.Slices, err = snapshot.Slices(ctx, p.Listed)
	switch {
	case err != nil || p.Mode != config.Incremental:
		return err
	case p.Relation.Foreign != "":
		return problem.New(
			fmt.Sprintf("some of its rows are in the foreign table %s, where nothing tells that a row has changed", p.Relation.Foreign),
			"use `mode: snapshot`, or list the partitions one by one")
	case p.Relation.Unusual:
		return snapshot.CheckVersions(ctx, *p.Listed)
	default:
		return nil
	}
}

func (p *Projection) describeComputed(ctx context.Context, snapshot *pg.Snapshot, c config.Computed) (*candidate, error) {
	sql := "(\n" + c.SQL + "\n)"
	columns, err := snapshot.DescribeQuery(ctx, "SELECT "+sql+" FROM "+p.From)
	if err != nil {
		return nil, problem.Wrap(fmt.Errorf("computed column %q: %w", c.Name, err), "correct the expression")
	}
	if len(columns) != 1 {
		return nil, fmt.Errorf("computed column %q must be one expression", c.Name)
	}
	// PostgreSQL takes in a condition only what gives one value from one row.
	if _, err := snapshot.DescribeQuery(ctx, "SELECT FROM "+p.From+" WHERE "+sql+" IS NULL"); err != nil {
		return nil, problem.Wrap(
			fmt.Errorf("computed column %q must give one value for each row, "+
				"and has a set-returning, aggregate or window function (%w)", c.Name, err),
			"use a function such as regexp_match that gives one value, or a `query:`")
	}
	column := columns[0]
	column.Name = c.Name
	column.Number = 0
	computed := newCandidate(batch.ComputedMark+c.Name, column, sql)
	functions, err := calledFunctions(ctx, snapshot, c.SQL)
	if err != nil {
		return nil, err
	}
	outside, err := p.looksOutside(ctx, snapshot, c.SQL, functions)
	computed.Unsteady = computed.Unsteady || outside
	for _, f := range functions {
		computed.functions = append(computed.functions, f.Body)
	}
	return computed, err
}
