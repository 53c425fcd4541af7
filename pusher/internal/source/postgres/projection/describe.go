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
func (s *Projection) describe(ctx context.Context, snapshot *pg.Snapshot) error {
	var err error
	if s.Query != "" {
		// The line breaks end a trailing comment.
		s.From = "(\n" + strings.TrimRight(s.Query, "; \t\r\n") + "\n) AS " + pg.Ident(s.Table.Relation)
		s.Relation.Columns, err = snapshot.DescribeQuery(ctx, "SELECT * FROM "+s.From)
		if err != nil {
			return fmt.Errorf("query: %w", err)
		}
	} else if err := s.describeRelation(ctx, snapshot); err != nil {
		return err
	}
	if s.Where == "" {
		return nil
	}
	s.Filter = "(\n" + s.Where + "\n)"
	if _, err := snapshot.DescribeQuery(ctx, "SELECT FROM "+s.From+" WHERE "+s.Filter); err != nil {
		return problem.Wrap(fmt.Errorf("where: %w", err), "correct the condition")
	}
	return nil
}

func (s *Projection) describeRelation(ctx context.Context, snapshot *pg.Snapshot) error {
	var err error
	s.From = pg.Name(*s.Listed)
	s.Relation, err = snapshot.Describe(ctx, *s.Listed)
	if err != nil {
		return err
	}
	s.Slices, err = snapshot.Slices(ctx, s.Listed)
	switch {
	case err != nil || s.Mode != config.Incremental:
		return err
	case s.Relation.Foreign != "":
		return problem.New(
			fmt.Sprintf("some of its rows are in the foreign table %s, where nothing tells that a row has changed", s.Relation.Foreign),
			"use `mode: snapshot`, or list the partitions one by one")
	case s.Relation.Unusual:
		return snapshot.CheckVersions(ctx, *s.Listed)
	default:
		return nil
	}
}

func (s *Projection) describeComputed(ctx context.Context, snapshot *pg.Snapshot, c config.Computed) (*candidate, error) {
	sql := "(\n" + c.SQL + "\n)"
	columns, err := snapshot.DescribeQuery(ctx, "SELECT "+sql+" FROM "+s.From)
	if err != nil {
		return nil, problem.Wrap(fmt.Errorf("computed column %q: %w", c.Name, err), "correct the expression")
	}
	if len(columns) != 1 {
		return nil, fmt.Errorf("computed column %q must be one expression", c.Name)
	}
	// PostgreSQL takes in a condition only what gives one value from one row.
	if _, err := snapshot.DescribeQuery(ctx, "SELECT FROM "+s.From+" WHERE "+sql+" IS NULL"); err != nil {
		return nil, problem.Wrap(
			fmt.Errorf("computed column %q must give one value for each row, and has a set-returning, aggregate or window function (%w)", c.Name, err),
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
	outside, err := s.looksOutside(ctx, snapshot, c.SQL, functions)
	computed.Unsteady = computed.Unsteady || outside
	for _, f := range functions {
		computed.functions = append(computed.functions, f.Body)
	}
	return computed, err
}
