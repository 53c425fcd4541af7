package selection

import (
	"context"
	"fmt"
	"strings"

	"waybill.invalid/pusher/internal/source"
)

// configSQL returns all the SQL that the config has for the entry.
func (s *Selection) configSQL() string {
	texts := []string{s.Query, s.Where}
	for _, c := range s.Computed {
		texts = append(texts, c.SQL)
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func (s *Selection) isView() bool { return s.Listed != nil && s.Listed.Kind == source.View }

// usePath lets the functions that a view or the config calls find what they would find for the role in psql.
func (s *Selection) usePath(ctx context.Context, snapshot *source.Snapshot) error {
	sql := s.configSQL()
	if sql == "" && s.isView() {
		return snapshot.Use(ctx, source.RolePath)
	}
	if sql == "" {
		return nil
	}
	if err := snapshot.Use(ctx, source.ConfigPath); err != nil {
		return err
	}
	shadowed, err := snapshot.Shadowed(ctx, bareNames(sql, relationOrCall))
	if err == nil && len(shadowed) > 0 {
		return fmt.Errorf("a name in the entry's SQL could mean %s: write it with its schema", shadowed[0])
	}
	return err
}

// useClock has a view work out days and hours as it does for the role in psql. SQL from the config stays in UTC.
func (s *Selection) useClock(ctx context.Context, snapshot *source.Snapshot) error {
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
		s.From = fmt.Sprintf("(SELECT %s FROM %s OFFSET 0) AS %s", strings.Join(columns, ", "), s.From, source.Ident(s.Listed.Name))
	}
	return snapshot.Use(ctx, source.RoleClock)
}
