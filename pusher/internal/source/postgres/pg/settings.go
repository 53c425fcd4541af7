package pg

import (
	"context"
	"fmt"
	"strings"
)

// A snapshot starts with fixed settings. A view's functions and expressions were written for the
// role's own, and give other rows under any others.

const (
	// RolePath is the role's search_path as it is.
	RolePath = `SET LOCAL search_path TO DEFAULT; `
	// ConfigPath is the role's search_path for SQL from the config, in which a bare name may also mean public's.
	ConfigPath = `SELECT pg_catalog.set_config('search_path',
  pg_catalog.concat_ws(', ', 'pg_catalog', nullif(pg_catalog.set_config('search_path', NULL, true), ''), 'public'), true); `
	// RoleClock is the role's own time zone and styles of date and interval.
	RoleClock = `SET LOCAL TimeZone TO DEFAULT; SET LOCAL DateStyle TO DEFAULT; SET LOCAL IntervalStyle TO DEFAULT; `
)

// Use applies settings to the rest of the snapshot, on every reader.
func (s *Snapshot) Use(ctx context.Context, settings string) error {
	if !strings.Contains(s.settings, settings) {
		s.settings += settings
	}
	_, err := s.conn.Exec(ctx, settings)
	return err
}

// PrintedAsUsual wraps an expression that prints dates or times, so that under RoleClock it
// still prints them in UTC and ISO style. The value itself must come from a subquery that
// is not merged into this one.
func PrintedAsUsual(text string) string {
	set := func(zone, dates, intervals string) string {
		return fmt.Sprintf("pg_catalog.concat(pg_catalog.set_config('TimeZone', %s, true), pg_catalog.set_config('DateStyle', %s, true), "+
			"pg_catalog.set_config('IntervalStyle', %s, true))", zone, dates, intervals)
	}
	return fmt.Sprintf("(ARRAY[%s, %s, %s])[2]", set("'UTC'", "'ISO'", "'iso_8601'"), text, set("NULL", "NULL", "NULL"))
}

// Shadowed returns those of the names that mean a relation or a function in public, and another one earlier in the search_path.
// A relation counts only if the reader has locked it, as the name may be a column's.
func (r *Reader) Shadowed(ctx context.Context, names []string) ([]string, error) {
	const shadowed = `WITH objects AS (
  SELECT 'relation' AS kind, relname AS name, relnamespace AS namespace FROM pg_class
    WHERE relname = ANY ($1::name[]) AND relkind IN ('r', 'p', 'v', 'm', 'f')
      AND (relnamespace = to_regnamespace('public') OR oid IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid()))
  UNION SELECT 'function', proname, pronamespace FROM pg_proc WHERE proname = ANY ($1::name[])),
placed AS (
  SELECT o.kind, o.name, n.nspname, array_position(current_schemas(false), n.nspname) AS place
  FROM objects AS o JOIN pg_namespace AS n ON n.oid = o.namespace WHERE n.nspname != 'pg_catalog')
SELECT ARRAY(SELECT format('%I.%I or public.%2$I', other.nspname, other.name) FROM placed AS other JOIN placed AS own USING (kind, name)
  WHERE own.nspname = 'public' AND other.place < own.place ORDER BY 1)`
	var found []string
	err := r.QueryRow(ctx, shadowed, names).Scan(&found)
	return found, err
}
