package projection

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"waybill.invalid/pusher/internal/catalog"
	"waybill.invalid/pusher/internal/problem"
	"waybill.invalid/pusher/internal/source/postgres/pg"
)

// configSQL returns all the SQL that the config has for the entry.
func (s *Projection) configSQL() string {
	texts := []string{s.Query, s.Where}
	for _, c := range s.Computed {
		texts = append(texts, c.SQL)
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func (s *Projection) isView() bool { return s.Listed != nil && s.Listed.Kind == catalog.View }

// usePath lets the functions that a view or the config calls find what they would find for the role in psql.
func (s *Projection) usePath(ctx context.Context, snapshot *pg.Snapshot) error {
	switch {
	case s.configSQL() != "":
		return snapshot.Use(ctx, pg.ConfigPath)
	case s.isView():
		return snapshot.Use(ctx, pg.RolePath)
	default:
		return nil
	}
}

// checkNames refuses a name that could mean two things. The entry's SQL must have been described, which locks what it names.
func (s *Projection) checkNames(ctx context.Context, snapshot *pg.Snapshot) error {
	names := bareNames(s.configSQL(), relationOrCall)
	if len(names) == 0 {
		return nil
	}
	shadowed, err := snapshot.Shadowed(ctx, names)
	if err == nil && len(shadowed) > 0 {
		return problem.New(fmt.Sprintf("a name in the entry's SQL could mean %s", shadowed[0]), "write it with its schema")
	}
	return err
}

// allowFunctions tells the snapshot if reading the entry may call the database's own functions.
func (s *Projection) allowFunctions(ctx context.Context, snapshot *pg.Snapshot) error {
	calls := func(f Field) bool { return f.Unsteady || len(f.functions) > 0 }
	if s.Query == "" && !s.isView() && s.SteadyFilter() && !slices.ContainsFunc(s.Fields, calls) {
		return nil
	}
	var columns []string
	for _, f := range s.Fields {
		columns = append(columns, f.SQL)
	}
	filter := s.Filter
	if s.Slices != nil {
		filter += " AND false"
	}
	return snapshot.AllowFunctions(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(columns, ", "), s.From, filter))
}

// useClock has a view work out days and hours as it does for the role in psql. SQL from the config stays in UTC.
func (s *Projection) useClock(ctx context.Context, snapshot *pg.Snapshot) error {
	if !s.isView() || s.configSQL() != "" {
		return nil
	}
	var columns []string
	wrapped := false
	for i := range s.Fields {
		f := &s.Fields[i]
		usual := f.Copied()
		f.roleClock = true
		wrapped = wrapped || f.Copied() != usual
		columns = append(columns, f.SQL)
	}
	if wrapped {
		s.From = fmt.Sprintf("(SELECT %s FROM %s OFFSET 0) AS %s", strings.Join(columns, ", "), s.From, pg.Ident(s.Listed.Name))
	}
	return snapshot.Use(ctx, pg.RoleClock)
}
