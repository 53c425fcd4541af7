package pg

import (
	"context"
	"fmt"
)

// Function is one that the database's owners have written.
type Function struct {
	Name string
	// Immutable is its author's claim that the result depends on the arguments alone.
	Immutable bool
	// Opaque says that its language is neither SQL nor PL/pgSQL.
	Opaque bool
	// Body includes the arguments, with their defaults.
	Body string
}

// Calls are the ways in which some SQL may call functions.
type Calls struct {
	// Names stand before a parenthesis, and Fields after a point, as in row.function.
	Names, Fields []string
	// Operators are runs of the characters that operators are made of.
	Operators []string
}

// Functions returns those that may be called, in any schema. It leaves out PostgreSQL's own and its extensions'.
func (r *Reader) Functions(ctx context.Context, calls Calls) ([]Function, error) {
	const functions = `SELECT p.proname::text, p.provolatile = 'i', l.lanname NOT IN ('sql', 'plpgsql'),
  concat_ws(E'\n', pg_get_function_arguments(p.oid), p.prosrc, pg_get_function_sqlbody(p.oid))
FROM pg_proc AS p JOIN pg_language AS l ON l.oid = p.prolang
WHERE p.oid IN (
    SELECT oid FROM pg_proc WHERE proname = ANY ($1::name[])
    UNION SELECT f.oid FROM pg_proc AS f JOIN pg_type AS t ON t.oid = f.proargtypes[0]
      WHERE f.proname = ANY ($2::name[]) AND t.typtype = 'c'
    UNION SELECT oprcode::oid FROM pg_operator WHERE oprname = ANY ($3::name[]))
  AND p.pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
  AND NOT EXISTS (SELECT FROM pg_depend AS d WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e')
ORDER BY 1, 4`
	found, err := Collect[Function](ctx, r, functions, calls.Names, calls.Fields, calls.Operators)
	if err != nil {
		return nil, fmt.Errorf("describe the functions: %w", err)
	}
	return found, nil
}

// NamesRelation reports whether a table or a view, in any schema but information_schema, has one of the names.
func (r *Reader) NamesRelation(ctx context.Context, names []string) (bool, error) {
	const named = `SELECT EXISTS (SELECT FROM pg_class
  WHERE relname = ANY ($1::name[]) AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relnamespace != 'information_schema'::regnamespace)`
	var found bool
	err := r.QueryRow(ctx, named, names).Scan(&found)
	return found, err
}
