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
func (p *Projection) configSQL() string {
	texts := []string{p.Query, p.Where}
	for _, c := range p.Computed {
		texts = append(texts, c.SQL)
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func (p *Projection) isView() bool { return p.Listed != nil && p.Listed.Kind == catalog.View }

// usePath lets the functions that a view or the config calls find what they would find for the role in psql.
func (p *Projection) usePath(ctx context.Context, snapshot *pg.Snapshot) error {
	switch {
	case p.configSQL() != "":
		return snapshot.Use(ctx, pg.ConfigPath)
	case p.isView():
		return snapshot.Use(ctx, pg.RolePath)
	default:
		return nil
	}
}

// checkNames refuses a name that could mean two things. The entry's SQL must have been described, which locks what it names.
func (p *Projection) checkNames(ctx context.Context, snapshot *pg.Snapshot) error {
	names := bareNames(p.configSQL(), relationOrCall)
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
func (p *Projection) allowFunctions(ctx context.Context, snapshot *pg.Snapshot) error {
	calls := func(f Field) bool { return f.Unsteady || len(f.functions) > 0 }
	if p.Query == "" && !p.isView() && p.SteadyFilter() && !slices.ContainsFunc(p.Fields, calls) {
		return nil
	}
	var columns []string
	for _, f := range p.Fields {
		columns = append(columns, f.SQL)
	}
	filter := p.Filter
	if p.Slices != nil {
		filter += " AND false"
	}
	return snapshot.AllowFunctions(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(columns, ", "), p.From, filter))
}

// useClock has a view work out days and hours as it does for the role in psql. SQL from the config stays in UTC.
func (p *Projection) useClock(ctx context.Context, snapshot *pg.Snapshot) error {
	if !p.isView() || p.configSQL() != "" {
		return nil
	}
	var columns []string
	wrapped := false
	for i := range p.Fields {
		f := &p.Fields[i]
		usual := f.Copied()
		f.roleClock = true
		wrapped = wrapped || f.Copied() != usual
		columns = append(columns, f.SQL)
	}
	if wrapped {
		p.From = fmt.Sprintf("(SELECT %s FROM %s OFFSET 0) AS %s", strings.Join(columns, ", "), p.From, pg.Ident(p.Listed.Name))
	}
	return snapshot.Use(ctx, pg.RoleClock)
}
